"""What a report is made of. All text reaches the page through templates that escape it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("walker.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class Figure(NamedTuple):
    """`template` draws `content` as SVG. `size` is small, half or wide. `legend` maps labels to colours."""

    title: str
    template: str
    content: Any
    size: str = "half"
    legend: Mapping[str, str] = {}
    caption: str = ""


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass
class Section:
    """A figure with nothing to draw is None. A section left with nothing to show is dropped."""

    title: str
    text: str = ""
    facts: Mapping[str, object] = field(default_factory=dict)
    figures: Sequence[Figure | None] = ()
    table: Table | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    remark: str = ""  # shown even by itself, unlike `text`, which explains the rest

    def __bool__(self) -> bool:
        return bool(self.remark or self.facts or self.settings or any(self.figures) or (self.table and self.table.rows))


def shown(value: object) -> str:
    """A value as a reader wants it."""
    if isinstance(value, list | tuple):
        return " ".join(map(shown, value))
    if isinstance(value, dict):
        return "; ".join(f"{name}\N{NO-BREAK SPACE}{shown(item)}" for name, item in value.items())
    if value is None or value == "" or (isinstance(value, float) and not math.isfinite(value)):
        return "–"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) and abs(value) >= 10_000 else str(value)


def score_text(result: Mapping[str, Any], key: str = "score") -> str | None:
    return None if result.get(key) is None else f"{result[key]:.1f} ± {result[f'{key}_std']:.1f}"


def render(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    template = _TEMPLATES.get_template("report.html")
    return template.render(title=title, subtitle=subtitle, sections=[*filter(None, sections)], shown=shown)
