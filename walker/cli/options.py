"""Derives a command's options and help from its settings."""

import argparse
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from typing import Any, NoReturn

from walker.cli.help import COMMANDS as COMMANDS
from walker.config.fields import Several, Switch
from walker.config.origins import DEFAULT, GIVEN, LOADED, Decision
from walker.config.settings import Settings, field_of, with_config_file
from walker.config.training import TrainConfig
from walker.errors import InputError
from walker.support.program import command as command_line
from walker.support.spelling import suggestion

HELP, HELP_ALL = ("-h", "--help"), "--help_all"
WHERE_DEFAULTS_ARE = """\
A default marked "preset NAME" is in walker/presets/NAME.toml, with its reason. One marked "computed" comes from a rule
in walker/config/defaults.py, or for an evolution in search_defaults.py."""
# Without this pattern, argparse would mistake -1e-3 and -inf for options.
NEGATIVE_NUMBER = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)


def _spelt_with_underscores(argument: str) -> str:
    name, equals, value = argument.partition("=")
    return f"--{name[2:].replace('-', '_')}{equals}{value}" if name.startswith("--") else argument


class HelpAsked(Exception):
    """Ends a command early. Its text is the help to print."""


def _default_of(name: str, decided: Decision) -> str:
    """Return the help's words for an option's default and its origin, or "" if there is no default to show."""
    default = decided[name]
    origin = decided.origins.get(name, DEFAULT)
    if default is None or origin == GIVEN:
        return ""
    shown = " ".join(map(str, default)) if isinstance(default, tuple) else default
    return f"default {shown}" + ("" if origin == DEFAULT else f", {origin.replace(' [', ' (').replace(']', ')')}")


