"""Scores an evolution's models on Box2D, beside whatever is still training, and plays no episode twice."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from itertools import islice
from typing import Any

from walker.config.evolution import EvolveConfig
from walker.errors import RunError
from walker.evaluation.judge import EPISODES_PER_JOB, Episode, play_seeds
from walker.evolution.store import append_entry, journal_entries
from walker.execution.executors import JobExecutor
from walker.execution.supervisor import JobContext, JobResult
from walker.runs.folder import RunFolder
from walker.support.files import cut_back


def score_seeds(context: JobContext, model: bytes, course: dict[str, Any], seeds: list[int]) -> list[Episode]:
    return play_seeds(model, course, seeds)


def digest(model: bytes) -> str:
    return hashlib.sha256(model).hexdigest()[:16]


class Scorer:
    def __init__(self, run: RunFolder, config: EvolveConfig, executor: JobExecutor) -> None:
        self._path, self._config, self._executor = run.models / "scores.jsonl", config, executor
        self._played: dict[str, dict[int, Episode | None]] = defaultdict(dict)  # None while it is being played
        self._futures: dict[tuple[str, int], Future[JobResult]] = {}
        cut_back(self._path)
        with suppress(ValueError, KeyError, TypeError):  # what cannot be read is played again
            for entry in journal_entries(self._path):
                self._played[entry["model"]] |= {each["seed"]: Episode(**each) for each in entry["episodes"]}

    def request(self, model: bytes, options: Mapping[str, Any], episodes: int) -> None:
        name, course = digest(model), self._config.training(**options).plain()
        missing = iter([seed for seed in range(episodes) if seed not in self._played[name]])
        while seeds := list(islice(missing, EPISODES_PER_JOB)):
            self._played[name] |= dict.fromkeys(seeds)
            self._futures[name, seeds[0]] = self._executor.submit(score_seeds, model, course, seeds)

    def wait(self, tick: Callable[[], None]) -> None:
        futures, self._futures = self._futures, {}
        for (name, _), result in self._executor.finished(futures, tick):
            if result.value is None:
                raise RunError(f"scoring on Box2D failed: {result.cause}")
            self._played[name] |= {episode.seed: episode for episode in result.value}
            append_entry(self._path, {"model": name, "episodes": [episode._asdict() for episode in result.value]})

    def episodes(self, model: bytes | None, count: int) -> list[Episode]:
        """None for a training that failed."""
        played = self._played[digest(model)] if model else {}
        return [episode for seed in range(count) if (episode := played.get(seed))]
