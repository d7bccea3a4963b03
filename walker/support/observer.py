"""How a run tells its caller what is happening. Nothing below the command line prints."""

from typing import NamedTuple


class Progress(NamedTuple):
    task: str
    done: float  # from 0 to 1
    seconds_left: float | None
    detail: str = ""


class Observer:
    """This one is silent."""

    def note(self, text: str) -> None:
        """Something that the user should read once."""

    def progress(self, progress: Progress) -> None:
        """Called often; it is for the observer to show only some."""


def seconds_left(elapsed: float, gained: float, done: float) -> float | None:
    """At the pace that has gained this share of the whole in the elapsed time."""
    return elapsed * max(0.0, 1 - done) / gained if gained > 0 else None