class Parser(argparse.ArgumentParser):
    """A command's arguments: its own, added as in argparse, and an option for each of its settings."""

    def __init__(self, command: str, usage: str = "", epilog: str | None = None) -> None:
        super().__init__(
            prog=command_line(command),
            usage=" ".join(filter(None, ["%(prog)s", usage, "[options]"])),
            description=COMMANDS[command].about,
            epilog=epilog,
            allow_abbrev=False,
            add_help=False,
            formatter_class=partial(argparse.RawDescriptionHelpFormatter, max_help_position=28),
        )
        self._command = COMMANDS[command]
        self._negative_number_matcher = NEGATIVE_NUMBER
        self._settings: type[Settings] = Settings
        self._options: dict[str, argparse.Action] = {}  # by name
        self._groups: dict[str | None, Any] = {}  # by title
        self.add_argument(*HELP, action="store_true", help="show the usual options, and examples")
        self.add_argument(
            "--help-all",
            action="store_true",
            help="show every option, with its range and its default",
        )

    def add_settings(self, settings: type[Settings], leave_out: Collection[str] = ()) -> None:
        """Add an option for each field, and `--config`. The values stay text until their kinds read them."""
        self._settings = settings
        self.add_argument("--config", metavar="FILE.toml", help="read options from a file; the command line wins")
        for name, field in settings.model_fields.items():
            if name in leave_out:
                continue
            kind = settings.kind_of(name)
            shape: dict[str, Any] = {"nargs": "+"} if isinstance(kind, Several) else {}
            if isinstance(kind, Switch):
                shape = {"nargs": "?", "const": "true"}
            if field.title not in self._groups:
                self._groups[field.title] = self.add_argument_group(field.title)
            flag, metavar = ("terrain", "FILE.csv") if name == field_of("terrain") else (name, "X")
            self._options[flag] = self._groups[field.title].add_argument(f"--{flag}", metavar=metavar, **shape)

    def read(self, arguments: Sequence[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
        """Return the command's own arguments, and the settings that the user gave, each read by its kind."""
        tidy = [_spelt_with_underscores(argument) for argument in arguments]
        options = tidy[: tidy.index("--")] if "--" in tidy else tidy
        if {*HELP, HELP_ALL} & set(options):
            rest = [argument for argument in tidy if argument not in (*HELP, HELP_ALL)]
            raise HelpAsked(self._help(rest, everything=HELP_ALL in options))
        return self._parse(tidy)

    def _parse(self, tidy: list[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
        typed = [argument.partition("=")[0] for argument in tidy if argument.startswith("--")]
        for name in typed:
            if name in self._command.instead:
                raise InputError(f"{name} is an option of training: {self._command.instead[name]}")
            if name != "--" and name not in self._option_string_actions:
                raise InputError(f"{name} is not an option{suggestion(name, self._option_string_actions)}")
        parsed = self.parse_args(self._with_switches_closed(self._with_names_attached(tidy)))
        values = {name: getattr(parsed, name) for name in self._options}
        given = self._settings.read_values(values, "--") | {"config": getattr(parsed, "config", None)}
        return parsed, with_config_file(self._settings, given)

    def _help(self, arguments: list[str], everything: bool) -> str:
        """Return the help text. It shows the defaults that a command with these arguments would have."""
        given: dict[str, Any] = {}
        for action in self._get_positional_actions():
            action.required = False
        with suppress(InputError):  # whoever asks for help may well have mistyped
            given = self._parse(arguments)[1]
        decided = self._settings.undecided()
        decided.offer(GIVEN, given)
        with suppress(InputError):
            decided.offer(LOADED, self._from_loaded_model(given))
        with suppress(InputError):
            self._settings.decide(decided)
        for flag, action in self._options.items():
            name = field_of(flag)
            kind = self._settings.kind_of(name)
            facts = [kind.describe() if everything else kind.choices_in_brief(), _default_of(name, decided)]
            about = "; ".join(filter(None, facts))
            action.help = f"{self._settings.model_fields[name].description}{about and f' [{about}]'}".replace("%", "%%")
        if not everything:
            self._keep_usual_options()
        has_presets = everything and "preset" in self._settings.model_fields
        origins = WHERE_DEFAULTS_ARE if has_presets else ""
        examples = "".join(f"\n  {command_line(example)}" for example in self._command.examples)
        self.epilog = "\n\n".join(filter(None, [self.epilog, origins, f"examples:{examples}"]))
        return self.format_help().rstrip()

    def _from_loaded_model(self, given: dict[str, Any]) -> dict[str, Any]:
        """Return the settings that a training would take from the model that it loads."""
        if self._settings is not TrainConfig or "load" not in given:
            return {}
        from walker.training.loading import loaded_training_options  # only now, because torch is slow to import

        return TrainConfig.read_values(loaded_training_options(given))

    def _keep_usual_options(self) -> None:
        """Replace the groups of settings with one group, which lists only the command's usual options."""
        for group in self._groups.values():
            self._action_groups.remove(group)
        usual = self.add_argument_group("usual options")
        for name in self._command.usual.split():
            if action := self._option_string_actions.get(f"--{name}"):
                usual._group_actions.append(action)

    def _with_names_attached(self, arguments: list[str]) -> list[str]:
        """Rewrite `--resume -x` as `--resume=-x`, so that argparse does not take the name for an option."""
        attached: list[str] = []
        for argument in arguments:
            action = self._option_string_actions.get(attached[-1]) if attached else None
            if action and action.nargs is None and re.match("-[^-]", argument):
                attached[-1] += f"={argument}"
            else:
                attached.append(argument)
        return attached

    def _with_switches_closed(self, arguments: list[str]) -> list[str]:
        """Rewrite `--breakdown MODEL` as `--breakdown=true MODEL`, so that MODEL is not read as the value."""
        if not self._get_positional_actions():
            return arguments
        switches = {
            f"--{name}" for name in self._settings.model_fields if isinstance(self._settings.kind_of(name), Switch)
        }
        return [
            f"{argument}=true" if argument in switches and following.lower() not in ("true", "false") else argument
            for argument, following in zip_longest(arguments, arguments[1:], fillvalue="")
        ]

    def error(self, message: str) -> NoReturn:
        raise InputError(message)
