"""The settings of `eval`."""

from typing import Any

from walker.config.course import DIAL, MAX_SEED, CourseSettings
from walker.config.fields import Needs, Several, Spec, Switch, Text, option, whole
from walker.config.settings import FILES, Roots
from walker.errors import InputError
from walker.tasks.files import MOST_TASKS
from walker.tasks.sets import MOST_GRID_VALUES
from walker.tasks.suites import SUITES

TEST, GRID = "test", "grid (on the fast simulator, so it gives returns, not scores)"
MOST_OVER_TASKS = 250_000  # the most episodes of a whole suite or grid
BREAKDOWN = Needs(lambda config: config.breakdown, "--breakdown")
MOST_TRACED = 500  # episodes: they fit a spreadsheet's million rows


class ModelSettings(Roots):
    network: Any = option(
        None, Spec(), FILES,
        "your own function that builds the network, if the model was trained with one. A model's file holds no code, "
        "so you must name the function again",
    )  # fmt: skip


class EvalConfig(ModelSettings, CourseSettings):
    episodes: int = option(
        100, whole(1, 10**6), TEST,
        "episodes to play. With --suite or --grid, this is for each task. For --suite stumps or a CSV file, the "
        "default is divided among the tasks",
    )  # fmt: skip
    seed: int = option(0, whole(0, MAX_SEED), TEST, "the seed of the first episode. Later episodes count up from it")
    workers: int | None = option(
        None, whole(1, 512), TEST,
        "processes that play the episodes, or threads with --grid (default: one for each usable core)",
    )  # fmt: skip
    suite: str | None = option(
        None, Text(), TEST,
        f"score the model on each task of a published suite ({', '.join(SUITES)}), or of your own CSV file of up to "
        f"{MOST_TASKS:,} tasks",
    )  # fmt: skip
    breakdown: bool = option(
        False, Switch(), TEST,
        "also show where the model fails: list its falls, test it on each kind of obstacle, and find the largest of "
        "each kind that it passes",
    )  # fmt: skip
    breakdown_levels: tuple[float, ...] = option(
        (0.5, 1.0, 1.25), Several(DIAL, 1, 30), TEST,
        "the difficulties at which --breakdown tests each kind of obstacle, where 1 is Hardcore's size",
        needs=BREAKDOWN,
    )  # fmt: skip
    breakdown_episodes: int = option(
        10, whole(1, 10**6), TEST,
        "episodes that --breakdown plays for each kind of obstacle at each difficulty",
        needs=BREAKDOWN,
    )  # fmt: skip
    trace: str | None = option(
        None, Text(), TEST,
        f"write every step of every episode to this CSV file, and measure the gait; for up to {MOST_TRACED:,} "
        "episodes",
    )  # fmt: skip
    grid: tuple[str, ...] | None = option(
        None, Several(Text(), 1, 2), GRID,
        "play the model over a grid of one or two parameters. Give NAME=FIRST:LAST:COUNT for each, such as "
        f"scale_legs=0.6:1.5:10 difficulty=0:1:5. The limits are {MOST_GRID_VALUES} values for each parameter, and "
        f"{MOST_OVER_TASKS:,} episodes in all",
    )  # fmt: skip
    out: str | None = option(
        None, Text(), GRID,
        "the name of the two files that --grid writes, NAME.csv and the heat map NAME.png (default: grid). If the "
        "name is taken, a number is added to it. To choose the heat map's format, give NAME.png, NAME.svg or "
        "NAME.pdf. A file that you name with its ending is replaced if it exists",
    )  # fmt: skip

    def check(self) -> None:
        super().check()
        self.check_episodes(0, max(self.episodes, self.breakdown_episodes) if self.breakdown else self.episodes)
        for rivals in (("suite", "grid", "breakdown"), ("suite", "grid", "trace")):
            chosen = [name for name in rivals if getattr(self, name)]
            if len(chosen) > 1:
                raise InputError(f"give either {chosen[0]} or {chosen[1]}, not both")
        if self.trace is not None and not self.trace.lower().endswith(".csv"):
            raise InputError(f"--trace {self.trace}: the name must end in .csv")
        if self.trace is not None and self.episodes > MOST_TRACED:
            raise InputError(f"trace takes up to {MOST_TRACED} episodes, not {self.episodes:,}")
        if self.out is not None and self.grid is None:
            raise InputError("--out names the files that a grid writes: give --grid too")

    def check_episodes(self, tasks: int, seeds: int) -> None:
        """Raise InputError if these numbers of tasks and seeds are more than `eval` can play."""
        if self.seed + seeds - 1 > MAX_SEED:
            raise InputError(
                f"seed plus episodes must not pass {MAX_SEED + 1:,}, because higher seeds are kept for training"
            )
        if (episodes := tasks * self.episodes) > MOST_OVER_TASKS:
            raise InputError(
                f"a suite or a grid takes up to {MOST_OVER_TASKS:,} episodes in all, not {episodes:,}: "
                "give fewer tasks or --episodes"
            )
