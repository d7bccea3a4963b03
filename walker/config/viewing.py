"""The settings of the commands that show or share what runs have made."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from walker.config.course import MAX_SEED, CourseSettings
from walker.config.fields import Choice, Several, Spec, Text, option, whole
from walker.config.scoring import EvalConfig, ModelSettings
from walker.config.settings import FILES, LogRoot, Roots
from walker.errors import InputError

SHOWN = "what to show"


def _check_suffix(option: str, name: str | None, suffixes: Sequence[str]) -> None:
    if name is not None and Path(name).suffix.lower() not in suffixes:
        raise InputError(f"--{option} {name}: the name must end in {' or '.join(suffixes)}")


class PlayConfig(ModelSettings, CourseSettings):
    video: str | None = option(
        None, Text(), SHOWN, "film the walk into this .gif or .mp4 file, instead of opening a window"
    )
    page: str | None = option(
        None, Text(), SHOWN,
        "write a playground to this .html file: a web page on which you can shove the walker and change its world",
    )  # fmt: skip
    seed: int = option(
        0, whole(0, MAX_SEED), SHOWN, "the episode's seed. The same seed gives the same terrain as in eval"
    )

    def check(self) -> None:
        super().check()
        _check_suffix("video", self.video, (".gif", ".mp4"))
        _check_suffix("page", self.page, (".html", ".htm"))
        if self.video is not None and self.page is not None:
            raise InputError("give either --video or --page, not both")


class ExportConfig(ModelSettings):
    onnx: str | None = option(None, Text(), FILES, "the .onnx file to write; required")

    def check(self) -> None:
        if self.onnx is None:
            raise InputError("export needs --onnx FILE")


class LogsConfig(LogRoot):
    rank: int | None = option(
        None, whole(0, 511), SHOWN, "show only the log of the worker with this number, counting from 0"
    )
    candidate: int | None = option(
        None, whole(0, 1e9), SHOWN, "show only the log of the evolution's candidate with this number"
    )

    def check(self) -> None:
        if self.rank is not None and self.candidate is not None:
            raise InputError("give either --rank or --candidate, not both")


class ReportConfig(Roots):
    out: str | None = option(None, Text(), FILES, "the .html file to write the report to")
    network: Any = option(
        None, Spec(), SHOWN,
        "your own function that builds the network, if the model was trained with one. Without the function, the "
        "report cannot show that model walking",
    )  # fmt: skip
    suite: str | None = option(
        None, EvalConfig.kind_of("suite"), SHOWN,
        "also score the model on each task of a published suite or of a CSV file, as eval --suite does",
    )  # fmt: skip
    episodes: int = option(100, EvalConfig.kind_of("episodes"), SHOWN, "episodes to play for each task of --suite")

    def check(self) -> None:
        if "episodes" in self.model_fields_set and self.suite is None:
            raise InputError("--episodes sets the episodes for each task of a suite: give --suite too")
        _check_suffix("out", self.out, (".html", ".htm"))


class PlotConfig(LogRoot):
    out: str | None = option(None, Text(), FILES, "the .png, .svg or .pdf file to write; required")
    x: str | None = option(
        None, Choice("steps", "seconds", "generation"), SHOWN,
        "what the x axis of the curves counts (default: steps, or generation for evolutions)",
    )  # fmt: skip
    y: str = option(
        "fitness", Text(), SHOWN,
        "what the y axis of the curves shows: a column of metrics.csv, or with --x generation a column of "
        "generations.csv",
    )  # fmt: skip
    figure: str = option(
        "curves", Choice("curves", "map", "draws"), SHOWN,
        "what to draw: learning curves, a map of the test tasks that were mastered, or the tasks that the curriculum "
        "drew during training",
    )  # fmt: skip
    labels: tuple[str, ...] | None = option(
        None, Several(Text(), 1, 100), SHOWN,
        "your own names for the legend: one for each group of runs that differ only in their seed, in the order of "
        "the runs",
    )  # fmt: skip

    def check(self) -> None:
        if self.out is None:
            raise InputError("plot needs --out FILE")
        _check_suffix("out", self.out, (".png", ".svg", ".pdf"))
