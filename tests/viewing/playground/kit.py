"""Writes playgrounds, and works in them. The benchmark measures with the same functions as the tests."""

import base64
from contextlib import contextmanager

import numpy as np

from tests.reporting.browser import opened
from walker.agent.opening import open_policy
from walker.config.course import CourseSettings
from walker.envs.courses import COURSES
from walker.evaluation.grid import _play_with_policy
from walker.physics.batch import WalkerBatch, terrain_rows
from walker.physics.body import BODY_WIDTH, STOCK_BODY
from walker.physics.lanes import LANES
from walker.physics.levels import ANY_LEVEL, ANY_TRACK, VARIED_TRAIL
from walker.physics.rules import Rules
from walker.physics.state import ACTION_SIZE, EPISODE_RETURN, OBSERVATION_SIZE, REPORT_WIDTH
from walker.physics.terrain import GRASS_COURSE, HARDCORE_COURSE
from walker.physics.trail import Trail
from walker.physics.wasm.memory import MEMORY
from walker.support.observer import Observer
from walker.viewing.playground.content import DRAWS_PER_EPISODE
from walker.viewing.playground.page import write_playground

GROUNDS = [GRASS_COURSE, HARDCORE_COURSE, ANY_LEVEL, ANY_TRACK, VARIED_TRAIL]
STEPS = Trail([(0, 0), (2, 0), (2, 0.4), (5, 0.4), (5, 0), (20, 2)])
MODULES = ("simulator", "race", "world", "camera", "content", "policy")


def write_page(path, *models, **options):
    return write_playground([str(model) for model in models], {"page": str(path), **options}, Observer())


@contextmanager
def playground(browser, path, **device):
    """It opens paused, unless `motion` is "no-preference"."""
    with opened(browser, path, **device) as page:
        page.wait_for_selector("body[data-ready]")
        yield page


def ask(page, body, given=None):
    """Run a function's body in the page. It sees `given`, and the page's own scripts by their names."""
    imports = "".join(f'const {name} = await import("{name}.js");' for name in MODULES)
    return page.evaluate(f"async given => {{ {imports} {body} }}", given)


def single_steps(page, steps):
    """Return the CPU's reports and the page's, as [step, lane, column]. Each step starts from the CPU's state."""
    random = np.random.default_rng(0)
    rows = np.array([terrain_rows(np.asarray(ground)) for ground in GROUNDS])
    cpu = WalkerBatch(range(LANES), STOCK_BODY, HARDCORE_COURSE, Rules(200, 40, 0.5), trail=STEPS)
    expected, found = np.zeros((2, steps, LANES, REPORT_WIDTH), np.float32)
    memory = np.zeros((), MEMORY)
    for step in range(steps):
        actions = random.uniform(-1, 1, (LANES, ACTION_SIZE)).astype(np.float32)
        cpu.assign(random.uniform(0.7, 1.3, (LANES, BODY_WIDTH)), random.choice(rows, LANES))
        memory["block"], memory["actions"] = cpu.blocks.view(np.ndarray)[0], actions
        found[step] = ask(
            page,
            """simulator.bytes.set(content.bytesOf(given));
            simulator.reports.forEach((_, lane) => simulator.stepLane(lane));
            return simulator.reports.map(report => [...report]);""",
            base64.b64encode(memory.tobytes()).decode(),
        )
        cpu.step(actions, expected[step])
    return expected, found


def action_gap(page, lane, model):
    """Return the largest difference from load_policy's actions, over two episodes of random observations."""
    episodes = np.random.default_rng(0).normal(0, 1, (2, 30, OBSERVATION_SIZE)).astype(np.float32)
    episodes[0, 5] *= 100  # beyond the normaliser's clip
    found = ask(
        page,
        """const actor = race.walkers[given.lane].policy;
        return given.episodes.map(episode => (actor.reset(), episode.map(row => [...actor.act(row)])));""",
        {"lane": lane, "episodes": episodes.tolist()},
    )
    policy, expected = open_policy(model), []
    for episode in episodes:
        policy.reset()
        expected.append([policy.act(observation) for observation in episode])
    assert np.std(expected) > 0.01
    return float(np.abs(np.subtract(found, expected)).max())


def page_returns(page, episodes):
    """Return the first walker's returns in the page's first episodes."""
    body = """const [walker] = race.walkers;
    return Array.from({ length: given }, (_, episode) => {
        race.startRace(episode);
        while (walker.isRunning) race.stepRace();
        return walker.total;
    });"""
    return np.array(ask(page, body, episodes))


def cpu_returns(model, episodes):
    """Return the model's returns on the CPU's fast simulator, on the same courses as the page's first episodes."""
    policy = open_policy(model)
    course = CourseSettings.build({name: policy.settings[name] for name in ("env", "legs", "scale_legs")})
    batch = WalkerBatch([0] * episodes, course.walker_body, course.terrain, Rules(COURSES[course.env].max_steps))
    counters = batch.blocks["rng"]["counter"]
    counters[...] = np.arange(counters.size).reshape(counters.shape) * DRAWS_PER_EPISODE
    return _play_with_policy(policy, batch)[:, EPISODE_RETURN]
