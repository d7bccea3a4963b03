"""Derives a command's options and help from its settings."""

import argparse
import re
import shlex
import sys
from collections.abc import Collection, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, NoReturn

from walker.config.fields import Settings, Several, Switch, suggestion
from walker.config.toml import with_config_file
from walker.errors import InputError

PROGRAM = f"python {shlex.quote(sys.argv[0])}" if Path(sys.argv[0]).name == "main.py" else "walker"
COMMANDS = {
    "train": "train one walker, test it and save it (the default command)",
    "evolve": "search over legs and settings; each evaluation is a training",
    "sweep": "train each leg scale on several seeds, and compare them",
    "batch": "work through a plan of train and evolve runs",
    "compare": "train several configs or runs afresh on the same seeds, and say which differ",
    "eval": "score a model on Box2D",
    "play": "watch a model in a window, or film it",
    "logs": "read a run's logs, or list the runs",
    "report": "write an HTML report of a run, or compare several",
    "plot": "draw learning curves over seeds, for a paper",
    "export": "write a model as ONNX",
}
# argparse takes -1e-3 and -inf for options.
NEGATIVE_NUMBER = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)


def _spelt_with_underscores(argument: str) -> str:
    name, equals, value = argument.partition("=")
    return f"--{name[2:].replace('-', '_')}{equals}{value}" if name.startswith("--") else argument


class HelpAsked(Exception):
    """Ends a command early. Its text is the help to print."""


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, usage: str = "", epilog: str | None = None) -> None:
        super().__init__(
            prog=f"{PROGRAM} {command}",
            usage=" ".join(filter(None, ["%(prog)s", usage, "[options]"])),
            description=COMMANDS[command],
            epilog=epilog,
            allow_abbrev=False,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        self._negative_number_matcher = NEGATIVE_NUMBER
        self._settings: type[Settings] = Settings

    def add_settings(self, settings: type[Settings], leave_out: Collection[str] = ()) -> None:
        """An option for each field, and `--config`. The values stay text until their kinds read them."""
        self._settings = settings
        self.add_argument("--config", metavar="FILE.toml", help="any of the options below; the command line wins")
        groups: dict[str | None, Any] = {}
        tuned = settings.tuned_defaults({})
        for name, field in settings.model_fields.items():
            if name in leave_out:
                continue
            kind, default = settings.kind_of(name), tuned.get(name, field.default)
            shape: dict[str, Any] = {"nargs": "+"} if isinstance(kind, Several) else {}
            if isinstance(kind, Switch):
                shape = {"nargs": "?", "const": "true"}
            shown = " ".join(map(str, default)) if isinstance(default, tuple) else default
            about = kind.describe() + (
                "" if default is None else f"; {'tuned' if name in tuned else 'default'} {shown}"
            )
            if field.title not in groups:
                groups[field.title] = self.add_argument_group(field.title)
            text = f"{field.description} [{about}]".replace("%", "%%")
            aliases = [f"--{alias}" for alias, meant in settings.ALIASES.items() if meant == name]
            groups[field.title].add_argument(f"--{name}", *aliases, metavar="X", help=text, **shape)

    def read(self, arguments: Sequence[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
        """The command's own arguments, and the settings that the user gave, each read by its kind."""
        tidy = [_spelt_with_underscores(argument) for argument in arguments]
        for name in (argument.partition("=")[0] for argument in tidy if argument.startswith("--")):
            if name != "--" and name not in self._option_string_actions:
                raise InputError(f"{name} is not an option{suggestion(name, self._option_string_actions)}")
        parsed = self.parse_args(self._with_switches_closed(self._with_names_attached(tidy)))
        values = {name: value for name, value in vars(parsed).items() if name in self._settings.model_fields}
        given = self._settings.read_values(values, "--") | {"config": getattr(parsed, "config", None)}
        return parsed, with_config_file(self._settings, given)

    def _with_names_attached(self, arguments: list[str]) -> list[str]:
        """Or in `--resume -x` the run's name would be taken for an option."""
        attached: list[str] = []
        for argument in arguments:
            action = self._option_string_actions.get(attached[-1]) if attached else None
            if action and action.nargs is None and re.match("-[^-]", argument) and argument != "-h":
                attached[-1] += f"={argument}"
            else:
                attached.append(argument)
        return attached

    def _with_switches_closed(self, arguments: list[str]) -> list[str]:
        """Or in `eval --breakdown MODEL` the switch would take MODEL for its value."""
        if not self._get_positional_actions():
            return arguments
        switches = {
            f"--{name}" for name in self._settings.model_fields if isinstance(self._settings.kind_of(name), Switch)
        }
        return [
            f"{argument}=true" if argument in switches and following.lower() not in ("true", "false") else argument
            for argument, following in zip_longest(arguments, arguments[1:], fillvalue="")
        ]

    def print_help(self, file: object = None) -> NoReturn:
        raise HelpAsked(self.format_help().rstrip())

    def error(self, message: str) -> NoReturn:
        raise InputError(message)
