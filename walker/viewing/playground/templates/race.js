// The walkers, each in its own lane of the simulator. All start together, on the same ground.
import { constants, content } from "content.js";
import { between } from "numbers.js";
import { Policy } from "policy.js";
import { actions, block, boxesOf, layGround, pushHull, reports, setTrail, startLane, stepLane } from "simulator.js";
import { bodyRow, terrainRow, world } from "world.js";

const { ENDINGS, EPISODE_RETURN, EPISODE_STEPS, OBSERVATION_SIZE, POINTS, POSITION, RUNNING, START_X, STATUS } = constants;
const PATIENCE = 5 * constants.STEPS_PER_SECOND;  // steps with no progress, after which a walker counts as stuck

class Walker {
  constructor({ network, ...about }, lane) {
    Object.assign(this, about);
    this.lane = lane;
    this.policy = new Policy(network);
    this.report = reports[lane];
  }

  get isRunning() { return this.report[STATUS] <= RUNNING; }
  get isStuck() { return this.isRunning && block.episode.waited[this.lane] > PATIENCE; }
  get isGoing() { return this.isRunning && !this.isStuck; }
  get state() { return ENDINGS[this.report[STATUS]] ?? (this.isStuck ? "stuck" : "walking"); }
  get steps() { return this.report[EPISODE_STEPS]; }
  get total() { return this.report[EPISODE_RETURN]; }
  get distance() { return this.report[POSITION] - START_X; }

  readPose() {
    const { lane } = this;
    return block.bodies.map(body => ({ x: body.x[lane], y: body.y[lane], angle: body.angle[lane] }));
  }

  start(episode) {
    const { maxSteps } = content.courses[world.ground.env];
    startLane(this.lane, { body: bodyRow(this.lane), terrain: terrainRow(), maxSteps, episode });
    this.policy.reset();
    this.pose = this.formerPose = this.readPose();
  }

  step() {
    this.formerPose = this.pose;
    if (!this.isRunning) return;
    actions[this.lane].set(this.policy.act(this.report.subarray(0, OBSERVATION_SIZE)));
    stepLane(this.lane);
    this.pose = this.readPose();
  }

  // Returns each body's place, a share of the way through the last step. A screen's frames fall between the steps.
  poseAt(share) {
    return this.formerPose.map((from, index) => {
      const [x, y, angle] = ["x", "y", "angle"].map(name => between(from[name], this.pose[index][name], share));
      return { x, y, angle };
    });
  }
}

export const walkers = content.walkers.map((about, lane) => new Walker(about, lane));
// `chosen` is the walker whose legs, lidar and commands are shown. `heights` and `boxes` are the ground.
export const race = { episode: 0, chosen: walkers[0], heights: block.ground.height[0].subarray(0, POINTS), boxes: [] };

export function startRace(episode) {
  race.episode = episode;
  if (world.ground.trail) setTrail(world.ground.trail.tables);
  walkers.forEach(walker => walker.start(episode));
  race.boxes = boxesOf(0);
}

export function stepRace() {
  walkers.forEach(walker => walker.step());
}

export const isRaceOver = () => !walkers.some(walker => walker.isGoing);

// Puts a trail under the walkers, who walk on.
export function changeTrail(trail) {
  world.ground = { env: world.ground.env, options: {}, trail };
  setTrail(trail.tables);
  walkers.forEach(walker => layGround(walker.lane, terrainRow()));
  race.boxes = boxesOf(0);
}

// Gives every walker the same shove, in m/s.
export function shove(velocity) {
  walkers.filter(walker => walker.isRunning).forEach(walker => pushHull(walker.lane, velocity));
}
