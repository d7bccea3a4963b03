"""One worker's figures: a line in rank_N.log, and a row in rank_N.csv."""

import os
from collections.abc import Mapping
from pathlib import Path

import torch

from walker.runs.logs import Log
from walker.runs.tables import append_rows
from walker.training.counters import METRICS

IN_A_LINE = ("episode_return", "episode_length", "fell", "policy_loss", "value_loss", "entropy", "kl")


class RankLog(Log):
    def __init__(self, logs: Path, rank: int) -> None:
        super().__init__(logs / f"rank_{rank}.log")
        self._table = logs / f"rank_{rank}.csv"
        self.info(f"Rank {rank} starts as process {os.getpid()}, with {torch.get_num_threads()} thread")
        self.info("In these lines, steps are this rank's own; metrics.csv counts those of all ranks")

    def figures(self, counts: Mapping[str, int], metrics: Mapping[str, float], curriculum: Mapping[str, float]) -> None:
        """`counts` has the iteration, this rank's steps, and those of all ranks."""
        shown = {name: metrics[name] for name in IN_A_LINE if name in metrics} | dict(curriculum)
        figures = ", ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in shown.items())
        steps = f"steps {counts['rank_steps']}, steps of all ranks {counts['steps']}"
        self.info(f"Iteration {counts['iteration']}, {steps}, {figures}")
        append_rows(self._table, (*counts, *METRICS, *curriculum), [{**curriculum, **metrics, **counts}])
