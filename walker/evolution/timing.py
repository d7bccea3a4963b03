"""Fits an evolution into --max_seconds, and estimates how long its stages take."""

import math
import time

from walker.config.evolution import EvolveConfig
from walker.config.origins import COMPUTED, DEFAULT, GIVEN
from walker.execution.executors import JobExecutor
from walker.training.preflight import SECONDS_PER_SCORED_EPISODE
from walker.training.probe import PROBE_SECONDS, seconds_per_step

TESTING_FACTOR = 1.5  # a training with its checks and tests takes about this many times as long as its steps
FURTHER_WORKER = 0.7  # what each worker after the first adds to one training's speed
SCORING_SHARE = 1 / 3  # scoring gets at most this share of max_seconds, unless test_episodes is given
FEWEST_SCORED_EPISODES = 4
GENERATIONS_TO_FIT = 2  # the steps are cut until this many generations fit, since fewer would breed nothing
SMALLEST_SHARE = 1e-4  # if max_seconds allows less than this share of the usual steps, they are not cut at all
# The baseline and the confirmation still start if they are expected to overrun max_seconds by up to this share.
OVERRUN = 0.25


def seconds_left(config: EvolveConfig, started: float) -> float:
    """Return what is left of this call's max_seconds. `started` is on the monotonic clock."""
    return (config.max_seconds or math.inf) - (time.monotonic() - started)


def has_time_for(seconds: float, config: EvolveConfig, started: float) -> bool:
    """Return whether there is still time, within max_seconds, to start trainings that take `seconds`."""
    return seconds <= seconds_left(config, started) + OVERRUN * (config.max_seconds or 0)


def island_count(config: EvolveConfig, workers: int) -> int:
    return config.islands or (1 if config.is_local else workers)


def _speed_up(config: EvolveConfig) -> float:
    """Return how many times faster a training is on this whole machine than on one worker."""
    return 1 + FURTHER_WORKER * (config.placement["workers"] - 1) if config.is_local else 1


def comparison_steps(config: EvolveConfig, workers: int, lineage_steps: int) -> float:
    """Return the steps that one worker takes while the baseline and the confirmation train."""
    fresh = math.ceil(config.fresh_trainings / workers) * (config.confirm_steps or lineage_steps)
    if not config.shared_policy:
        return lineage_steps + fresh
    return fresh + (0 if config.confirm_seeds else lineage_steps / (1 if fresh else _speed_up(config)))


def scoring_seconds(config: EvolveConfig, workers: int) -> float:
    episodes = 2 * config.test_episodes + config.fresh_trainings * config.confirm_episodes
    return episodes * SECONDS_PER_SCORED_EPISODE / workers


def shared_search_steps(config: EvolveConfig, workers: int) -> float:
    """Return the steps that one worker takes while a shared policy, or each of its islands, trains."""
    islands = island_count(config, workers)
    rounds = 1 / _speed_up(config) if islands == 1 else math.ceil(islands / workers)
    return rounds * (config.total_steps or 0)


def _least_steps(config: EvolveConfig, workers: int) -> float:
    """Return the steps that one worker takes in the whole evolution, if its search is the shortest useful one."""
    if config.shared_policy:
        return shared_search_steps(config, workers) + comparison_steps(config, workers, config.total_steps or 0)
    generations = min(config.generations, GENERATIONS_TO_FIT)
    search = generations * math.ceil(config.population / workers) * config.steps_per_candidate
    lineage = (generations if config.inherit else 1) * config.steps_per_candidate + config.final_steps
    return search + config.final_steps + comparison_steps(config, workers, lineage)


def fitted_to_time(config: EvolveConfig, executor: JobExecutor, started: float) -> EvolveConfig:
    """Return a new evolution's settings, cut to fit max_seconds.

    Only the default steps and test episodes are cut. Values that the user gave stay.
    """
    budgets = ("steps_per_candidate", "total_steps") if config.shared_policy else ("steps_per_candidate",)
    if config.max_seconds is None or GIVEN in map(config.origin, budgets):
        return config
    workers = executor.size
    step_seconds = seconds_per_step(config.training(), executor, min(PROBE_SECONDS, config.max_seconds / 20))
    fitted = config
    if config.origin("test_episodes") == DEFAULT:
        affordable = SCORING_SHARE * config.max_seconds * workers / (2 * SECONDS_PER_SCORED_EPISODE)
        episodes = min(max(round(affordable), FEWEST_SCORED_EPISODES), config.test_episodes)
        fitted = config.renewed({"test_episodes": episodes}, f"{COMPUTED} from max_seconds")
    left = seconds_left(config, started)
    affordable = max(left - scoring_seconds(fitted, workers), left * (1 - SCORING_SHARE)) / TESTING_FACTOR
    unchanging, usual = (_least_steps(config.with_steps_cut_to(share), workers) for share in (0, 1))
    share = (affordable / step_seconds - unchanging) / (usual - unchanging) if step_seconds else 0
    return fitted.with_steps_cut_to(share) if share >= SMALLEST_SHARE else config
