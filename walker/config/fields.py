"""The base of all settings: the kinds of value that one can hold, and how a refusal is worded."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field

from walker.errors import InputError
from walker.support.spelling import suggestion as suggestion

FILES = "files"  # the title of a group of options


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


def whole(low: float, high: float) -> Number:
    return Number(low, high, whole=True)


def option(default: Any, kind: Kind, group: str, help: str) -> Any:
    """Return a field of `Settings`. `kind` reads its values, and `--help-all` lists it under the title `group`."""
    field = Field(default, description=help, title=group)
    field.metadata.append(kind)
    return field


class Settings(BaseModel):
    """Frozen settings, whose fields are also the options of the command line, of TOML and of the API."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, protected_namespaces=())
    ALIASES: ClassVar[dict[str, str]] = {}  # from a second name to the option's own

    @classmethod
    def aliases(cls) -> dict[str, str]:
        """Return the ALIASES of this class and of all its bases."""
        return {alias: name for base in cls.__mro__ for alias, name in vars(base).get("ALIASES", {}).items()}

    @classmethod
    def kind_of(cls, name: str) -> Kind:
        return next(item for item in cls.model_fields[name].metadata if isinstance(item, Kind))

    @classmethod
    def read_value(cls, name: str, value: Any, prefix: str = "") -> Any:
        """Return one option's value, read by its kind.

        `prefix` says where the value came from, in a refusal: two dashes, or a file's name.
        """
        field = name if name in cls.model_fields else cls.aliases().get(name)
        if field is None:
            dashes = prefix if prefix == "--" else ""
            raise InputError(f"{prefix}{name} is not an option{suggestion(name, cls.model_fields, dashes)}")
        kind = cls.kind_of(field)
        try:
            return kind.read(value)
        except InputError as error:
            raise InputError(f"{prefix}{name}: {error}") from None
        except (ValueError, TypeError, OverflowError):
            shown = " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
            hint = " (write decimals with a point)" if isinstance(kind, Number) and "," in shown else ""
            if not shown.isprintable():
                hint = " (it holds an invisible character, such as a no-break space)"
            raise InputError(f"{prefix}{name} must be {kind.describe()}, not {shown[:80]!r}{hint}") from None

    @classmethod
    def read_values(cls, values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
        """Return the values, each read by itself and under its own name. None stands for one that was not given."""
        given = {name: value for name, value in values.items() if value is not None}
        aliases = cls.aliases()
        for alias in aliases.keys() & given.keys():
            if aliases[alias] in given:
                raise InputError(f"{prefix}{alias} is another name for {aliases[alias]}: give only one of them")
        return {aliases.get(name, name): cls.read_value(name, value, prefix) for name, value in given.items()}

    @classmethod
    def tuned_defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the defaults that depend on the given settings."""
        return {}

    @classmethod
    def build(cls, values: Mapping[str, Any]) -> Self:
        """Return checked settings: these values, over the tuned defaults, over the plain ones."""
        given = cls.read_values(values)
        settings = cls(**cls.tuned_defaults(given) | given)
        settings.check()
        return settings

    def check(self) -> None:
        """Raise InputError for settings that cannot go together."""

    def plain(self) -> dict[str, Any]:
        """Return the settings in types that TOML, JSON and a model's file can hold. A `UserCode` stays one."""
        texts = {name: value for name, value in self if isinstance(value, str)}
        return self.model_dump(mode="json", exclude_none=True) | texts


class LogRoot(Settings):
    log_dir: str = option("logs", Text(), FILES, "where runs keep their logs")


class Roots(LogRoot):
    """Where runs are kept. Every command's settings take these from here."""

    model_dir: str = option("models", Text(), FILES, "where runs keep their models")


def roots_in(given: Mapping[str, Any]) -> dict[str, str]:
    """Return log_dir and model_dir, as they were given or by default."""
    return {name: given.get(name, field.default) for name, field in Roots.model_fields.items()}
