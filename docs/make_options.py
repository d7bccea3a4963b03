"""Writes docs/options.md from the fields that also give `--help-all`. Run it with `make docs`."""

import argparse
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import Mock, patch

from walker.cli.help import COMMANDS
from walker.cli.main import RUNNERS
from walker.cli.options import HelpAsked, Parser
from walker.config.origins import COMPUTED, DEFAULT, Decision
from walker.config.presets import PRESETS, read_preset
from walker.config.settings import field_of
from walker.envs.parameters import LEVEL_ROUGHNESS, PARAMETERS, Part

PAGE = Path(__file__).with_name("options.md")
COMPUTED_WORD = "*computed*"
INTRODUCTION = """\
# Options

<!-- `make docs` writes this page with docs/make_options.py. To change it, edit that script or the options' help. -->

This page lists every option of every command, and then [the parameters of a task](#the-parameters-of-a-task).

{commands}

You can give an option in three ways. On the command line, it is `--scale_legs 1.2` or `--scale-legs 1.2`. In a TOML
file for `--config`, it is `scale_legs = 1.2`. In [Python](api.md), it is the keyword `scale_legs=1.2`. The arguments
in each command's first table, such as `--resume` and `--json`, cannot be in a TOML file.

On the command line, an option that takes true or false means true if you give it no value.

The defaults below are those that hold if you give no other option, which means A3C on grass.

- A default marked *preset* is tuned, and may change with the ground, the algorithm or the kind of search.
- A *computed* default follows from your other options, or from your machine.
- An empty cell means that the option is off or unset, unless its meaning names a default.
- In `eval` and `play`, the body, physics and ground are by default those of the model. In `compare`, each config or run
  that you compare keeps its own settings.

To see the exact defaults of your own command, add `--help-all` to it. That prints them, and trains nothing:

```sh
python main.py --algo ppo --env BipedalWalkerHardcore-v3 --help-all
```"""
ABOUT_PARAMETERS = """\
## The parameters of a task

These are the names that you can use in `--vary`, in a grid, and in a [file of tasks](robustness.md#a-file-of-tasks).
"Stock" means as in Gymnasium's own BipedalWalker. A cell is 0.47 m of ground."""
PART_TITLES = {
    Part.LEGS: "Legs",
    Part.PHYSICS: "Physics",
    Part.DISTURBANCES: "Disturbances",
    Part.DIALS: "Grass and Hardcore",
    Part.LEVEL: "Levels",
    Part.TRACK: "Stump Tracks",
}


class Row(NamedTuple):
    option: str
    meaning: str
    values: str = ""
    default: str = ""


def parser_of(command: str) -> Parser:
    """Return the parser that a command makes. The command is stopped just before it reads its arguments."""
    with patch.object(Parser, "read", autospec=True, side_effect=HelpAsked) as read, suppress(HelpAsked):
        RUNNERS[command]([], Mock())
    return read.call_args.args[0]


def shown(value: Any) -> str:
    if isinstance(value, tuple):
        return " ".join(map(shown, value))
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:,}" if isinstance(value, int) else f"{value:g}" if isinstance(value, float) else str(value)


def default_of(name: str, decided: Decision, is_tuned: bool) -> str:
    """Return words for a default. A computed value is left out, because it may depend on the machine."""
    origin = decided.origins.get(name, DEFAULT)
    if decided[name] is None:
        return COMPUTED_WORD if is_tuned else ""
    if origin == COMPUTED:
        return COMPUTED_WORD
    is_in_a_preset = any(name in section for preset in PRESETS for section in read_preset(preset).values())
    return shown(decided[name]) + (" (*preset*)" if is_in_a_preset or origin != DEFAULT else "")


def row_of(action: argparse.Action, parser: Parser, decided: Decision) -> Row:
    if action.dest not in parser._options:  # an argument of the command itself, such as MODEL or --json
        words = [*action.option_strings[-1:], action.metavar]
        return Row(f"`{' '.join(filter(None, words))}`", action.help)
    name, settings = field_of(action.dest), parser._settings
    meaning = settings.model_fields[name].description
    default = default_of(name, decided, settings.option_of(name).is_tuned)
    return Row(f"`--{action.dest}`", meaning, settings.kind_of(name).describe(), default)


def groups_of(command: str) -> dict[str, list[Row]]:
    """Return a command's rows, by the title of their group in `--help-all`."""
    parser = parser_of(command)
    decided = parser._settings.undecided()
    decided.offer(COMPUTED, {"workers": 1})  # so that no other default follows this machine's cores
    parser._settings.decide(decided)
    return {
        group.title: [
            row_of(action, parser, decided) for action in group._group_actions if not action.dest.startswith("help")
        ]
        for group in parser._action_groups
    }


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(re.sub(r"([|<])", r"\\\1", cell) for cell in row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def sentence(words: str) -> str:
    return words[0].upper() + words[1:]


def is_as_in_train(row: Row, of_train: Sequence[Row]) -> bool:
    """Return whether `train` has the same option. A command that runs many trainings may leave its default to them."""
    return any(row[:3] == other[:3] and row.default in (other.default, COMPUTED_WORD) for other in of_train)


def shared_with_train(rows: Sequence[Row], of_train: Sequence[Row]) -> str:
    """Return a sentence on the options that are the same as those of `train`, in the shorter of two forms."""
    same = [row.option for row in rows if is_as_in_train(row, of_train)]
    own = {row.option for row in rows}
    missing = [row.option for row in of_train if row.option not in own]
    if len(missing) < len(same):
        exceptions = f", except {', '.join(missing)}" if missing else ""
        return f"It also takes the other options of [`train`](#train){exceptions}."
    return f"It also takes these options of [`train`](#train): {', '.join(same)}."


def command_sections() -> list[str]:
    """Return the paragraphs for all commands. An option that is the same as in `train` is described only there."""
    training = groups_of("train")
    of_train = [row for rows in training.values() for row in rows]
    paragraphs = []
    for command, about in COMMANDS.items():
        paragraphs += [f"## {command}", f"{sentence(about.about)}."]
        groups = groups_of(command)
        every_row = [row for rows in groups.values() for row in rows]
        if command != "train":
            groups = {
                title: [row for row in rows if not is_as_in_train(row, of_train)] for title, rows in groups.items()
            }
            paragraphs[-1] += f" {shared_with_train(every_row, of_train)}"
        # The titles of argparse's own two groups say nothing, so those rows come first, under no title.
        positional, general, *titled = groups.items()
        if untitled := positional[1] + general[1]:
            paragraphs.append(table(Row._fields[:2], (row[:2] for row in untitled)))
        for title, rows in titled:
            if rows:
                paragraphs += [f"### {sentence(title)}", table(Row._fields, rows)]
    return paragraphs


def parameter_sections() -> list[str]:
    paragraphs = [ABOUT_PARAMETERS]
    for part, title in PART_TITLES.items():
        rows = [
            (f"`{each.name}`", each.meaning, f"{each.low:g} to {each.high:g}", each.unit)
            for each in (LEVEL_ROUGHNESS, *PARAMETERS.values())
            if each.part is part
        ]
        paragraphs += [f"### {title}", table(("parameter", "meaning", "range", "unit"), rows)]
    return paragraphs


def page() -> str:
    commands = " · ".join(f"[`{command}`](#{command})" for command in COMMANDS)
    return "\n\n".join([INTRODUCTION.format(commands=commands), *command_sections(), *parameter_sections()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
