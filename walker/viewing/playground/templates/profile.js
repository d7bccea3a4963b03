// Ground that the visitor draws: a height for each cell's edge, from the end of the level start to the finish.
// No slope is steep enough for --terrain to make a wall of it, so the saved file gives exactly this ground.
import { constants } from "content.js";
import { between, clamp, range } from "numbers.js";
import { changeTrail, race } from "race.js";

const { BASE_HEIGHT, CELL_WIDTH, COURSE_ROOM, MAX_RELIEF, START_PAD, STEEPEST_SLOPE } = constants;
const LAST = Math.floor(COURSE_ROOM / CELL_WIDTH - 0.5);  // the last edge before the finish
const MOST_RISE = 0.99 * STEEPEST_SLOPE * CELL_WIDTH;  // m in one cell, with room for rounding

const xOf = edge => (START_PAD + edge) * CELL_WIDTH;
const edgeAt = x => clamp(Math.round(x / CELL_WIDTH) - START_PAD, 0, LAST);

// Returns the point of the ground's surface that a stroke at x would move.
export function surfaceAt(x) {
  const edge = edgeAt(x), margin = 0.01 * CELL_WIDTH;
  const boxes = race.boxes.filter(box => box.left - margin < xOf(edge) && xOf(edge) < box.right + margin);
  return [xOf(edge), Math.max(race.heights[START_PAD + edge], ...boxes.map(box => box.top))];
}

// Moves heights until no slope is too steep, working outward from one edge.
function easeFrom(heights, edge) {
  const follow = (at, beside) => heights[at] = clamp(heights[at], heights[beside] - MOST_RISE, heights[beside] + MOST_RISE);
  for (let at = edge + 1; at <= LAST; at++) follow(at, at - 1);
  for (let at = edge - 1; at > 0; at--) follow(at, at + 1);
}

function trailOf(heights) {
  const rounded = heights.map(height => Number(height.toFixed(3)));
  const rises = range(0, LAST).map(edge => rounded[edge + 1] - rounded[edge]);
  const points = rounded.map((height, edge) => [Number((edge * CELL_WIDTH).toFixed(6)), height]);
  return { points, tables: { rise: [...Array(START_PAD).fill(0), ...rises] } };
}

export const levelTrail = () => trailOf(Array(LAST + 1).fill(0));

// Makes the ground follow a stroke between two points of the world. Obstacles become slopes.
export function drawStroke([fromX, fromY], [toX, toY]) {
  const heights = range(0, LAST + 1).map(edge => surfaceAt(xOf(edge))[1] - BASE_HEIGHT);
  heights[0] = 0;
  easeFrom(heights, 0);
  const first = edgeAt(fromX), last = edgeAt(toX), count = Math.abs(last - first);
  for (const step of range(0, count + 1)) {
    const edge = first + Math.sign(last - first) * step;
    const reach = Math.min(edge * MOST_RISE, MAX_RELIEF);  // the first height stays at 0
    heights[edge] = clamp(between(fromY, toY, count ? step / count : 1) - BASE_HEIGHT, -reach, reach);
    easeFrom(heights, edge);
  }
  changeTrail(trailOf(heights.map(height => clamp(height, -MAX_RELIEF, MAX_RELIEF))));
}

// Returns a trail as a file that --terrain takes.
export const csvOf = trail => ["distance (m),height (m)", ...trail.points.map(point => point.join(",")), ""].join("\n");
