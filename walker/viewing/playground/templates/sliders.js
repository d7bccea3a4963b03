// Keeps the sliders and the choice of ground in step with the world's settings.
import { all, element } from "browser.js";
import { content } from "content.js";
import { levelTrail } from "profile.js";
import { race, walkers } from "race.js";
import { block } from "simulator.js";
import { BODY_PARAMETERS, groundPart, groundValues, resetWorld, setBody, setGround, world } from "world.js";

const shown = value => String(Number(value.toFixed(2)));
const drawnRow = () => block.terrain[0];  // the simulator writes a level that it has drawn into its row
let lastTrail = null;  // kept while the visitor tries other ground

function showTrainedRange(slider, { key, low, high }) {
  const ends = race.chosen.trained[key], mark = slider.querySelector(".trained");
  mark.hidden = !ends;
  if (!ends) return;
  mark.style.setProperty("--from", (ends[0] - low) / (high - low));
  mark.style.setProperty("--to", (ends[1] - low) / (high - low));
  mark.title = mark.ariaLabel = `trained on ${[...new Set(ends.map(shown))].join(" to ")}`;
}

function showSlider(parameter, value) {
  const { key, part, columns, low, high } = parameter;
  const input = element(key), slider = input.closest(".slider"), isOpen = value === undefined;
  input.value = value ?? (part === "level" ? drawnRow()[columns[0]] : (low + high) / 2);
  slider.querySelector(".number").textContent = isOpen ? "random" : shown(value);
  slider.classList.toggle("open", isOpen);
  showTrainedRange(slider, parameter);
}

export function showSettings() {
  const part = groundPart(), values = groundValues(), body = world.bodies[race.chosen.lane];
  lastTrail = world.ground.trail ?? lastTrail;
  for (const parameter of content.parameters) {
    if (BODY_PARAMETERS.includes(parameter)) showSlider(parameter, body[parameter.name]);
    if (parameter.part === part) showSlider(parameter, values[parameter.name]);
  }
  all("[data-ground]").forEach(group => group.hidden = group.dataset.ground !== part);
  all("[name=ground]").forEach(choice => choice.checked = choice.value === (part === "trail" ? part : world.ground.env));
  all(".chosen-name").forEach(name => name.textContent = race.chosen.name);
}

// Legs belong to the chosen walker. Physics and disturbances are the same for all, once their slider has moved.
function set(parameter, value) {
  if (!BODY_PARAMETERS.includes(parameter)) return setGround(parameter, value, drawnRow());
  for (const walker of parameter.part === "legs" ? [race.chosen] : walkers) setBody(walker.lane, parameter, value);
}

function chooseGround(choice) {
  const { env } = world.ground;
  world.ground = choice === "trail" ? { env, options: {}, trail: lastTrail ?? levelTrail() } : { env: choice, options: {} };
}

// Starts from the settings with which the page opened.
function trySuggestion({ body = {}, ground } = {}) {
  resetWorld();
  for (const parameter of BODY_PARAMETERS.filter(({ name }) => name in body)) {
    walkers.forEach(walker => setBody(walker.lane, parameter, body[parameter.name]));
  }
  if (ground) world.ground = structuredClone(ground);
}

// Makes the controls work. Each calls `changed` once it has changed the world.
export function connectSettings(changed) {
  const suggestions = all("#suggestions button");
  const handler = change => event => {
    change(event.target);
    suggestions.forEach(button => button.classList.toggle("tried", button === event.target && button.value !== ""));
    changed();
  };
  for (const parameter of content.parameters) {
    element(parameter.key).oninput = handler(input => set(parameter, input.valueAsNumber));
  }
  element("grounds").onchange = handler(choice => chooseGround(choice.value));
  suggestions.forEach(button => button.onclick = handler(() => trySuggestion(content.suggestions[button.value])));
}
