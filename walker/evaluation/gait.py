"""`eval --trace`: what the walker does at each Box2D step, and the figures of its gait."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from walker.physics.body import Body
from walker.physics.constants import GRAVITY, STEPS_PER_SECOND

JOINTS = ("hip_1", "knee_1", "hip_2", "knee_2")
MEASURED = (
    "x", "y", "speed", "hull_angle",
    *(f"{joint}_{quantity}" for joint in JOINTS for quantity in ("angle", "speed", "torque")),
    "contact_1", "contact_2",
)  # fmt: skip
TRACE_COLUMNS = ("episode", "step", "time", *MEASURED)
SHORTEST_SWING = 5  # steps: a foot that is in the air for less has only bounced


def feet_down(env: Any) -> list[bool]:
    """Return whether each shin touches the ground, by Box2D's own contacts.

    The observation's contact flags are not reliable enough. A flag turns off when a foot leaves one edge of the ground,
    even if the foot is already on the next edge.
    """
    return [any(edge.contact.touching for edge in shin.contacts) for shin in env.legs[1::2]]


def trace_row(env: Any) -> list[float]:
    """Return the MEASURED columns for the step that a Box2D env has just taken, in SI units."""
    hull = env.hull
    row = [hull.position.x, hull.position.y, hull.linearVelocity.x, hull.angle]
    for joint in env.joints:
        row += [joint.angle, joint.speed, joint.GetMotorTorque(STEPS_PER_SECOND)]
    return row + feet_down(env)


def trace_rows(traces: Sequence[Any]) -> Iterator[dict[str, float]]:
    """Yield a row of TRACE_COLUMNS for each step. `traces` holds an array of `trace_row`s for each episode."""
    for episode, trace in enumerate(traces):
        for step, measured in enumerate(trace.astype(float).round(6).tolist(), 1):
            yield dict(zip(TRACE_COLUMNS, [episode, step, step / STEPS_PER_SECOND, *measured], strict=True))


def weight_of(body: Body) -> float:
    """Return a walker's weight in newtons, under its own gravity."""
    return float(-GRAVITY * body.physics.gravity * body.mass)


def _stride_lengths(x: np.ndarray, contact: np.ndarray) -> list[float]:
    """Return how far the hull goes between one foot's landings, each after a real swing."""
    down = np.flatnonzero(contact)
    landings = down[1:][np.diff(down) > SHORTEST_SWING]
    return list(np.diff(x[landings]))


def gait_of(traces: Sequence[Any], body: Body) -> dict[str, Any]:
    """Return the gait's `speed`, `duty_factor`, `stride_length` and `cost_of_transport`, over all episodes together.

    The cost of transport is the motors' positive work, over weight times distance. It is None if the walker gets
    nowhere, and the stride is None if no foot lands twice.

    Args:
        traces: for each episode, the `trace_row` of each step.
        body: the walker, for its weight.
    """
    episodes = [dict(zip(MEASURED, np.array(trace, float).T, strict=True)) for trace in traces]
    steps = {name: np.concatenate([episode[name] for episode in episodes]) for name in MEASURED}
    feet = ("contact_1", "contact_2")
    distance = sum(episode["x"][-1] - episode["x"][0] for episode in episodes)
    strides = [each for episode in episodes for foot in feet for each in _stride_lengths(episode["x"], episode[foot])]
    powers = np.array([steps[f"{joint}_torque"] * steps[f"{joint}_speed"] for joint in JOINTS])
    work = powers.clip(min=0).sum() / STEPS_PER_SECOND
    return {
        "speed": float(distance * STEPS_PER_SECOND / len(steps["x"])),
        "duty_factor": [float(steps[foot].mean()) for foot in feet],
        "stride_length": float(np.mean(strides)) if strides else None,
        "cost_of_transport": float(work / (weight_of(body) * distance)) if distance > 0 else None,
    }
