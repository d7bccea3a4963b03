"""The tables of `eval`: a suite's, one of several models, and a grid over two parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

from walker.cli.summary import score_line
from walker.cli.terminal import Terminal
from walker.evaluation.wording import condition_words, mastery_words
from walker.tasks.sets import axes_in
from walker.tasks.suites import PASS_MARK

Result = Mapping[str, Any]
MOST_LISTED = 12  # more tasks than this are shown as a grid, if they make one
NOT_WALKING_NOTE = "A * marks a cell where it does not walk: it dives, falls at once or stands still."


def starred(row: Result, key: str) -> str:
    """Return a row's score or return, with a star if the model does not walk there."""
    return f"{row[key]:.1f}" + ("" if row["walks"] else "*")


def _interval(row: Result) -> str:
    return f"{row['score_low']:.1f} to {row['score_high']:.1f}"


def _changes(result: Result) -> str:
    """Return words for what was changed in every task of a result."""
    return condition_words({**result, "test_set": None})


def say_grid(
    terminal: Terminal, axes: Mapping[str, Sequence[float]], tasks: Sequence[Result], cells: Sequence[str]
) -> None:
    """Print a cell for each task, with the first of two parameters down the side and the second along the top."""
    (down, rows), (across, columns) = axes.items()
    at = {(task[down], task[across]): cell for task, cell in zip(tasks, cells, strict=True)}
    terminal.table(
        [f"{down} \\ {across}", *(f"{column:.4g}" for column in columns)],
        [[f"{row:.4g}", *(at[row, column] for column in columns)] for row in rows],
    )


def _suite_title(result: Result) -> str:
    each = result["episodes"] // len(result["suite"])
    return f"Suite {result['suite_name']}, {each} Box2D episode{'s' * (each > 1)} a course"


def say_suite(terminal: Terminal, result: Result) -> None:
    rows = result["suite_table"]
    tasks = [row["task"] for row in result["tasks"]]
    axes = axes_in(tasks)
    if len(axes) == 2 and len(tasks) > MOST_LISTED:
        terminal.say(f"{_suite_title(result)}{_changes(result)}:")
        say_grid(terminal, axes, tasks, [f"{row['score']:z.0f}" for row in rows[:-1]])
        terminal.say(score_line(result))
    else:
        if result["why_not"]:
            terminal.say(result["why_not"])
        terminal.say(f"{_suite_title(result)}{_changes(result)}:")
        terminal.table(
            ["course", "score", "95% interval", f"over {PASS_MARK}", "falls", *rows[0]["published"]],
            [
                [
                    row["course"], f"{row['score']:.1f}", _interval(row), f"{row[f'share_over_{PASS_MARK}']:.0%}",
                    f"{row['fall_rate']:.0%}", *row["published"].values(),
                ]
                for row in rows
            ],
        )  # fmt: skip
        terminal.say(mastery_words(result))
    if result["suite_source"]:
        terminal.say(result["suite_source"])


def say_conditions(terminal: Terminal, results: Sequence[Result]) -> None:
    """Say what each model's tasks had in common, and warn if that is not the same for all of them."""
    worlds: dict[str, list[str]] = {}
    for result in results:
        env = result["env"] or "the suite's courses"
        worlds.setdefault(env + _changes(result), []).append(result["label"])
    for world, labels in worlds.items():
        terminal.say(f"{' and '.join(labels)} played {world}.")
    if len(worlds) > 1:
        terminal.say("Each model brings its own course and physics, so these columns are not the same test.")


def say_models(terminal: Terminal, results: Sequence[Result]) -> None:
    """Print a column for each model: its score on each task, if there is a suite, and then its figures over all."""
    first = results[0]
    rows = []
    if "suite" in first:
        terminal.say(f"{_suite_title(first)}, on the same seeds:")
        by_task = zip(*(result["suite_table"][:-1] for result in results), strict=True)
        rows = [[cells[0]["course"], *(starred(cell, "score") for cell in cells)] for cells in by_task]
    else:
        terminal.say(f"{first['episodes']} Box2D episode{'s' * (first['episodes'] > 1)} each, on the same seeds:")
    rows.append(["mean" if rows else "score", *(starred(result, "score") for result in results)])
    rows.append(["95% interval", *map(_interval, results)])
    for title, key in (("mastered", "mastered"), ("falls", "fall_rate")):
        if any(key in result for result in results):
            rows.append([title, *(f"{result[key]:.0%}" if key in result else "" for result in results)])
    terminal.table(["", *(result["label"] for result in results)], rows)
    if any(cell.endswith("*") for row in rows for cell in row[1:]):
        terminal.say(NOT_WALKING_NOTE)
    say_conditions(terminal, results)
    if chosen := [result["label"] for result in results if result.get("chosen_on_these_tasks")]:
        terminal.say(
            f"For {', '.join(chosen)}, these tasks are not a held-out test, "
            "because training used them to choose the best weights."
        )
