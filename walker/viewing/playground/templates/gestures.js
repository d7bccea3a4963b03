// What a drag or an arrow key does on the stage. It shoves the walkers, or it draws ground.
import { chosenValue, document, element } from "browser.js";
import { camera, followedWalker } from "camera.js";
import { constants } from "content.js";
import { clamp, pointOn } from "numbers.js";
import { drawStroke, surfaceAt } from "profile.js";
import { shove } from "race.js";

const { CELL_WIDTH, HULL, LARGEST_PUSH } = constants;
const HINTS = {
  shove: "Drag to shove, or use the arrow keys",
  draw: "Drag to draw ground, or use the arrow keys",
};
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const LEAST_DRAG = 6;  // pixels: anything shorter is a tap
const KEY_SHOVE = 2, KEY_RISE = 0.15;  // m/s, and m
const stage = element("stage"), hint = element("hint");

let drag = null;  // where the pointer went down and where it is now, in pixels
let keyPlace = null;  // how far across the stage the arrow keys draw, from 0 to 1

export const isDrawing = () => chosenValue("tool") === "draw";
export const isMidStroke = () => drag !== null && isDrawing();

export function chooseTool(name) {
  document.querySelector(`[name=tool][value=${name}]`).checked = true;
  hint.textContent = HINTS[name];
  stage.dataset.tool = name;
  keyPlace = null;
}

// Returns a drag's shove, in m/s. One as long as the stage is high gives the largest.
function shoveOf({ from, to }) {
  const across = to[0] - from[0], up = from[1] - to[1];
  const perPixel = LARGEST_PUSH / Math.max(camera.height, Math.hypot(across, up));
  return [across * perPixel, up * perPixel];
}

const isLongEnough = ({ from, to }) => Math.hypot(to[0] - from[0], to[1] - from[1]) >= LEAST_DRAG;
const speedText = velocity => `${Math.hypot(...velocity).toFixed(1)} m/s`;
const keyPoint = () => surfaceAt(camera.toWorld([keyPlace * camera.width, 0])[0]);

function shoveAndTell(velocity) {
  shove(velocity);
  hint.textContent = `Shoved by ${speedText(velocity)}`;
}

function drawByKey([across, up]) {
  keyPlace = clamp((keyPlace ?? 0.6) + across * CELL_WIDTH / camera.span, 0, 1);
  const [x, y] = keyPoint();
  if (up) drawStroke([x - CELL_WIDTH, y + up * KEY_RISE], [x + CELL_WIDTH, y + up * KEY_RISE]);
}

function paintArrow(pen, share) {
  const velocity = shoveOf(drag), { x, y } = followedWalker().poseAt(share)[HULL];
  const metres = 0.6 * camera.height / camera.scale / LARGEST_PUSH, size = 14 / camera.scale;
  const tip = { x: x + velocity[0] * metres, y: y + velocity[1] * metres, angle: Math.atan2(velocity[1], velocity[0]) };
  pen.line([[x, y], [tip.x, tip.y]], pen.colours.hit, 5);
  pen.polygon([[size, 0], [0, 0.7 * size], [0, -0.7 * size]].map(corner => pointOn(tip, corner)), pen.colours.hit);
  pen.text(speedText(velocity), [tip.x, tip.y], pen.colours.ink, 20);
}

export function paintGesture(pen, share) {
  if (drag && !isDrawing() && isLongEnough(drag)) paintArrow(pen, share);
  if (keyPlace !== null) pen.dot(keyPoint(), 6, pen.colours.hit, pen.colours.paper);
}

// Makes the stage answer. It calls `drew` once the ground has changed, and `moved` when it needs painting again.
export function connectGestures({ drew, moved }) {
  function follow(event) {
    if (!drag || !event.isPrimary) return;
    const before = drag.to;
    drag.to = [event.offsetX, event.offsetY];
    if (isDrawing()) {
      drawStroke(camera.toWorld(before), camera.toWorld(drag.to));
      drew();
    }
    moved();
  }
  stage.onpointerdown = event => {
    if (!event.isPrimary || event.button !== 0) return;
    stage.setPointerCapture(event.pointerId);
    drag = { from: [event.offsetX, event.offsetY], to: [event.offsetX, event.offsetY] };
    follow(event);
  };
  stage.onpointermove = follow;
  stage.onpointerup = stage.onpointercancel = event => {
    if (!drag || !event.isPrimary) return;
    if (event.type === "pointerup" && !isDrawing() && isLongEnough(drag)) shoveAndTell(shoveOf(drag));
    drag = null;
    moved();
  };
  stage.onkeydown = event => {
    const direction = ARROWS[event.key];
    if (!direction || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (isDrawing()) {
      drawByKey(direction);
      drew();
    } else {
      shoveAndTell(direction.map(share => share * KEY_SHOVE));
    }
    moved();
  };
  element("tools").onchange = () => {
    chooseTool(chosenValue("tool"));
    moved();
  };
  chooseTool("shove");
}
