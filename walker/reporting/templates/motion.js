// Plays the recorded walkers, all on one clock.
const { document, matchMedia, requestAnimationFrame } = globalThis;
const REST_SECONDS = 1;

// The camera follows the middle of the body, averaged over nearby frames so that it does not shake.
function cameraPath(frames) {
  const middles = frames.map(frame => [0, 1].map(axis => {
    const along = frame.filter((_, at) => at % 2 === axis);
    return (Math.min(...along) + Math.max(...along)) / 2;
  }));
  return middles.map((_, at) => {
    const near = middles.slice(Math.max(at - 15, 0), at + 16);
    return [0, 1].map(axis => near.reduce((sum, middle) => sum + middle[axis], 0) / near.length);
  });
}

function film(figure) {
  const { frames, corners, view: [width, height], rate } = JSON.parse(figure.querySelector("script").textContent);
  const scene = figure.querySelector("svg"), parts = scene.querySelectorAll(".part"), camera = cameraPath(frames);
  function show(step) {
    const at = Math.min(step, frames.length - 1), [x, y] = camera[at];
    let start = 0;
    parts.forEach((part, index) => part.setAttribute("points", frames[at].slice(start, start += 2 * corners[index])));
    scene.setAttribute("viewBox", [x - 0.4 * width, y - 0.48 * height, width, height]);
  }
  return { show, rate, last: frames.length - 1 };
}

for (const player of document.querySelectorAll(".player")) {
  const films = [...player.parentElement.querySelectorAll("figure.motion")].map(film);
  const [button, slider, clock] = player.children, rate = films[0].rate;
  const last = slider.max = Math.max(...films.map(each => each.last));
  let playing, position = 0, before = 0;
  function show() {
    const step = slider.value = Math.min(Math.floor(position), last);
    films.forEach(each => each.show(step));
    clock.value = `${(step / rate).toFixed(1)} s`;
  }
  function play(on) {
    playing = on;
    button.textContent = on ? "Pause" : "Play";
  }
  function tick(now) {
    if (playing) {
      position = (position + Math.min(now - before, 100) * rate / 1000) % (last + REST_SECONDS * rate);
      const place = player.getBoundingClientRect();
      if (place.bottom > 0) show();
    }
    before = now;
    requestAnimationFrame(tick);
  }
  button.onclick = () => play(!playing);
  slider.oninput = () => { play(false); position = +slider.value; show(); };
  play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  show();
  requestAnimationFrame(tick);
}
