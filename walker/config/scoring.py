"""The settings of `eval`."""

from walker.config.course import DIAL, MAX_SEED, CourseSettings
from walker.config.fields import Several, Switch, option, whole
from walker.config.roots import Roots
from walker.errors import InputError

TEST = "test"


class EvalConfig(Roots, CourseSettings):
    episodes: int = option(100, whole(1, 10**6), TEST, "episodes on Box2D")
    seed: int = option(0, whole(0, MAX_SEED), TEST, "the first episode's seed; the rest follow it")
    workers: int | None = option(None, whole(1, 512), TEST, "processes (default: the usable cores)")
    breakdown: bool = option(False, Switch(), TEST, "also list the falls, and test each obstacle kind and difficulty")
    breakdown_levels: tuple[float, ...] = option(
        (0.5, 1.0, 1.25), Several(DIAL, 1, 30), TEST, "the difficulties in the breakdown"
    )
    breakdown_episodes: int = option(10, whole(1, 10**6), TEST, "episodes for each kind and difficulty")

    def check(self) -> None:
        super().check()
        if self.seed + self.episodes - 1 > MAX_SEED:
            raise InputError(f"seed plus episodes must not pass {MAX_SEED + 1:,}: training draws its seeds from there")
