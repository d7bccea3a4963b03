"""Where each setting's value comes from, while a run's settings are decided and once they are saved."""

import json
import zlib
from collections.abc import Mapping
from typing import Any

# A preset's origin names its file and section, as in "preset grass [ppo]".
GIVEN, COMPUTED, DEFAULT, LOADED = "given", "computed", "default", "loaded model"
EARLIER = "earlier release"  # an earlier release saved the value, but not whether the user gave it
CHOSEN = (GIVEN, EARLIER)
ORIGINS, SECTIONS = "origins", "preset_sections"  # tables of config.toml that hold no option
LONGEST_RECORD = 60  # characters; a longer value is recorded by its checksum


class Decision(dict[str, Any]):
    """Settings that are still being decided.

    The first value that is offered for a setting is kept, so the user's values are offered first. A setting that has no
    value yet is called open, and reading it gives its fixed default.
    """

    def __init__(self, defaults: Mapping[str, Any]) -> None:
        super().__init__()
        self._defaults = defaults
        self.origins: dict[str, str] = {}
        self.preset: dict[str, dict[str, Any]] = {}  # the sections that later trainings take their defaults from

    def __missing__(self, name: str) -> Any:
        return self._defaults[name]

    def offer(self, origin: str, values: Mapping[str, Any]) -> None:
        """Set each of these values that is a setting and is still open, and record its `origin`."""
        for name, value in values.items():
            if name in self._defaults and name not in self:
                self[name] = value
                self.origins[name] = origin


def _record(value: Any) -> str:
    text = json.dumps(value, default=str).replace('"', "")
    return f": {text}" if len(text) <= LONGEST_RECORD else f": checksum {zlib.crc32(text.encode())}"


def origins_table(values: Mapping[str, Any], origins: Mapping[str, str]) -> dict[str, str]:
    """Return the [origins] table of config.toml. It repeats each default's value, so that an edit can be seen."""
    return {name: origins[name] + ("" if origins[name] in CHOSEN else _record(values[name])) for name in values}


def split_saved(saved: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the values in a settings file, and their origins.

    A value that was added or edited by hand counts as given by the user.
    """
    values = {name: value for name, value in saved.items() if name not in (ORIGINS, SECTIONS)}
    table = saved[ORIGINS] if isinstance(saved.get(ORIGINS), dict) else {}
    origins = dict.fromkeys(values, GIVEN)
    for name in values.keys() & table.keys():
        origin, colon, record = str(table[name]).partition(": ")
        if origin == EARLIER or colon + record == _record(values[name]):
            origins[name] = origin
    return values, origins
