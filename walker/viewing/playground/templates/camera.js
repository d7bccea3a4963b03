// The part of the world that the stage shows. It glides after the walkers.
import { constants } from "content.js";
import { between, clamp } from "numbers.js";
import { race, walkers } from "race.js";
import { block } from "simulator.js";

const { HULL } = constants;
const HEADROOM = 5.2, LEAST_WIDTH = 10;  // m in view: besides the legs, and across
const WIDEST_RACE = 1.8, DRAWING_ZOOM = 1.7;  // how many times further the camera may stand back, for each purpose
const DRAWING_LIFT = 1;  // m: it looks higher, to leave room for hills
const ACROSS_SECONDS = 0.15, UP_SECONDS = 0.5, ZOOM_SECONDS = 0.4;  // how long it lags, so that it does not bob

// `x` and `y` are the middle of the view and `span` its width, in metres. `width` and `height` are in pixels.
export const camera = {
  x: 0, y: 0, span: 1, width: 1, height: 1,
  get scale() { return this.width / this.span; },
  toScreen([x, y]) { return [this.width / 2 + (x - this.x) * this.scale, this.height / 2 - (y - this.y) * this.scale]; },
  toWorld([x, y]) { return [this.x + (x - this.width / 2) / this.scale, this.y - (y - this.height / 2) / this.scale]; },
};

function legLength({ lane }) {
  const [thigh, shin, otherThigh, otherShin] = block.bodies.map(body => 2 * body.half_length[lane]);
  return Math.max(thigh + shin, otherThigh + otherShin);
}

// The chosen walker, or the leader once that one has stopped.
let followed = race.chosen;
export function followedWalker() {
  const going = walkers.filter(walker => walker.isGoing).sort((one, other) => other.distance - one.distance);
  if (going.includes(race.chosen)) followed = race.chosen;
  else if (!followed.isGoing) followed = going[0] ?? followed;
  return followed;
}

function wantedView(share, isDrawing) {
  const walker = followedWalker(), hull = walker.poseAt(share)[HULL];
  const tallest = Math.max(...walkers.map(legLength));
  const near = Math.max((HEADROOM + 1.2 * tallest) * camera.width / camera.height, LEAST_WIDTH);
  const y = hull.y - 0.2 * legLength(walker);
  if (isDrawing) return { x: hull.x + 0.3 * DRAWING_ZOOM * near, y: y + DRAWING_LIFT, span: DRAWING_ZOOM * near };

  // It stands back to take in the others, as long as they are near enough.
  const places = walkers.filter(each => each.isGoing).map(each => each.poseAt(share)[HULL].x);
  const inReach = [hull.x, ...places.filter(x => Math.abs(x - hull.x) < (WIDEST_RACE - 0.7) * near)];
  const first = Math.min(...inReach), last = Math.max(...inReach);
  const span = clamp(last - first + 0.7 * near, near, WIDEST_RACE * near);
  return { x: (first + last) / 2 + 0.12 * near, y, span };
}

// Moves towards the walkers for some seconds; Infinity goes all the way. Returns whether the view changed visibly.
export function moveCamera(seconds, share, isDrawing) {
  const wanted = wantedView(share, isDrawing), lags = { x: ACROSS_SECONDS, y: UP_SECONDS, span: ZOOM_SECONDS };
  const isAway = Object.keys(lags).some(name => Math.abs(wanted[name] - camera[name]) * camera.scale > 0.5);
  if (!isAway && seconds < Infinity) return false;
  for (const [name, lag] of Object.entries(lags)) {
    camera[name] = between(wanted[name], camera[name], Math.exp(-seconds / lag));
  }
  return true;
}
