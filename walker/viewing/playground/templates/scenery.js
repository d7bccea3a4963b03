// Paints the ground on the stage, and the map of the whole course under it.
import { camera } from "camera.js";
import { constants } from "content.js";
import { clamp, range } from "numbers.js";
import { race, walkers } from "race.js";

const { CELL_WIDTH, FINISH_X, HULL, POINTS, START_X } = constants;
const COURSE_LENGTH = (POINTS - 1) * CELL_WIDTH;
const METRES_BETWEEN_MARKS = 5, TURF_DEPTH = 0.22;
// Distant hills, which show movement even over level ground. Their sizes are shares of the stage's height.
const HILLS = [
  { colour: "far", drift: 0.012, top: 0.46, size: 0.07, waves: [3.1, 7.3] },
  { colour: "near", drift: 0.03, top: 0.6, size: 0.045, waves: [4.3, 9.7] },
];

// The course ends where a walker can still see, so the picture goes on level.
const groundPoint = point => [point * CELL_WIDTH, race.heights[clamp(point, 0, POINTS - 1)]];
const groundAt = x => groundPoint(Math.round(x / CELL_WIDTH))[1];

function paintHills(pen) {
  for (const { colour, drift, top, size, waves } of HILLS) {
    const ridge = range(0, 61).map(index => {
      const across = index / 60 * camera.width, along = across / camera.height + drift * camera.x;
      const height = Math.sin(waves[0] * along) + 0.4 * Math.sin(waves[1] * along + 1);
      return camera.toWorld([across, (top - size * height) * camera.height]);
    });
    pen.land(ridge, pen.colours[colour]);
  }
}

function paintFinish(pen) {
  const foot = groundAt(FINISH_X), top = foot + 3.4, side = 0.3;
  pen.line([[FINISH_X, foot], [FINISH_X, top]], pen.colours.ink, 2);
  for (const square of range(0, 15)) {
    const left = FINISH_X + side * (square % 5), upper = top - side * Math.floor(square / 5);
    pen.box({ left, right: left + side, bottom: upper - side, top: upper }, square % 2 ? "#fff" : "#222");
  }
}

function paintRuler(pen) {
  const [, foot] = camera.toWorld([0, camera.height]);
  for (let metres = 0; START_X + metres < FINISH_X; metres += METRES_BETWEEN_MARKS) {
    const x = START_X + metres;
    pen.line([[x, foot], [x, foot + 6 / camera.scale]], pen.colours.mark, 2);
    pen.text(`${metres} m`, [x, foot], pen.colours.mark, 11);
  }
}

export function paintScenery(pen) {
  const { colours } = pen, left = camera.x - camera.span / 2, right = camera.x + camera.span / 2;
  paintHills(pen);
  paintFinish(pen);
  const surface = range(Math.floor(left / CELL_WIDTH), Math.ceil(right / CELL_WIDTH) + 1).map(groundPoint);
  pen.land(surface, colours.soil);
  pen.polygon([...surface, ...surface.map(([x, y]) => [x, y - TURF_DEPTH]).reverse()], colours.turf);
  for (const box of race.boxes) {
    if (box.right > left && box.left < right) pen.box(box, colours.box, colours.edge);
  }
  paintRuler(pen);
}

// Returns the function that places a point of the world on the map, which stretches the heights to fill it.
function mapProjection(width, height) {
  const lowest = Math.min(...race.heights) - 1, highest = Math.max(...race.heights, lowest + 3) + 3.5;
  return ([x, y]) => [x / COURSE_LENGTH * width, (highest - y) / (highest - lowest) * (height - 8) + 5];
}

export function paintMap(pen) {
  const { colours } = pen, left = camera.x - camera.span / 2;
  pen.toScreen = mapProjection(pen.width, pen.height);
  pen.box({ left, right: left + camera.span, bottom: -1000, top: 1000 }, colours.far);
  const surface = range(0, POINTS).map(groundPoint);
  pen.land(surface, colours.soil);
  pen.line(surface, colours.turf, 2);
  race.boxes.forEach(box => pen.box(box, colours.box));
  pen.line([[FINISH_X, groundAt(FINISH_X)], [FINISH_X, groundAt(FINISH_X) + 3]], colours.ink, 1.5);
  for (const { pose, colour } of walkers.toReversed()) pen.dot([pose[HULL].x, pose[HULL].y], 4.5, colour, colours.paper);
}
