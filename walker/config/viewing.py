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
    video: str | None = option(None, Text(), SHOWN, "write this .gif or .mp4 file, and open no window")
    page: str | None = option(
        None,
        Text(),
        SHOWN,
        "write this .html file: a playground, where you can shove a walker and change its world",
    )
    seed: int = option(0, whole(0, MAX_SEED), SHOWN, "the episode's seed, as in eval")

    def check(self) -> None:
        super().check()
        _check_suffix("video", self.video, (".gif", ".mp4"))
        _check_suffix("page", self.page, (".html", ".htm"))
        if self.video is not None and self.page is not None:
            raise InputError("give either --video or --page, not both")


class ExportConfig(ModelSettings):
    onnx: str | None = option(None, Text(), FILES, "the file to write; required")

    def check(self) -> None:
        if self.onnx is None:
            raise InputError("export needs --onnx FILE")


class LogsConfig(LogRoot):
    rank: int | None = option(None, whole(0, 511), SHOWN, "only this worker's log")
    candidate: int | None = option(None, whole(0, 1e9), SHOWN, "only this candidate's log, of an evolution")

    def check(self) -> None:
        if self.rank is not None and self.candidate is not None:
            raise InputError("give either --rank or --candidate, not both")


class ReportConfig(Roots):
    out: str | None = option(None, Text(), FILES, "the .html file to write")
    network: Any = option(None, Spec(), SHOWN, "your own network, without which a model that has one cannot walk")
    suite: str | None = option(
        None, EvalConfig.kind_of("suite"), SHOWN, "also score the model on a suite or a CSV file"
    )
    episodes: int = option(100, EvalConfig.kind_of("episodes"), SHOWN, "episodes for each task, as in eval")

    def check(self) -> None:
        if "episodes" in self.model_fields_set and self.suite is None:
            raise InputError("episodes counts those of a suite: give --suite too")
        _check_suffix("out", self.out, (".html", ".htm"))


class PlotConfig(LogRoot):
    out: str | None = option(None, Text(), FILES, "the .png, .svg or .pdf file to write; required")
    x: str | None = option(
        None,
        Choice("steps", "seconds", "generation"),
        SHOWN,
        "the x axis (default: steps, or generation for evolutions)",
    )
    y: str = option("fitness", Text(), SHOWN, "a column of metrics.csv, or against generation of generations.csv")
    figure: str = option("curves", Choice("curves", "map", "draws"), SHOWN, "or the tasks mastered, or those drawn")
    labels: tuple[str, ...] | None = option(None, Several(Text(), 1, 100), SHOWN, "a name for each group of seeds")

    def check(self) -> None:
        if self.out is None:
            raise InputError("plot needs --out FILE")
        _check_suffix("out", self.out, (".png", ".svg", ".pdf"))
