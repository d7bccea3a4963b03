"""Episodes on Gymnasium's Box2D. Scoring processes import only this, so it must stay free of torch and the settings."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple, Protocol, Self

import gymnasium
import numpy as np

from walker.physics.rules import ENDINGS, TIMED_OUT
from walker.physics.terrain import GRASS, ZONES
from walker.support.interrupts import stop_if_interrupted


class Agent(Protocol):
    def reset(self) -> None: ...

    def act(self, observation: np.ndarray) -> np.ndarray: ...


class Episode(NamedTuple):
    """One finished episode.

    `x` and `zone` say where it ended, and `obstacles` lists the kinds reached on the way, in order.
    `walks_on_grass` is set where the ground stopped the model too soon to tell, and it then walked on grass.
    """

    seed: int
    total: float
    steps: int
    ending: str
    x: float
    zone: str
    obstacles: tuple[str, ...]
    walks_on_grass: bool = False


class RunningEpisode:
    """A step at a time, on the environment without its wrappers. `outcome` is empty until it is over."""

    def __init__(self, agent: Agent, env_keywords: Mapping[str, Any], seed: int) -> None:
        without_legs: dict[str, Any] = {**env_keywords, "legs": None}
        wrapped: Any = gymnasium.make(**without_legs, disable_env_checker=True)
        self._agent, self._max_steps = agent, wrapped.spec.max_episode_steps
        self.env: Any = wrapped.unwrapped
        self.env.leg_scales = env_keywords["legs"]  # set here, they bring no warning: the commands give their own
        self.observation, _ = self.env.reset(seed=seed)
        self.total, self.steps, self.outcome = 0.0, 0, ""
        agent.reset()

    def step(self) -> None:
        """After the end, it stays as it was."""
        if self.outcome:
            return
        self.observation, reward, _, _, info = self.env.step(self._agent.act(self.observation))
        self.total, self.steps = self.total + float(reward), self.steps + 1
        self.outcome = info["ending"] or (ENDINGS[TIMED_OUT] if self.steps == self._max_steps else "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.env.close()


def play_episode(agent: Agent, env_keywords: Mapping[str, Any], seed: int) -> Episode:
    with RunningEpisode(agent, env_keywords, seed) as episode:
        env, furthest, zones = episode.env, 0.0, [GRASS]
        follows_zones = env.dials.has_obstacles
        while not episode.outcome:
            episode.step()
            if follows_zones and (x := env.hull.position.x) > furthest:
                furthest = x
                zones.append(env.zone())
            stop_if_interrupted()
        x = env.hull.position.x
    obstacles = tuple(ZONES[zone] for zone, _ in groupby(zones) if zone != GRASS)
    return Episode(seed, episode.total, episode.steps, episode.outcome, x, ZONES[zones[-1]], obstacles)


def passes(x: float, agent: Agent, env_keywords: Mapping[str, Any], seed: int) -> bool:
    """Return whether the hull gets as far as `x`. The episode is played no further than that."""
    with RunningEpisode(agent, env_keywords, seed) as episode:
        while not episode.outcome and episode.env.hull.position.x < x:
            episode.step()
            stop_if_interrupted()
        return bool(episode.env.hull.position.x >= x)


def play_episodes(agent: Agent, env_keywords: Mapping[str, Any], seeds: Sequence[int]) -> list[Episode]:
    return [play_episode(agent, env_keywords, seed) for seed in seeds]
