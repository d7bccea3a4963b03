"""Holds the fast simulator to Box2D's state, so that single steps can be compared."""

import numpy as np

from walker.envs.box2d_ground import read_ground
from walker.physics import state
from walker.physics.batch import WalkerBatch
from walker.physics.rules import Rules


def copy_motion(env, block):
    for theirs, ours in zip([*env.legs, env.hull], block.bodies, strict=True):
        ours.x[:], ours.y[:] = theirs.worldCenter
        ours.vx[:], ours.vy[:] = theirs.linearVelocity
        ours.angle[:], ours.spin[:] = theirs.angle, theirs.angularVelocity
        ours.grounded[:] = getattr(theirs, "ground_contact", False)


def copy_ground(env, block):
    for lane in range(1):
        if env._ground is None:
            read_ground(env, block.ground, lane)
        else:
            for name in state.GROUND.names:
                block.ground[name][lane] = env._ground[name][0]


def compare_steps(env, act, seed, steps):
    """Yields, for each step from a shared state: the fast report, Box2D's step, and the zone."""
    observation = env.reset(seed=seed)[0]
    batch = WalkerBatch([0], env.leg_scales, env.dials, Rules(10**6))
    block, report = batch.blocks[0], np.zeros((1, state.REPORT_WIDTH), np.float32)
    batch.step(np.zeros((1, 4), np.float32), report)
    copy_ground(env, block)
    for _ in range(steps):
        copy_motion(env, block)
        block.episode.last_x[:], block.episode.last_tilt[:] = env.hull.position.x, abs(env.hull.angle)
        action = np.float32(act(observation))
        batch.step(action[None], report)
        observation, reward, terminated, *_ = env.step(action)
        yield report[0].copy(), observation, reward, terminated, env.zone()
        if terminated or report[0, state.STATUS] > 0:
            return
