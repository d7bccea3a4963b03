"""The sections of a training's report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from walker.physics.body import STOCK_LEGS
from walker.physics.rules import ENDINGS
from walker.reporting.bodies import body_figures, legs_of, segment_table
from walker.reporting.charts import Chart, score_spread
from walker.reporting.gait import gait_section
from walker.reporting.page import Figure, Section, Table, score_text
from walker.reporting.records import Row, column, rows_of
from walker.runs.folder import RunFolder

CLOCKS = {"steps": "environment steps", "seconds": "seconds of training"}
DETAILS = {
    "episode_length": ("Episode length", "steps"),
    "forward_speed": ("Forward speed", "metres a second"),
    "entropy": ("The policy's entropy", "nats"),
    "explained_variance": ("What the critic explains", "share of the variance"),
    "steps_per_second": ("Training speed", "steps a second"),
}


def score_facts(result: Mapping[str, Any]) -> dict[str, object]:
    if result.get("score") is None:
        return {"score": "not tested"} if result else {}
    return {
        "score": score_text(result),
        "Box2D episodes": result["episodes"],
        "solved": "yes" if result["solved"] else "no",
    }


def _curve(metrics: Sequence[Row], clock: str) -> Figure | None:
    x, chart = column(metrics, clock), Chart(f"Return against {clock}", CLOCKS[clock], "return")
    chart.line(x, column(metrics, "episode_return"), "training episodes, with action noise")
    return chart.line(x, column(metrics, "fitness"), "fitness: the tester's episodes, with no noise").figure()


def _several(metrics: Sequence[Row], title: str, unit: str, names: Mapping[str, str]) -> Figure | None:
    chart = Chart(title, CLOCKS["steps"], unit)
    for name, label in names.items():
        chart.line(column(metrics, "steps"), column(metrics, name), label)
    return chart.figure()


def _test(result: Mapping[str, Any]) -> Section:
    scores, endings = np.array(result.get("episode_scores", [])), np.array(result.get("episode_endings", []))
    rows = []
    for ending, count in Counter(endings.tolist()).most_common():
        returns = scores[endings == ending]
        rows.append((ending.replace("_", " "), count, returns.mean(), returns.min(), returns.max()))
    return Section(
        "The final test",
        "The score is the mean of these episodes: Gymnasium's Box2D and rules, on seeds that training never saw.",
        figures=[score_spread({"": scores.tolist()})],
        table=Table(("ending", "episodes", "mean return", "lowest", "highest"), rows),
    )


def training_sections(run: RunFolder) -> list[Section]:
    result, metrics, legs = run.result() or {}, rows_of(run, "metrics.csv"), legs_of(run.settings())
    facts = score_facts(result)
    for name in ("fitness", "steps", "seconds"):
        so_far = [value for value in column(metrics, name).tolist() if np.isfinite(value)]
        if name in result or so_far:
            facts[name if name in result else f"latest {name}"] = result[name] if name in result else so_far[-1]
    endings = {name: name.replace("_", " ") for name in ENDINGS.values()}
    levels = {name: name.removesuffix("_level") for row in metrics[:1] for name in row if str(name).endswith("_level")}
    curves = [
        *(_curve(metrics, clock) for clock in CLOCKS),
        _several(metrics, "How training episodes ended", "share of episodes", endings),
        _several(metrics, "The curriculum", "level", levels),
        *(_several(metrics, title, unit, {name: ""}) for name, (title, unit) in DETAILS.items()),
    ]
    bodies = [("This walker", legs, ""), *([("Stock", STOCK_LEGS, "")] if legs != STOCK_LEGS else [])]
    return [
        Section("Summary", facts=facts, remark="" if metrics else "Nothing has been measured yet."),
        Section("Learning", figures=curves),
        _test(result),
        gait_section("The gait", run.best_model),
        Section("The body", figures=body_figures(bodies), table=segment_table(legs)),
    ]
