"""Declares options. Each has a kind of value, says whether a resume may change it, and says when it has an effect."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from pydantic import Field

from walker.support.files import expanded
from walker.support.user_code import OBJECT, UserCode

TUNED: Any = ...  # marks an option whose default comes from a preset or a rule


class Kind:
    """Reads a value as a user wrote it, on the command line, in TOML or in Python."""

    def read(self, value: Any) -> Any:
        """Return the value in its proper type. Raise ValueError or TypeError if it is not of this kind."""
        raise TypeError

    def describe(self) -> str:
        """Return words for what it takes, for the help and for a refusal."""
        return "a table"

    def choices_in_brief(self) -> str:
        """Return the names that it takes, if it takes names, for the short help."""
        return ""


class Number(Kind):
    def __init__(self, low: float, high: float, whole: bool = False) -> None:
        self.low, self.high, self.whole = low, high, whole

    def read(self, value: Any) -> float:
        number = float(value)
        if isinstance(value, bool) or not self.low <= number <= self.high or (self.whole and number % 1):
            raise ValueError
        return int(number) if self.whole else number

    def describe(self) -> str:
        low, high = (f"{end:,.0f}" if self.whole and end < 1e10 else f"{end:g}" for end in (self.low, self.high))
        return f"a {'whole number' if self.whole else 'number'} from {low} to {high}"


class Choice(Kind):
    def __init__(self, *choices: str) -> None:
        self.choices = choices

    def read(self, value: Any) -> str:
        return self.choices[[choice.lower() for choice in self.choices].index(str(value).lower())]

    def describe(self) -> str:
        return f"one of {self.choices_in_brief()}"

    def choices_in_brief(self) -> str:
        return ", ".join(self.choices)


class Switch(Kind):
    def read(self, value: Any) -> bool:
        return Choice("true", "false").read(value) == "true"

    def describe(self) -> str:
        return "true or false"


class Text(Kind):
    def read(self, value: Any) -> str:
        text = os.fspath(value)
        if not isinstance(text, str) or not text.strip() or not text.isprintable():
            raise ValueError
        return text

    def describe(self) -> str:
        return "text on one line"


class Name(Text):
    MAX_BYTES = 200

    def read(self, value: Any) -> str:
        text = super().read(str(value) if type(value) in (int, float) else value)
        if set(text) & set("/\\") or text.startswith(".") or len(text.encode()) > self.MAX_BYTES:
            raise ValueError
        return text

    def describe(self) -> str:
        return f"a name of up to {self.MAX_BYTES} bytes, with no slash and no leading dot"


class Several(Kind):
    def __init__(self, item: Kind, fewest: int, most: int) -> None:
        self.item, self.fewest, self.most = item, fewest, most

    def read(self, value: Any) -> tuple[Any, ...]:
        values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        items = tuple(self.item.read(item) for item in values)
        if not self.fewest <= len(items) <= self.most:
            raise ValueError
        return items

    def describe(self) -> str:
        count = f"{self.fewest} to {self.most}" if self.fewest < self.most else self.most
        return f"{count} values, each {self.item.describe()}"


class Spec(Kind):
    """Reads an option that is a built-in name or names the user's own code. Reading it runs nothing."""

    def __init__(self, *built_in: str) -> None:
        self.built_in = built_in

    def read(self, value: Any) -> str:
        if isinstance(value, UserCode):
            return value
        if callable(value):
            return UserCode.of_object(value)
        text = Text().read(value).strip()
        if text.lower() in self.built_in:
            return text.lower()
        place, _, name = text.rpartition(":")
        if not place or not (name.isidentifier() or place == OBJECT):
            raise ValueError
        # The whole path, so that the run resumes from any folder.
        return UserCode(f"{os.path.abspath(expanded(place))}:{name}" if place.endswith(".py") else text)

    def describe(self) -> str:
        own = "file.py:name or package.module:name"
        return f"one of {', '.join(self.built_in)}, or your own as {own}" if self.built_in else own

    def choices_in_brief(self) -> str:
        return ", ".join(self.built_in)


def whole(low: float, high: float) -> Number:
    return Number(low, high, whole=True)


class Role(Enum):
    """The part that an option plays when a run is resumed. A resume may change any option that is not KEPT."""

    KEPT = auto()
    BUDGET = auto()  # how long the run goes on
    TEST = auto()  # how its result is tested
    PLACE = auto()  # where it runs and writes


class Needs(NamedTuple):
    """A condition on the other settings, without which an option has no effect.

    If the option is given anyway, the user gets a warning, or an error if `is_refused`.
    """

    holds: Callable[[Any], Any]
    words: str  # they follow "it needs"
    is_refused: bool = False


@dataclass(frozen=True)
class Option:
    kind: Kind
    role: Role
    needs: Needs | None
    is_tuned: bool


def option(default: Any, kind: Kind, group: str, help: str, role: Role = Role.KEPT, needs: Needs | None = None) -> Any:
    """Return a field of `Settings`. `kind` reads its values, and `--help-all` lists it under the title `group`."""
    field: Any = Field(None if default is TUNED else default, description=help, title=group)
    field.metadata.append(Option(kind, role, needs, default is TUNED))
    return field
