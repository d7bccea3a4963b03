"""Reads the presets: named sets of tuned defaults, in walker/presets. common.toml there explains the format."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parents[1] / "presets"
PRESETS = sorted(path.stem for path in FOLDER.glob("*.toml") if path.stem != "common")
OVERRIDING = {"loaded", "box2d", "gpu"}
# Sections by their origin, such as "preset grass [ppo]". A later one wins. Its key `when` lists its conditions.
Preset = dict[str, dict[str, Any]]


def _sections(name: str, table: Mapping[str, Any], when: tuple[str, ...] = ()) -> Iterator[tuple[str, dict[str, Any]]]:
    values = {key: value for key, value in table.items() if not isinstance(value, dict)}
    if values:
        yield f"preset {name}" + (f" [{'.'.join(when)}]" if when else ""), {"when": list(when), **values}
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _sections(name, value, (*when, key))


@cache
def read_preset(name: str) -> Preset:
    """Return a preset's sections, after those of the presets that it extends."""
    table = tomllib.loads((FOLDER / f"{name}.toml").read_text("utf-8"))
    inherited = read_preset(table.pop("extends")) if "extends" in table else {}
    sections = [*inherited.items(), *_sections(name, table)]
    return dict(sorted(sections, key=lambda section: not OVERRIDING.isdisjoint(section[1]["when"])))


def narrowed(preset: Preset, facts: Mapping[str, bool]) -> Preset:
    """Return the sections whose conditions agree with these `facts`.

    Each section keeps only the conditions that the facts do not settle.
    """
    return {
        origin: section | {"when": [condition for condition in section["when"] if condition not in facts]}
        for origin, section in preset.items()
        if all(facts.get(condition, True) for condition in section["when"])
    }
