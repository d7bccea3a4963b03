// The command for what is on the screen, and the file of ground that it may need.
import { chosenValue, document, element, getSelection } from "browser.js";
import { content } from "content.js";
import { csvOf } from "profile.js";
import { race } from "race.js";
import { parametersOf, SEGMENTS, world } from "world.js";

const GROUND_FILE = "ground.csv";
const VERBS = { eval: "eval", train: "train --load" };
const line = element("command"), copyButton = element("copy");
const option = (name, value) => `--${name} ${[value].flat().join(" ")}`;

// A model brings its own body and ground, so a command gives only what differs from those.
function bodyOptions(body, saved) {
  const isChanged = ({ name }) => body[name] !== saved[name];
  const options = parametersOf("physics", "disturbances").filter(isChanged).map(({ name }) => option(name, body[name]));
  if (SEGMENTS.some(isChanged)) {  // --legs drops the saved scale_legs
    return [option("legs", SEGMENTS.map(({ name }) => body[name])), option("scale_legs", body.scale_legs), ...options];
  }
  return isChanged({ name: "scale_legs" }) ? [option("scale_legs", body.scale_legs), ...options] : options;
}

function groundOptions(ground, saved) {
  if (JSON.stringify(ground) === JSON.stringify(saved)) return [];
  const options = ground.trail ? { terrain: GROUND_FILE } : ground.options;
  return Object.entries({ env: ground.env, ...options }).map(([name, value]) => option(name, value));
}

export function showCommand() {
  const { argument, lane, saved } = race.chosen, verb = chosenValue("verb");
  const body = bodyOptions(world.bodies[lane], saved.body), ground = groundOptions(world.ground, saved.ground);
  line.textContent = [content.program, VERBS[verb], argument, ...body, ...ground].join(" ");
  copyButton.textContent = "Copy";
  element("needs-file").hidden = !(world.ground.trail && ground.length);
  element("save").hidden = !world.ground.trail;
}

async function copyCommand() {
  getSelection().selectAllChildren(line);
  try {
    await navigator.clipboard.writeText(line.textContent);
    copyButton.textContent = "Copied";
  } catch {  // a browser may keep the clipboard from a page
    copyButton.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
}

function saveGround() {
  const href = `data:text/csv,${encodeURIComponent(csvOf(world.ground.trail))}`;
  Object.assign(document.createElement("a"), { href, download: GROUND_FILE }).click();
}

copyButton.onclick = copyCommand;
element("save").onclick = saveGround;
element("verbs").onchange = showCommand;
