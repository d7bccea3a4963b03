// Paints the walkers. The chosen one is in front, with its lidar, its contacts and its motors.
import { camera } from "camera.js";
import { constants } from "content.js";
import { clamp, pointOn } from "numbers.js";
import { race, walkers } from "race.js";
import { block, contactsOf } from "simulator.js";

const { CENTRE_X, CENTRE_Y, CORNERS, HULL, LIDAR, RAY_X, RAY_Y, TRUE_OBSERVATION } = constants;
const FAR_LEG = [2, 3], NEAR_LEG = [0, 1];
const SHADE = "#0000004d", EYE = [0.62, 0.03];  // m from the hull's centre of mass
const NEARBY = 3;  // m: a label stands above every hull that is this near
const LONGEST_LABEL = 24;  // characters

function paintLidar(pen, { report }, pose) {
  const [x, y] = pointOn(pose[HULL], [-CENTRE_X, -CENTRE_Y]);
  RAY_X.forEach((across, ray) => {
    const reading = report[TRUE_OBSERVATION + LIDAR + ray], end = [x + reading * across, y + reading * RAY_Y[ray]];
    pen.line([[x, y], end], pen.colours.ray, 1);
    if (reading < 1) pen.dot(end, 2.5, pen.colours.hit);
  });
}

function paintLeg(pen, { lane, colour }, pose, segments) {
  for (const index of segments) {
    const across = block.bodies[index].half_width[lane], up = block.bodies[index].half_length[lane];
    const corners = [[-across, -up], [across, -up], [across, up], [-across, up]].map(each => pointOn(pose[index], each));
    pen.polygon(corners, colour, pen.colours.outline);
    if (segments === FAR_LEG) pen.polygon(corners, SHADE);
  }
}

// An arc round each joint shows how hard its motor is driven, and which way.
function paintJoints(pen, walker, pose, segments) {
  const { lane } = walker, radius = 0.085 * camera.scale;
  for (const index of segments) {
    const joint = pointOn(pose[index], [0, block.bodies[index].half_length[lane]]);
    pen.dot(joint, radius, "#fff", pen.colours.outline);
    if (walker !== race.chosen) continue;
    pen.arc(joint, 2.1 * radius, Math.PI * block.action[index][lane], pen.colours.motor, 0.7 * radius);
  }
}

function paintHull(pen, walker, hull) {
  pen.polygon(CORNERS.map(corner => pointOn(hull, corner)), walker.colour, pen.colours.outline);
  pen.dot(pointOn(hull, EYE), 0.105 * camera.scale, "#fff");
  if (walker.state === "fell") {
    const stroke = side => [-0.055, 0.055].map(along => pointOn(hull, [EYE[0] + along, EYE[1] + side * along]));
    [-1, 1].forEach(side => pen.line(stroke(side), "#222", 1.5));
  } else {
    pen.dot(pointOn(hull, [EYE[0] + 0.035, EYE[1]]), 0.05 * camera.scale, "#222");
  }
}

function paintWalker(pen, walker, pose) {
  paintLeg(pen, walker, pose, FAR_LEG);
  paintJoints(pen, walker, pose, FAR_LEG);
  paintHull(pen, walker, pose[HULL]);
  paintLeg(pen, walker, pose, NEAR_LEG);
  paintJoints(pen, walker, pose, NEAR_LEG);
}

// Names the walkers of a race, and says how an episode ended. Labels that would overlap are stacked.
function paintLabels(pen, poses) {
  const taken = [], lineHeight = 16;
  for (const { lane, name, state, isGoing, colour } of walkers) {
    const shortName = name.length > LONGEST_LABEL ? `…${name.slice(-LONGEST_LABEL)}` : name;
    const words = [walkers.length > 1 && shortName, !isGoing && state].filter(Boolean).join(": ");
    const hull = poses[lane][HULL], half = pen.context.measureText(words).width / 2 + 8;
    const neighbours = poses.map(pose => pose[HULL]).filter(other => Math.abs(other.x - hull.x) < NEARBY);
    const [x, top] = camera.toScreen([hull.x, Math.max(...neighbours.map(other => other.y)) + 0.8]);
    if (!words || x !== clamp(x, -half, camera.width + half)) continue;
    let y = top;
    while (taken.some(other => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < lineHeight)) y -= 2;
    taken.push({ x, y, half });
    pen.text(words, camera.toWorld([x, y]), pen.colours.ink);
    pen.dot(camera.toWorld([x - half, y - 4]), 3.5, colour);
  }
}

// `share` says how far through the last step this frame falls.
export function paintWalkers(pen, share) {
  const { chosen } = race, poses = walkers.map(walker => walker.poseAt(share));
  pen.context.globalAlpha = 0.8;
  walkers.filter(walker => walker !== chosen).forEach(walker => paintWalker(pen, walker, poses[walker.lane]));
  pen.context.globalAlpha = 1;
  if (chosen.isRunning) paintLidar(pen, chosen, poses[chosen.lane]);
  paintWalker(pen, chosen, poses[chosen.lane]);
  contactsOf(chosen.lane).forEach(point => pen.dot(point, 4, pen.colours.contact, pen.colours.outline));
  paintLabels(pen, poses);
}
