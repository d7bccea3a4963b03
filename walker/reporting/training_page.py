"""The page of a training."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import fields

import numpy as np

from walker.envs.box2d_ground import TERRAIN_STEP, draw_ground
from walker.evaluation.suites import PASS_MARK
from walker.physics.body import STOCK_LEGS
from walker.physics.levels import LEVEL_HIGH, LEVEL_LOW, Level
from walker.physics.rules import ENDINGS
from walker.reporting.chart import BLUE, COLOURS, ENDING_COLOURS, EPISODE, GREY, ORANGE, Axis, Chart, fitness_chart
from walker.reporting.drawings import (
    PART_COLOURS,
    Networks,
    body_figures,
    gait_section,
    legs_of,
    opening,
    record,
    segment_table,
    standing,
    svg_points,
)
from walker.reporting.group_charts import CLOCKS
from walker.reporting.page import Figure, Section, Story, Table, charted
from walker.reporting.records import Row, column, number, rows_of
from walker.reporting.wording import (
    Record,
    counted,
    fitness_is_return,
    physics_text,
    score_facts,
    score_sentence,
    shown,
)
from walker.runs.folder import RunFolder

SIZES = {"roughness": "roughness", "pit": "pit opening", "stump": "stump height", "stair": "stair height"}
PICTURES, FIRST_CELL, LAST_CELL = 6, 14, 90
MARGIN = 0.5  # m
OURS = "this model, with its 95% interval"
DETAILS = {
    "episode_length": ("Episode length", "steps"),
    "forward_speed": ("Forward speed", "metres a second"),
    "entropy": ("The policy's entropy", "nats"),
    "explained_variance": ("What the critic explains", "share of the variance"),
    "steps_per_second": ("Training speed", "steps a second"),
}


def _level(row: Row) -> list[float]:
    """Empty if the row holds none: a user's own curriculum may log anything."""
    numbers = [number(row.get(field.name)) for field in fields(Level)]
    return numbers if np.all(np.clip(numbers, LEVEL_LOW, LEVEL_HIGH) == numbers) else []


def _picture(row: Row) -> Figure:
    level, cells = _level(row), np.arange(FIRST_CELL, LAST_CELL + 1)
    ground = draw_ground(Level(*level), seed=0)
    grass, firsts = (
        np.column_stack([cells * TERRAIN_STEP, ground.height[0, cells]]),
        cells[ground.box[0, cells] == cells],
    )
    sides = np.array([ground[f"box_{side}"][0, firsts] for side in ("left", "right", "bottom", "top")]).T
    boxes = [np.array([(left, low), (right, low), (right, top), (left, top)]) for left, right, low, top in sides]
    walker = [part + grass[3] for part in standing(STOCK_LEGS)]
    heights = np.concatenate([grass, *boxes, *walker])[:, 1]
    (left, _), (right, _), low, top = grass[0], grass[-1], heights.min() - MARGIN, heights.max() + MARGIN
    content = {
        "view": svg_points(np.array([(left, top), (right - left, low - top)])),
        "earth": svg_points(np.vstack([grass, (right, low), (left, low)])),
        "boxes": list(map(svg_points, boxes)),
        "parts": list(zip(map(svg_points, walker), PART_COLOURS, strict=True)),
    }
    caption = f"--level {' '.join(f'{value:.2f}'.rstrip('0').rstrip('.') for value in level)}"
    if np.isfinite(covered := number(row.get("covered"))):
        caption += f"\nIn training, the walker covered {covered:z.0%} of it."
    return Figure(f"At {shown(number(row['steps']))} steps", "ground", content, caption)


def level_section(run: RunFolder, metrics: Sequence[Row]) -> Section:
    """At each check, the first row of levels.csv is the level most worth playing."""
    firsts = {row["steps"]: row for row in rows_of(run, "levels.csv")[::-1] if "steps" in row}
    checks = sorted((row for row in firsts.values() if _level(row)), key=lambda row: number(row["steps"]))
    kept = np.linspace(0, len(checks) - 1, min(len(checks), PICTURES)).round().astype(int)
    pictured = {tuple(_level(checks[at])): checks[at] for at in kept}  # a level that stays ahead is drawn once
    chart = Chart("The levels in the pool", CLOCKS["steps"], Axis("mean size, as in --level"))
    for name, label in SIZES.items():
        chart.line(column(metrics, "steps"), column(metrics, f"mean_{name}"), label)
    return Section(
        "The ground",
        "Each picture is the start of the level that the curriculum then found most worth playing, with a stock walker "
        "for scale. To watch the model on one, give its --level to play.",
        figures=[charted(chart), *map(_picture, sorted(pictured.values(), key=lambda row: number(row["steps"])))],
    )


def with_suite(story: Story, result: Record) -> Story:
    """`result` is that of `eval --suite`. Its section follows the walker in motion."""
    rows, name = result["suite_table"], result["suite_name"]
    methods, places = list(rows[0]["published"]), range(len(rows))
    chart = Chart(f"Scores on the {name} suite", Axis("score"), Axis("", names=[row["course"] for row in rows])).solved(
        "x"
    )
    for method, colour in zip(methods, COLOURS[1:], strict=False):
        chart.dots([row["published"][method] for row in rows], places, f"{method} (published)", colour)
    ends = [
        (None, None) if row["margin"] is None else (row["score"] - row["margin"], row["score"] + row["margin"])
        for row in rows
    ]
    tips = [f"{row['course']}: {row['score']:.1f}" for row in rows]
    chart.spans("rule", [(low, at, high, at) for at, (low, high) in enumerate(ends)], OURS, BLUE, tips)
    chart.rings([row["score"] for row in rows], places, OURS, BLUE, tips)
    shares = [[f"{row[name]:.0%}" for name in (f"share_over_{PASS_MARK}", "fall_rate")] for row in rows]
    lines = [
        (row["course"], row["score"], *ends[at], *shares[at], *row["published"].values()) for at, row in enumerate(rows)
    ]
    table = Table(("course", "score", "low", "high", f"over {PASS_MARK}", "falls", *methods), lines)
    section = Section(f"The {name} suite", result["suite_source"], figures=[charted(chart)], tables=[table])
    each = counted(result["episodes"] // len(result["suite"]), "episode")
    physics = physics_text(result.get("physics", {}))
    found = f"On the {name} suite, best.pt has a mean score of {result['score']:.1f}{physics}"
    return Story(
        f"{story.conclusion} {found}, over {each} of each course.", [*story.sections[:1], section, *story.sections[1:]]
    )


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


def final_test(result: Record) -> Section:
    scores, endings = np.array(result.get("episode_scores", [])), np.array(result.get("episode_endings", []))
    chart, rows = Chart("The test episodes", EPISODE, Axis("return on Box2D")).solved(), []
    for ending, count in Counter(endings.tolist()).most_common():
        returns, label = scores[endings == ending], ending.replace("_", " ")
        chart.dots(np.flatnonzero(endings == ending), returns, label, ENDING_COLOURS.get(ending))
        rows.append((label, count, returns.mean(), returns.min(), returns.max()))
    return Section(
        "The final test",
        "The score is the mean of these episodes. To watch one, give its seed to play --seed.",
        figures=[charted(chart)],
        tables=[Table(("ending", "episodes", "mean return", "lowest", "highest"), rows)],
    )
