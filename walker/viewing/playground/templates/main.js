// Runs the page: keeps the race to the clock, paints it, and joins the controls to it.
import { showBoard } from "board.js";
import { document, element, matchMedia, requestAnimationFrame, ResizeObserver } from "browser.js";
import { camera, moveCamera } from "camera.js";
import { showCommand } from "commands.js";
import { constants } from "content.js";
import { paintWalkers } from "figures.js";
import { chooseTool, connectGestures, isDrawing, isMidStroke, paintGesture } from "gestures.js";
import { Pen } from "pen.js";
import { isRaceOver, race, startRace, stepRace, walkers } from "race.js";
import { paintMap, paintScenery } from "scenery.js";
import { connectSettings, showSettings } from "sliders.js";
import { world } from "world.js";

const REST_SECONDS = 1.2;  // to see how an episode ended, before the next begins
const LONGEST_FRAME = 0.5;  // seconds: after a longer gap, as in a hidden tab, the walkers do not hurry to catch up
const COLOURS = "ink paper far near turf soil mark box edge outline ray hit motor contact".split(" ");
const stagePen = new Pen(element("stage"), point => camera.toScreen(point)), mapPen = new Pen(element("map"));

let isPlaying = false;
let share = 1;  // how far the picture is through the last step
let rested = 0;  // seconds since the race ended
let needsPaint = true;
const repaint = () => needsPaint = true;

function refreshCanvases() {
  stagePen.refresh(COLOURS);
  mapPen.refresh(COLOURS);
  Object.assign(camera, { width: stagePen.width, height: stagePen.height });
  repaint();
}

function paint() {
  stagePen.clear();
  paintScenery(stagePen);
  paintWalkers(stagePen, share);
  paintGesture(stagePen, share);
  mapPen.clear();
  paintMap(mapPen);
  showBoard();
  needsPaint = false;
}

function showWorld() {
  const { gravity, friction } = world.bodies[race.chosen.lane];
  element("view").dataset.look = gravity < 0.4 ? "moon" : friction < 0.25 ? "ice" : "";
  showSettings();
  showCommand();
  refreshCanvases();
}

function start(episode) {
  startRace(episode);
  share = 1;
  rested = 0;
  showWorld();
  moveCamera(Infinity, share, isDrawing());
}

function advance(seconds) {
  if (isRaceOver()) {
    rested += seconds;
    if (rested > REST_SECONDS) return start(race.episode + 1);
  } else {
    rested = 0;
  }
  share += seconds * Number(element("speed").value) * constants.STEPS_PER_SECOND;
  for (; share > 1; share--) stepRace();
  repaint();
}

function play(isOn) {
  isPlaying = isOn;
  element("play").textContent = isOn ? "Pause" : "Play";
  if (!isOn) share = 1;
  repaint();
}

function stepOnce() {
  play(false);
  if (walkers.some(walker => walker.isRunning)) stepRace();
  else start(race.episode + 1);
}

let lastFrame = null;
function frame(now) {
  const seconds = Math.min((now - (lastFrame ?? now)) / 1000, LONGEST_FRAME);
  lastFrame = now;
  if (!isMidStroke()) {  // the world holds still under the pen
    if (isPlaying) advance(seconds);
    if (moveCamera(seconds, share, isDrawing())) repaint();
  }
  if (needsPaint) paint();
  requestAnimationFrame(frame);
}

element("play").onclick = () => play(!isPlaying);
element("step").onclick = stepOnce;
element("next").onclick = () => start(race.episode + 1);
element("walkers").onchange = event => {
  race.chosen = walkers[event.target.value];
  showWorld();
};
element("stage").addEventListener("keydown", event => {
  if (event.key !== " ") return;
  event.preventDefault();
  play(!isPlaying);
});
connectSettings(() => start(race.episode));
connectGestures({ drew: showWorld, moved: repaint });
element("grounds").addEventListener("change", event => chooseTool(event.target.value === "trail" ? "draw" : "shove"));
new ResizeObserver(refreshCanvases).observe(element("stage"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refreshCanvases);

start(0);
play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
paint();
requestAnimationFrame(frame);
document.body.dataset.ready = "";
