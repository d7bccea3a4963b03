"""Settings files."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from walker.config.fields import Settings
from walker.errors import InputError
from walker.support.files import expanded


def tidy_keys(table: Mapping[str, Any], source: str) -> dict[str, Any]:
    """`scale-legs` and `Scale_Legs` both mean `scale_legs`."""
    tidy: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        if name in tidy:
            raise InputError(f"{source}{name} is given twice")
        tidy[name] = value
    return tidy


def read_toml(path: str | Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(expanded(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    return tidy_keys(table, f"{path}: ")


def with_config_file(settings: type[Settings], options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, over those in the file that their `config` names."""
    given = dict(options)
    path = given.pop("config", None)
    from_file = {} if path is None else settings.read_values(read_toml(path), f"{path}: ")
    return from_file | settings.read_values(given)
