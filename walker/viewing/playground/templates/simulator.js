// The fast simulator, as WebAssembly. Its records read as they do in Python: block.bodies[HULL].x[lane].
import { bytesOf, constants, content } from "content.js";
import { range } from "numbers.js";

const { DRAWS_PER_EPISODE, HULL, TIMED_OUT } = constants;
const { module, size, layout } = content.simulator;
const ARRAYS = { float32: Float32Array, int32: Int32Array, int64: BigInt64Array };
const MEMORY_PAGE = 65536;  // bytes
// The module's own constants start at address 0. Its stack grows down from here, and the walkers' records lie above.
const ADDRESS = 16 * MEMORY_PAGE;
const PROGRESS = 0.5;  // m: episode.waited counts the steps since a walker last came this much further

const memory = new WebAssembly.Memory({ initial: Math.ceil((ADDRESS + size) / MEMORY_PAGE) });
const env = {
  __linear_memory: memory,
  __stack_pointer: new WebAssembly.Global({ value: "i32", mutable: true }, ADDRESS),
  floorf: Math.floor,
  logf: Math.log,
};
const { exports } = (await WebAssembly.instantiate(bytesOf(module), { env })).instance;

// Returns what lies at an address as objects and arrays. Writing to them writes to the simulator's memory.
function view({ fields, length = 1, stride, item, number = item?.number }, address) {
  if (number) return new ARRAYS[number](memory.buffer, address, length);
  if (item) return range(0, length).map(index => view(item, address + index * stride));
  return Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, view(field, address + field.offset)]));
}

export const bytes = new Uint8Array(memory.buffer, ADDRESS, size);
export const { block, actions, reports } = view(layout, ADDRESS);

export function stepLane(lane) {
  exports.step_lane(ADDRESS, lane);
}

// Starts an episode. Lanes with the same terrain and the same episode's number get the same ground.
export function startLane(lane, { body, terrain, maxSteps, episode }) {
  block.body[lane].set(body);
  block.terrain[lane].set(terrain);
  block.rules.max_steps[lane] = maxSteps;
  block.rules.stagnation_distance[lane] = PROGRESS;
  block.rng.key[lane].set(content.randomKey.map(BigInt));
  block.rng.counter[lane] = BigInt(episode * DRAWS_PER_EPISODE);
  block.episode.status[lane] = TIMED_OUT;
  stepLane(lane);
}

// Sets the user's own ground, which all lanes share. A table that is left out is all zeros.
export function setTrail(tables) {
  for (const [name, table] of Object.entries(block.trail)) table.fill(0).set(tables[name] ?? []);
}

// Lays new ground under a walker, whose episode goes on.
export function layGround(lane, terrain) {
  block.terrain[lane].set(terrain);
  exports.lay_lane(ADDRESS, lane);
}

// Changes the hull's speed, as the disturbance `push` does.
export function pushHull(lane, [forward, up]) {
  block.bodies[HULL].vx[lane] += forward;
  block.bodies[HULL].vy[lane] += up;
}

// Returns a lane's obstacles, in metres.
export function boxesOf(lane) {
  const { box, box_left, box_right, box_bottom, box_top } = block.ground;
  const firstCells = range(0, box[lane].length).filter(cell => box[lane][cell] === cell);
  return firstCells.map(cell => ({
    left: box_left[lane][cell],
    right: box_right[lane][cell],
    bottom: box_bottom[lane][cell],
    top: box_top[lane][cell],
  }));
}

// Returns the points at which a walker's legs touch the ground.
export function contactsOf(lane) {
  return block.bodies.slice(0, HULL)
    .flatMap(segment => segment.contacts.slice(0, segment.contact_count[lane]))
    .flatMap(contact => contact.points.slice(0, contact.paired[lane] ? 2 : 1))
    .map(point => [point.anchor_x[lane], point.anchor_y[lane]]);
}
