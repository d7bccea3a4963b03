"""The settings of `report` and `plot`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from walker.config.fields import FILES, Choice, LogRoot, Roots, Text, option
from walker.config.scoring import EvalConfig
from walker.config.user_code import Spec
from walker.errors import InputError

SHOWN = "what to show"


def _check_suffix(out: str, suffixes: Sequence[str]) -> None:
    if Path(out).suffix.lower() not in suffixes:
        raise InputError(f"--out {out}: the name must end in {' or '.join(suffixes)}")


class ReportConfig(Roots):
    out: str | None = option(None, Text(), FILES, "the .html file to write")
    network: Any = option(None, Spec(), SHOWN, "your own network, without which a model that has one cannot walk")
    suite: str | None = option(None, EvalConfig.kind_of("suite"), SHOWN, "also score the run's model on these courses")
    episodes: int = option(100, EvalConfig.kind_of("episodes"), SHOWN, "episodes for each course of the suite")

    def check(self) -> None:
        if "episodes" in self.model_fields_set and self.suite is None:
            raise InputError("episodes counts those of a suite: give --suite too")
        if self.out is not None:
            _check_suffix(self.out, (".html", ".htm"))


class PlotConfig(LogRoot):
    out: str | None = option(None, Text(), FILES, "the .png, .svg or .pdf file to write; required")
    x: str | None = option(
        None,
        Choice("steps", "seconds", "generation"),
        SHOWN,
        "the x axis (default: steps, or generation for evolutions)",
    )
    y: str = option("fitness", Text(), SHOWN, "a column of metrics.csv, or against generation of generations.csv")

    def check(self) -> None:
        if self.out is None:
            raise InputError("plot needs --out FILE")
        _check_suffix(self.out, (".png", ".svg", ".pdf"))
