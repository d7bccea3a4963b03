"""The one rule for whether a model has learnt to walk."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from walker.config.course import CourseSettings
from walker.config.defaults import preset_for_ground
from walker.config.origins import GIVEN
from walker.config.tasks import TaskSettings
from walker.config.training import EPISODES, LEARNING, NETWORK, TrainConfig
from walker.physics.body import STOCK_LEGS, standing_height

SHORTEST_WALK = 10.0  # m: a dive, or a few stumbling steps, ends well short of this
LEG_LENGTHS_IN_A_WALK = 3  # long legs dive further
SHARE_OF_EPISODES = 0.25  # on hard ground, most of a good walker's episodes may end at the first obstacle


def walking_distance(legs: Sequence[float] = STOCK_LEGS) -> float:
    """Return the metres that a walker with these 8 leg scales cannot cover without walking."""
    return max(SHORTEST_WALK, LEG_LENGTHS_IN_A_WALK * standing_height(legs))


def why_not_walking(distances: ArrayLike, fell: ArrayLike, legs: Sequence[float] = STOCK_LEGS) -> str | None:
    """Return None if the model walks, or else one sentence on how it fails.

    It walks if a quarter of its episodes pass `walking_distance`, however they end. The first obstacle stands
    nearer than that, so on hard ground a model that fails here gets a second chance on grass: see `judge.py`.

    Args:
        distances: for each episode, the metres from the start to where it ended.
        fell: for each episode, whether the hull hit the ground. Standing still or running out of time is no fall.
        legs: the walker's 8 leg scales.
    """
    metres = np.asarray(distances, float)
    if not metres.size:
        raise ValueError("it takes at least one episode to tell whether a model walks")
    walked = metres >= walking_distance(legs)
    if walked.mean() >= SHARE_OF_EPISODES:
        return None
    typical = float(np.median(metres[~walked]))
    place = "at the start" if typical < 1 else f"after about {typical:.0f} m"
    mostly_falls = np.asarray(fell, bool)[~walked].mean() >= 0.5
    failure = "falls" if mostly_falls else "stands still"
    return f"It did not learn to walk: it {failure} {place}."


def _with_default_learner(config: TrainConfig) -> TrainConfig:
    """Return the training that has the same tasks and kind of learner, and defaults for all else."""
    kept = {*TaskSettings.model_fields, "preset", "model", "sim", "gpu_ids", "workers"}
    options = {name: value for name, value in config.plain().items() if name in kept}
    return TrainConfig.build(options | {"algo": "a3c" if config.algo == "a3c" else "ppo"})


def with_advice(why_not: str | None, config: TrainConfig) -> str | None:
    """Return `why_not` with what to try next, which names the options that this user changed."""
    if why_not is None:
        return None
    fields = TrainConfig.model_fields
    course = [name for name in CourseSettings.model_fields if getattr(config, name) != fields[name].default]
    learning = [name for name, field in fields.items() if field.title in (NETWORK, LEARNING, EPISODES)]
    given = [name for name in learning if config.origin(name) == GIVEN and name not in ("algo", "model", "sim")]
    # A training that repeats a saved run is given all of that run's settings, its defaults too.
    usual = _with_default_learner(config)
    given = [name for name in given if getattr(config, name) != getattr(usual, name)]
    given += ["preset"] if config.origin("preset") == GIVEN and config.preset != preset_for_ground(vars(config)) else []
    advice = ["more training steps"]
    if given:
        advice.append(f"the defaults in place of your {', '.join(given)}")
    if course:
        advice.append(f"values nearer to the stock ones for {', '.join(course).replace('terrain_points', 'terrain')}")
    return f"{why_not} Try {'; or '.join(advice)}."
