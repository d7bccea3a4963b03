"""The settings of the commands that show or share what runs have made."""

from pathlib import Path

from walker.config.course import MAX_SEED, CourseSettings
from walker.config.fields import FILES, LogRoot, Text, option, whole
from walker.config.scoring import ModelSettings
from walker.errors import InputError

SHOWN = "what to show"


class PlayConfig(ModelSettings, CourseSettings):
    video: str | None = option(None, Text(), SHOWN, "write this .gif or .mp4 file, and open no window")
    seed: int = option(0, whole(0, MAX_SEED), SHOWN, "the episode's seed, as in eval")

    def check(self) -> None:
        super().check()
        if self.video is not None and Path(self.video).suffix.lower() not in (".gif", ".mp4"):
            raise InputError(f"--video {self.video}: the name must end in .gif or .mp4")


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
