// The settings on the screen, kept as the command line's options, and the simulator's rows that follow from them.
import { constants, content } from "content.js";
import { clamp } from "numbers.js";

const { BODY_WIDTH, OBSTACLE_DIALS, SIZE_DIALS } = constants;
const { courses, parameters, terrainRows } = content;

export const parametersOf = (...parts) => parameters.filter(parameter => parts.includes(parameter.part));
export const BODY_PARAMETERS = parametersOf("legs", "physics", "disturbances");
export const SEGMENTS = parametersOf("legs").filter(parameter => parameter.columns.length);

// `bodies` has each walker's values by name. `ground` has an env, and either options that change it or a trail.
export const world = { bodies: [], ground: null };

export function resetWorld() {
  world.bodies = content.walkers.map(walker => ({ ...walker.body }));
  world.ground = structuredClone(content.ground);
}

// Returns the part whose sliders change the ground, or "trail" for the user's own.
export const groundPart = () => world.ground.trail ? "trail" : courses[world.ground.env].part;

// Returns every dial's value, as choose_terrain in envs/courses.py does.
function dials() {
  const { env, options } = world.ground;
  const values = Object.fromEntries(parametersOf("dials").map(({ name, stock }) => [name, stock]));
  const difficulty = options.difficulty ?? Number(courses[env].hardcore);
  for (const kind of OBSTACLE_DIALS) {
    // On grass, naming an obstacle's size or its rate is enough to bring that obstacle in.
    const isThere = difficulty > 0 || kind.some(name => name in options);
    for (const name of kind) values[name] = difficulty > 0 && SIZE_DIALS.includes(name) ? difficulty : Number(isThere);
  }
  return { ...values, difficulty, ...options };
}

// Returns the ground's values by name. One that each episode draws for itself is left out.
export function groundValues() {
  const { options } = world.ground;
  if (groundPart() === "dials") return dials();
  if (!options.level) return options;
  return Object.fromEntries(parametersOf("level").map(({ name, columns }) => [name, options.level[columns[0]]]));
}

// Sets a parameter of the ground. The other numbers of a level that was left open are fixed as `drawnRow` has them.
export function setGround({ name, part, columns }, value, drawnRow) {
  const { options } = world.ground;
  if (part === "level") {
    options.level ??= parametersOf("level").map(each => Number(drawnRow[each.columns[0]].toFixed(2)));
    options.level[columns[0]] = value;
    return;
  }
  if (name === "difficulty") SIZE_DIALS.forEach(size => delete options[size]);
  options[name] = value;
}

// Sets a parameter of one walker's body. scale_legs times each segment's scale has limits too, and is held to them.
export function setBody(lane, { name, part, low, high, step }, value) {
  const body = world.bodies[lane];
  if (part === "legs") {
    const factors = name === "scale_legs" ? SEGMENTS.map(segment => body[segment.name]) : [body.scale_legs];
    const least = Math.ceil(low / Math.min(...factors) / step) * step;
    const most = Math.floor(high / Math.max(...factors) / step) * step;
    value = least <= most ? Number(clamp(value, least, most).toPrecision(12)) : body[name];
  }
  body[name] = value;
}

function filled(row, wanted, values) {
  for (const { name, columns } of wanted) {
    if (name in values) columns.forEach(column => row[column] = values[name]);
  }
  return row;
}

export function bodyRow(lane) {
  const body = world.bodies[lane], row = filled(Array(BODY_WIDTH).fill(0), BODY_PARAMETERS, body);
  for (const { columns } of SEGMENTS) row[columns[0]] *= body.scale_legs;
  return row;
}

export function terrainRow() {
  const part = groundPart();
  if (part === "level" && !world.ground.options.level) return terrainRows.anyLevel;
  return filled([...terrainRows[part]], parametersOf(part), groundValues());
}

resetWorld();
