"""How a run tells its caller what is happening. Nothing below the command line prints."""

from typing import NamedTuple


class Progress(NamedTuple):
    """How far a task, such as "training", has come. `detail` is a few words for the user."""

    task: str
    done: float  # from 0 to 1
    seconds_left: float | None
    detail: str = ""


class Observer:
    """Hears what a run is doing. This base class ignores it all."""

    def note(self, text: str) -> None:
        """Take something that the user should read once."""

    def progress(self, progress: Progress) -> None:
        """Take the latest progress. This is called often, so an observer shows only some."""


def seconds_left(elapsed: float, gained: float, done: float) -> float | None:
    """Estimate the seconds left when the share `done` is finished, given that `elapsed` seconds `gained` a share."""
    return elapsed * max(0.0, 1 - done) / gained if gained > 0 else None
