"""`eval`: a saved model's score, and where on the course it loses points."""

from collections.abc import Mapping, Sequence
from typing import Any

from walker.agent.policy import network_of
from walker.config.course import course_of
from walker.config.roots import roots_in
from walker.config.scoring import EvalConfig
from walker.envs.courses import BLIND_WARNING
from walker.evaluation.judge import Episode, judge, judging_pool, summarise
from walker.physics.body import is_blind
from walker.physics.terrain import ZONES, Terrain
from walker.runs.models import load_model
from walker.support.machine import usable_cores
from walker.support.observer import Observer

RATE_DIALS = {"stump": "stump_rate", "stairs": "stair_rate", "pit": "pit_rate"}


def _falls_at(episodes: Sequence[Episode], zone: str) -> dict[str, Any]:
    """An episode that times out at an obstacle is stuck there."""
    ended = [episode.ending for episode in episodes if episode.zone == zone]
    met = None if zone == "grass" else sum(episode.obstacles.count(zone) for episode in episodes)
    return {"met": met, "falls": ended.count("fell"), "stuck": ended.count("timed_out")}


def _only(config: EvalConfig, kind: str, difficulty: float) -> EvalConfig:
    """A course on which every obstacle site holds this kind."""
    rates = {dial: 3.0 * (name == kind) for name, dial in RATE_DIALS.items()}
    return config.model_copy(update=dict.fromkeys(Terrain._fields) | rates | {"difficulty": difficulty})


def evaluate(name: str, given: Mapping[str, Any], observer: Observer) -> dict[str, Any]:
    model = load_model(name, **roots_in(given))
    network_of(model)
    config = EvalConfig.build(course_of(model.settings, dict(given)))
    if is_blind(config.leg_scales):
        observer.note(f"Warning: {BLIND_WARNING}.")
    grid = [(kind, level) for kind in RATE_DIALS for level in config.breakdown_levels] if config.breakdown else []
    with judging_pool(
        config.workers or usable_cores(), config.episodes + len(grid) * config.breakdown_episodes
    ) as pool:
        episodes = judge(model, config, range(config.seed, config.seed + config.episodes), pool, observer)
        by_difficulty = []
        for kind, level in grid:
            seeds = range(config.seed, config.seed + config.breakdown_episodes)
            played = judge(model, _only(config, kind, level), seeds, pool, observer)
            row = {"obstacle": kind, "difficulty": level, "score": summarise(played)["score"]}
            by_difficulty.append(row | _falls_at(played, kind))
    about = {"model": model.path, "env": config.env, "legs": list(config.leg_scales), "seed": config.seed}
    result = summarise(episodes) | about
    if config.breakdown:
        failed = [episode for episode in episodes if episode.ending != "finished"]
        result["breakdown"] = {
            "on_this_course": [{"ground": zone} | _falls_at(episodes, zone) for zone in ZONES],
            "unfinished_episodes": [
                {"seed": each.seed, "ending": each.ending, "ground": each.zone, "x": each.x, "step": each.steps}
                for each in failed
            ],
            "one_obstacle_at_a_time": by_difficulty,
        }
    return result
