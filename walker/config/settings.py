"""The base class of all settings. `build` decides them once, and `saved` and `restore` then keep them unchanged."""

from collections.abc import Collection, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, PrivateAttr

from walker.config.fields import Kind, Number, Option, Role, Text, option
from walker.config.origins import (
    CHOSEN,
    DEFAULT,
    GIVEN,
    LOADED,
    ORIGINS,
    SECTIONS,
    Decision,
    origins_table,
    split_saved,
)
from walker.errors import InputError
from walker.support.spelling import suggestion
from walker.support.toml import read_toml

FILES = "files"  # the title of a group of options


def field_of(name: str) -> str:
    """Return the name of the field that holds an option.

    Only the option `terrain` differs from its field, because a property already has that name.
    """
    return "terrain_points" if name == "terrain" else name


class Settings(BaseModel):
    """Frozen settings, whose fields are also the options of the command line, of TOML and of the API."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, protected_namespaces=())
    _origins: dict[str, str] = PrivateAttr(default_factory=dict)
    _preset: dict[str, dict[str, Any]] = PrivateAttr(default_factory=dict)

    @classmethod
    def option_of(cls, name: str) -> Option:
        return next(item for item in cls.model_fields[name].metadata if isinstance(item, Option))

    @classmethod
    def kind_of(cls, name: str) -> Kind:
        return cls.option_of(name).kind

    @classmethod
    def names_of(cls, *roles: Role) -> set[str]:
        """Return the options that have one of these roles."""
        return {name for name in cls.model_fields if cls.option_of(name).role in roles}

    @classmethod
    def renewable(cls) -> set[str]:
        """Return the options that a resume may change."""
        return cls.names_of(Role.BUDGET, Role.TEST, Role.PLACE)

    @classmethod
    def read_value(cls, name: str, value: Any, prefix: str = "") -> Any:
        """Return one option's value, read by its kind.

        `prefix` says where the value came from, in a refusal: two dashes, or a file's name.
        """
        if field_of(name) not in cls.model_fields:
            dashes = prefix if prefix == "--" else ""
            raise InputError(f"{prefix}{name} is not an option{suggestion(name, cls.model_fields, dashes)}")
        kind = cls.kind_of(field_of(name))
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
        """Read each value by its option's kind, and return them by field name. A value of None was not given."""
        given = {name: value for name, value in values.items() if value is not None}
        if given.keys() >= {"terrain", "terrain_points"}:
            raise InputError(
                f"{prefix}terrain_points is the saved form of a terrain file, so terrain cannot be given too: "
                "give only one of them"
            )
        return {field_of(name): cls.read_value(name, value, prefix) for name, value in given.items()}

    # Deciding

    @classmethod
    def undecided(cls) -> Decision:
        return Decision({name: field.default for name, field in cls.model_fields.items()})

    @classmethod
    def decide(cls, decided: Decision) -> None:
        """Offer the defaults that depend on other settings."""

    @classmethod
    def build(cls, given: Mapping[str, Any], loaded: Mapping[str, Any] | None = None) -> Self:
        """Return checked settings: those that are given, then those of a `loaded` model, and then the defaults."""
        decided = cls.undecided()
        decided.offer(GIVEN, cls.read_values(given))
        decided.offer(LOADED, cls.read_values(loaded or {}))
        cls.decide(decided)
        settings = cls.of(decided)
        settings.check()
        return settings

    @classmethod
    def of(cls, decided: Decision) -> Self:
        settings = cls(**decided)
        settings._origins = decided.origins
        settings._preset = decided.preset
        return settings

    def check(self) -> None:
        """Raise InputError for settings that cannot go together."""

    def origin(self, name: str) -> str:
        return self._origins.get(name, DEFAULT)

    def unread(self) -> dict[str, str]:
        """Return the options that have no effect with these settings, each with words for what it needs."""
        needs = {name: self.option_of(name).needs for name in type(self).model_fields}
        return {name: need.words for name, need in needs.items() if need and not need.holds(self)}

    def refuse_unread(self) -> None:
        """Raise InputError if an option was changed from its default, but requires another that is missing."""
        for name, field in type(self).model_fields.items():
            needs = self.option_of(name).needs
            if needs and needs.is_refused and not needs.holds(self) and getattr(self, name) != field.default:
                raise InputError(f"{name} needs {needs.words}")

    def unread_notes(self, given: Collection[str]) -> list[str]:
        """Return a warning for each of the `given` options that nothing will read."""
        unread = {name: words for name, words in self.unread().items() if name in given}
        return [f"Warning: {name} has no effect here, because it needs {words}." for name, words in unread.items()]

    # Saving and resuming

    def plain(self) -> dict[str, Any]:
        """Return the settings in types that TOML, JSON and a model's file can hold. A `UserCode` stays one."""
        texts = {name: value for name, value in self if isinstance(value, str)}
        return self.model_dump(mode="json", exclude_none=True) | texts

    def unsaved(self) -> set[str]:
        """Return the settings that config.toml leaves out.

        The run's name is left out so that the same file can start another run.
        """
        return {"name"}

    def saved(self) -> dict[str, Any]:
        """Return the content of config.toml.

        log_dir and model_dir come last in each table, so a file that lacks them is known to be cut short.
        """
        unsaved = self.unsaved()
        values = {name: value for name, value in self.plain().items() if name not in unsaved}
        values |= {root: values.pop(root) for root in ("log_dir", "model_dir")}
        origins = origins_table(values, {name: self.origin(name) for name in values})
        return values | ({SECTIONS: self._preset} if self._preset else {}) | {ORIGINS: origins}

    @classmethod
    def restore(cls, saved: Mapping[str, Any], prefix: str = "") -> Self:
        """Rebuild the settings from what `saved` returned, without computing any default again.

        `prefix` names the file in error messages.
        """
        values, origins = split_saved(saved)
        decided = cls.undecided()
        for name, value in cls.read_values(values, prefix).items():
            decided.offer(origins.get(name, GIVEN), {name: value})
        decided.preset = saved.get(SECTIONS, {})
        cls.restore_unsaved(decided)
        return cls.of(decided)

    @classmethod
    def restore_unsaved(cls, decided: Decision) -> None:
        """Offer the settings that `unsaved` left out, or raise InputError if they do not follow from the rest."""
        for name in cls.model_fields.keys() - decided.keys():
            if cls.option_of(name).is_tuned:
                raise InputError(f"config.toml has no {name}")

    def as_saved(self, name: str, value: Any) -> Any:
        """Return what a value that is given again would have been saved as."""
        return value

    def renewed(self, values: Mapping[str, Any], origin: str = GIVEN) -> Self:
        """Return a copy of the settings with these values replaced."""
        settings = self.model_copy(update=values)
        settings._origins = self._origins | dict.fromkeys(values, origin)
        return settings


class LogRoot(Settings):
    log_dir: str = option("logs", Text(), FILES, "the folder in which each run keeps its logs", Role.PLACE)


class Roots(LogRoot):
    """Where runs are kept. Every command's settings take these from here."""

    model_dir: str = option("models", Text(), FILES, "the folder in which each run keeps its models", Role.PLACE)


def roots_in(given: Mapping[str, Any]) -> dict[str, str]:
    """Return log_dir and model_dir, as they were given or by default."""
    return {name: given.get(name, field.default) for name, field in Roots.model_fields.items()}


def with_config_file(settings: type[Settings], options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options from the file that `config` names, overridden by the other options that were given.

    From a run's own config.toml, only the values that its user chose are taken. The defaults are decided again, so that
    they suit the new options.
    """
    given = dict(options)
    path = given.pop("config", None)
    values, origins = split_saved({} if path is None else read_toml(path))
    chosen = {name: value for name, value in values.items() if origins[name] in CHOSEN}
    return settings.read_values(chosen, f"{path}: ") | settings.read_values(given)
