// Draws each chart to fit its place, and saves it as it would be printed: dark on white, at full size.
const { document, getComputedStyle, matchMedia, ResizeObserver, vegaEmbed } = globalThis;
const PNG_SCALE = 3;
const runName = document.querySelector("h1").textContent;
const style = JSON.parse(document.getElementById("style").textContent), dark = matchMedia("(prefers-color-scheme: dark)");
const figures = [...document.querySelectorAll("figure.chart")], drawn = new Map();
const specOf = figure => JSON.parse(figure.querySelector("script").textContent);

function pageStyle() {
  const [ink, quiet, line] = ["--ink", "--quiet", "--line"].map(name => getComputedStyle(document.body).getPropertyValue(name));
  const words = { labelColor: ink, titleColor: ink };
  const axis = { ...style.axis, ...words, gridColor: line, domainColor: quiet, tickColor: quiet };
  return { ...style, background: "transparent", axis, legend: { ...style.legend, ...words }, text: { color: ink } };
}

async function draw(figure) {
  const place = figure.querySelector(".plot"), width = place.clientWidth, look = `${width} ${dark.matches}`;
  if (!width || figure.dataset.drawn === look) return;
  drawn.get(figure)?.finalize();
  const { title: _title, ...spec } = specOf(figure);
  spec.params?.filter(param => param.name === "room").forEach(param => param.value = width);
  const options = { actions: false, renderer: "svg", config: pageStyle(), tooltip: { theme: dark.matches ? "dark" : "light" } };
  const fitted = { ...spec, width, autosize: { type: "fit-x", contains: "padding" } };
  drawn.set(figure, await vegaEmbed(place, fitted, options).finally(() => figure.dataset.drawn = look));
}

function withoutHover(spec) {
  return spec.layer ? { ...spec, layer: spec.layer.filter(layer => !layer.name?.startsWith("hover")).map(withoutHover) } : spec;
}

async function save(figure, format) {
  const spec = withoutHover(specOf(figure));
  const title = { text: spec.title, subtitle: [runName, ...spec.usermeta.notes] };
  const { view, finalize } = await vegaEmbed(document.createElement("div"), { ...spec, title, padding: 10 }, { actions: false, config: style });
  const href = await view.toImageURL(format, format === "png" ? PNG_SCALE : 1);
  const download = `${`${runName} ${spec.title}`.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-")}.${format}`;
  Object.assign(document.createElement("a"), { href, download }).click();
  finalize();
}

// One at a time, with pauses, so that the walkers keep moving.
let queue = Promise.resolve();
const redraw = figure => queue = queue.then(() => draw(figure)).catch(console.error).then(() => new Promise(go => setTimeout(go)));
const resizes = new ResizeObserver(changes => changes.forEach(change => redraw(change.target)));
dark.addEventListener("change", () => figures.forEach(redraw));
for (const figure of figures) {
  resizes.observe(figure);
  figure.querySelectorAll(".save button").forEach(button => button.onclick = () => save(figure, button.value));
}
