"""A training's report."""

from collections.abc import Mapping, Sequence

import numpy as np

from walker.physics.body import STOCK_LEGS
from walker.physics.rules import ENDINGS
from walker.reporting.bodies import body_figures, legs_of, segment_table
from walker.reporting.chart import BLUE, GREY, ORANGE, Axis, Chart
from walker.reporting.curves import CLOCKS
from walker.reporting.formats import shown
from walker.reporting.level_section import level_section
from walker.reporting.motion import Networks, gait_section, opening, record
from walker.reporting.page import Figure, Section, Story, charted
from walker.reporting.records import Row, column, rows_of
from walker.reporting.scores import (
    ENDING_COLOURS,
    Record,
    final_test,
    fitness_chart,
    fitness_is_return,
    score_facts,
    score_sentence,
)
from walker.runs.folder import RunFolder

DETAILS = {
    "episode_length": ("Episode length", "steps"),
    "forward_speed": ("Forward speed", "metres a second"),
    "entropy": ("The policy's entropy", "nats"),
    "explained_variance": ("What the critic explains", "share of the variance"),
    "steps_per_second": ("Training speed", "steps a second"),
}


def _curves(metrics: Sequence[Row], clock: str, settings: Record) -> list[Figure | None]:
    """Fitness shares the returns' chart only if it is a return."""
    x, returns = column(metrics, clock), Chart(f"Return against {clock}", CLOCKS[clock], Axis("return")).solved()
    returns.line(x, column(metrics, "episode_return"), "training episodes, with action noise", BLUE)
    if fitness_is_return(settings):
        return [charted(returns.line(x, column(metrics, "fitness"), "fitness, with no noise", ORANGE))]
    fitness = fitness_chart(f"Fitness against {clock}", CLOCKS[clock], settings)
    return [charted(returns), charted(fitness.line(x, column(metrics, "fitness"), "", ORANGE))]


def _several(metrics: Sequence[Row], title: str, unit: str, names: Mapping[str, str]) -> Figure | None:
    chart = Chart(title, CLOCKS["steps"], Axis(unit))
    for name, label in names.items():
        colour = ENDING_COLOURS.get(name, GREY) if name in ENDINGS.values() else None
        chart.line(column(metrics, "steps"), column(metrics, name), label, colour)
    return charted(chart)


def learning_section(metrics: Sequence[Row], settings: Record, title: str = "Learning") -> Section:
    endings = {name: name.replace("_", " ") for name in ENDINGS.values()}
    levels = {name: name.removesuffix("_level") for row in metrics[:1] for name in row if str(name).endswith("_level")}
    figures = [
        *(figure for clock in CLOCKS for figure in _curves(metrics, clock, settings)),
        _several(metrics, "How training episodes ended", "share of episodes", endings),
        _several(metrics, "The curriculum", "level", levels),
        *(_several(metrics, title, unit, {name: ""}) for name, (title, unit) in DETAILS.items()),
    ]
    return Section(title, figures=figures)


def _latest(metrics: Sequence[Row], name: str) -> float | None:
    values = column(metrics, name)
    return next(iter(values[np.isfinite(values)][::-1].tolist()), None)


def _conclusion(result: Record, settings: Record, latest: Record) -> str:
    if result:
        return score_sentence("The walker", result, settings)
    if latest["fitness"] is None:
        return "No fitness has been measured yet."
    return f"There is no score yet: after {shown(latest['steps'])} steps, the fitness is {shown(latest['fitness'])}."


def training_story(run: RunFolder, networks: Networks) -> Story:
    result, settings, metrics = run.result() or {}, run.settings(), rows_of(run, "metrics.csv")
    latest = {name: _latest(metrics, name) for name in ("fitness", "steps", "seconds")}
    facts = score_facts(result) | {name: result[name] for name in latest if name in result}
    facts |= {f"latest {name}": value for name, value in latest.items() if name not in result and value is not None}
    legs, walk = legs_of(settings), record("The walker", run, "best.pt", networks)
    bodies = {"This walker": legs} | ({"Stock": STOCK_LEGS} if legs != STOCK_LEGS else {})
    drawn = body_figures((title, scales, "") for title, scales in bodies.items())
    sections = [
        opening(facts, [walk]),
        learning_section(metrics, settings),
        level_section(run, metrics),
        final_test(result),
        gait_section("The gait", walk),
        Section("The body", figures=drawn, tables=[segment_table(bodies)]),
    ]
    return Story(_conclusion(result, settings, latest), sections)
