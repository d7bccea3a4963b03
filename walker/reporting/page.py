"""The parts of a page, and their rendering as HTML. All text passes through templates that escape it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2

from walker.envs.courses import SOLVED_EPISODES, SOLVED_SCORE
from walker.reporting.chart import STYLE, Chart
from walker.reporting.wording import shown
from walker.support.compile_cache import Compiled, cache_path

# From a term to the text that gives it away, and its meaning.
TERMS = {
    "return": (
        "return",
        "The sum of an episode's rewards: points for moving forward, less the motors' cost, less 100 for a fall.",
    ),
    "score": (
        "score",
        "The mean return on Gymnasium's Box2D, with no action noise, on seeds that neither training nor selection saw.",
    ),
    "±": ("±", "After a score, the standard deviation of its episodes: their spread, not the score's uncertainty."),
    "solved": (
        "solved",
        f"A score of at least {SOLVED_SCORE:g}, over at least {SOLVED_EPISODES} episodes. "
        f"A dashed line marks {SOLVED_SCORE:g} on the charts.",
    ),
    "fitness": (
        "fitness",
        "What training and the search select by. It is measured with no action noise on the training simulator, and is "
        "the mean return unless --fitness names another measure. The best of many is partly luck, so it is no score.",
    ),
    "stagnated": (
        "stagnated",
        "Training ended the episode, because the walker advanced less than stagnation_distance metres in "
        "stagnation_window steps. A score has no such rule.",
    ),
    "timed out": ("timed out", "The episode reached its limit of steps before the end of the course."),
    "95% interval, low and high": (
        "95%",
        "The range, from low to high, in which the true mean plausibly lies, by Student's t. "
        "Few seeds make it wide, and one seed gives none.",
    ),
    "baseline": (
        "he baseline",
        "The stock body, or a loaded model's own, trained with the usual settings and no evolution. It shows whether "
        "the search gained anything.",
    ),
    "candidate": (
        "bred in generation",
        "One set of genes, with the number that it has in candidates.csv. The best are tested again in later "
        "generations, on new terrains. They keep their numbers here, and their fitness is that of the latest test.",
    ),
    "Pareto front": ("Pareto", "The candidates that no other beats on both fitness and cost."),
    "tied, worse": (
        'data-label="verdict"',
        "A scale is worse if its mean is below the highest by more than the noise between seeds, and otherwise tied.",
    ),
    "undertrained": (
        "undertrained",
        "At least half of its trainings had not learnt to walk, or were still learning fast when they ended.",
    ),
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("walker.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def terms_in(text: str) -> dict[str, str]:
    return {term: meaning for term, (sign, meaning) in TERMS.items() if sign in text}


class Figure(NamedTuple):
    """`kind` names the template that draws `content`: chart, body, ground or motion."""

    title: str
    kind: str
    content: Any
    caption: str = ""


class Link(NamedTuple):
    """A cell that leads to another page, if that exists by the time this one is written."""

    text: str
    path: Path


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""

    def without_empty_columns(self) -> "Table":
        kept = [at for at in range(len(self.header)) if any(row[at] not in (None, "", {}) for row in self.rows)]
        return Table([self.header[at] for at in kept], [[row[at] for at in kept] for row in self.rows], self.title)


@dataclass
class Section:
    """A figure with nothing to draw is None. A section left with nothing to show is dropped."""

    title: str
    text: str = ""
    facts: Mapping[str, object] = field(default_factory=dict)
    figures: Sequence[Figure | None] = ()
    tables: Sequence[Table] = ()
    settings: Mapping[str, object] = field(default_factory=dict)
    remarks: Sequence[str] = ()  # shown even by themselves, unlike `text`, which explains the rest
    folded: bool = False

    def __bool__(self) -> bool:
        has_rows = any(table.rows for table in self.tables)
        return bool(any(self.remarks) or self.facts or self.settings or any(self.figures) or has_rows)


class Story(NamedTuple):
    """What a page says: first in a sentence or two, and then at length."""

    conclusion: str
    sections: Sequence[Section]


def charted(chart: Chart, caption: str = "") -> Figure | None:
    spec = chart.spec()
    return Figure(chart.title, "chart", spec, caption) if spec else None


@cache
def _chart_library() -> str:
    """Bundling it takes seconds, so it is kept on disk."""
    path = cache_path("vega-{}.js", [], version("vl-convert-python"))
    return Compiled(path, "walker.reporting.converter:bundle").read().decode()


def _address(link: Link, folder: Path) -> str | None:
    if not link.path.is_file():
        return None
    try:
        return quote(os.fsencode(Path(os.path.relpath(link.path.resolve(), folder.resolve())).as_posix()))
    except ValueError:  # on another drive
        return link.path.resolve().as_uri()


def render(title: str, subtitle: str, story: Story, folder: Path) -> str:
    """For a page that is to lie in `folder`."""
    sections = [*filter(None, story.sections)]
    body = _TEMPLATES.get_template("sections.html").render(
        conclusion=story.conclusion, sections=sections, shown=shown, address=lambda link: _address(link, folder)
    )
    has_charts = any(figure and figure.kind == "chart" for section in sections for figure in section.figures)
    return _TEMPLATES.get_template("report.html").render(
        title=title,
        subtitle=subtitle,
        body=body,
        terms=terms_in(body),
        style=STYLE,
        library=_chart_library() if has_charts else "",
    )
