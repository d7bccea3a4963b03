"""The page of a training, whose sections on learning and on levels also serve a shared policy's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple, fields

import numpy as np

from walker.envs.courses import LEVEL_ENV
from walker.evaluation.frontier import FRONTIER_NOTE, model_frontier
from walker.evaluation.suites import PASS_MARK
from walker.evaluation.wording import condition_words
from walker.physics.body import STOCK_LEGS
from walker.physics.levels import LEVEL_HIGH, LEVEL_LOW, Level
from walker.reporting.chart import BLUE, COLOURS, GREY, ORANGE, RED, Axis, Chart, fitness_chart
from walker.reporting.drawings import (
    Networks,
    Recording,
    body_figures,
    gait_section,
    legs_of,
    level_figure,
    opening_section,
    own_ground_section,
    record,
    segment_table,
)
from walker.reporting.group_charts import CLOCKS, UNITS
from walker.reporting.page import Figure, Section, Story, Table, charted
from walker.reporting.records import Row, column, evenly_spaced, number, rows_of
from walker.reporting.wording import (
    LOADED_MODEL,
    NOT_WALKING,
    Record,
    counted,
    failed_to_walk,
    fitness_is_return,
    level_text,
    score_facts,
    score_sentence,
    sentences,
    shown,
    why_not,
)
from walker.runs.folder import RunFolder

EPISODE = Axis("test episode, by its seed", "whole")
TEST_RETURN = "return on Box2D (points)"
ENDING_COLOURS = {"finished": BLUE, "fell": RED, "stagnated": GREY, "timed_out": ORANGE}
# Columns of metrics.csv that get a chart each, with its title.
DETAILS = {
    "episode_length": "Episode length",
    "forward_speed": "Forward speed",
    "entropy": "The policy's entropy",
    "explained_variance": "What the critic explains",
    "steps_per_second": "Training speed",
}
OBSTACLES = {"roughness": "roughness", "pit": "pit opening", "stump": "stump height", "stair": "stair height"}
OBSTACLE_UNIT = "cells of 0.47 m; roughness × Gymnasium's"
MOST_LEVEL_PICTURES = 6


def _return_charts(metrics: Sequence[Row], clock: str, settings: Record) -> list[Figure | None]:
    """Chart return and fitness against one clock. They share a chart only if the fitness is a return."""
    x = column(metrics, clock)
    returns = Chart(f"Return against {clock}", CLOCKS[clock], Axis("return (points)")).solved()
    returns.line(x, column(metrics, "episode_return"), "training episodes, with action noise", BLUE)
    if fitness_is_return(settings):
        return [charted(returns.line(x, column(metrics, "fitness"), "fitness, with no noise", ORANGE))]
    fitness = fitness_chart(f"Fitness against {clock}", CLOCKS[clock], settings)
    return [charted(returns), charted(fitness.line(x, column(metrics, "fitness"), "", ORANGE))]


def _columns_chart(metrics: Sequence[Row], title: str, unit: str, labels: Mapping[str, str]) -> Figure | None:
    """Chart some columns against steps. `labels` goes from each column's name to its entry in the legend."""
    chart = Chart(title, CLOCKS["steps"], Axis(unit))
    for name, label in labels.items():
        chart.line(column(metrics, "steps"), column(metrics, name), label, ENDING_COLOURS.get(name))
    return charted(chart)


def learning_section(
    metrics: Sequence[Row], settings: Record, title: str = "Learning", folded: bool = False
) -> Section:
    """Chart the rows of a metrics.csv."""
    endings = {name: name.replace("_", " ") for name in ENDING_COLOURS}
    levels = {name: name.removesuffix("_level") for row in metrics[:1] for name in row if str(name).endswith("_level")}
    figures = [
        *(figure for clock in CLOCKS for figure in _return_charts(metrics, clock, settings)),
        _columns_chart(metrics, "How training episodes ended", "share of episodes", endings),
        _columns_chart(metrics, "The curriculum", "level (share of the full task)", levels),
        *(_columns_chart(metrics, heading, UNITS[name], {name: ""}) for name, heading in DETAILS.items()),
    ]
    return Section(title, figures=figures, folded=folded)


def _level_in(row: Row) -> Level | None:
    """Return the level in a row of levels.csv, if it holds one: a user's own curriculum may log anything."""
    numbers = [number(row.get(field.name)) for field in fields(Level)]
    return Level(*numbers) if np.all(np.clip(numbers, LEVEL_LOW, LEVEL_HIGH) == numbers) else None


def _level_picture(level: Level, row: Row) -> Figure:
    numbers = astuple(level)
    lines = [f"{level_text(numbers).capitalize()}.", f"--level {' '.join(f'{round(each, 2):g}' for each in numbers)}"]
    covered = number(row.get("covered"))
    if np.isfinite(covered):
        lines.append(f"In training, the walker covered {covered:z.0%} of it.")
    return level_figure(f"At {shown(number(row['steps']))} steps", level, "\n".join(lines))


def level_section(run: RunFolder, metrics: Sequence[Row]) -> Section:
    """Show how the ground grew under a curriculum of levels."""
    firsts: dict[float, tuple[Level, Row]] = {}  # at each check, the first row is the level most worth playing
    for row in rows_of(run, "levels.csv"):
        level = _level_in(row)
        if level and "steps" in row:
            firsts.setdefault(number(row["steps"]), (level, row))
    checks = evenly_spaced([firsts[steps] for steps in sorted(firsts)], MOST_LEVEL_PICTURES)
    latest = dict(checks)  # a level that stays ahead is drawn once
    pictures = [_level_picture(level, row) for level, row in checks if latest[level] is row]
    sizes = {f"mean_{name}": label for name, label in OBSTACLES.items()}
    return Section(
        "The ground",
        "Each picture is the start of the level that the curriculum then found most worth playing, with a stock walker "
        "for scale. To watch the model on one, give its --level to play.",
        figures=[_columns_chart(metrics, "The mean sizes in the pool of levels", OBSTACLE_UNIT, sizes), *pictures],
    )


def frontier_section(
    result: Record, metrics: Sequence[Row], walk: Recording | str, bodies: Sequence[Figure] = ()
) -> Section:
    """For a run on levels, give the largest obstacles that best.pt passes, and chart how they grew in training.

    `bodies` are an evolution's, from times along the way.
    """
    facts = {}
    if isinstance(walk, Recording) and walk.course.env == LEVEL_ENV and not failed_to_walk(result):
        frontier = model_frontier(walk.model, walk.course.walker_body)
        facts = {label: frontier[name] for name, label in OBSTACLES.items()}
    columns = {f"frontier_{name}": label for name, label in OBSTACLES.items()}
    return Section(
        "The largest obstacles that it passes",
        f"Measured on the fast simulator. {FRONTIER_NOTE}",
        facts,
        [_columns_chart(metrics, "The largest size passed", OBSTACLE_UNIT, columns), *bodies],
    )


def _final_test(result: Record) -> Section:
    scores = np.array(result.get("episode_scores", []))
    endings = np.array(result.get("episode_endings", []))
    chart = Chart("The test episodes", EPISODE, Axis(TEST_RETURN)).solved()
    rows = []
    for ending, count in Counter(endings.tolist()).most_common():
        seeds = np.flatnonzero(endings == ending)
        label = ending.replace("_", " ")
        chart.dots(seeds, scores[seeds], label, ENDING_COLOURS.get(ending))
        rows.append((label, count, scores[seeds].mean(), scores[seeds].min(), scores[seeds].max()))
    return Section(
        "The final test",
        "The score is the mean of these episodes. To watch one, give its seed to play --seed.",
        figures=[charted(chart)],
        tables=[Table(("ending", "episodes", "mean return", "lowest", "highest"), rows)],
    )


def _suite_section(result: Record) -> Section:
    rows, name = result["suite_table"], result["suite_name"]
    methods = list(rows[0]["published"])
    courses = Axis("", names=[row["course"] for row in rows])
    chart = Chart(f"Scores on the {name} suite", Axis("score (points)"), courses).solved("x")
    for method, colour in zip(methods, COLOURS[1:], strict=False):
        chart.dots([row["published"][method] for row in rows], range(len(rows)), f"{method} (published)", colour)
    intervals, lines = [], []
    for at, row in enumerate(rows):
        score, margin = row["score"], row["margin"]
        low, high = (None, None) if margin is None else (score - margin, score + margin)
        intervals.append((low, at, high, at))
        shares = [f"{row[share]:.0%}" for share in (f"share_over_{PASS_MARK}", "fall_rate")]
        note = NOT_WALKING if failed_to_walk(row) else None
        lines.append((row["course"], score, low, high, *shares, note, *row["published"].values()))
    label = "this model, with its 95% interval"
    tips = [f"{row['course']}: {row['score']:.1f}" for row in rows]
    chart.rules(intervals, label, BLUE, tips)
    chart.rings([row["score"] for row in rows], range(len(rows)), label, BLUE, tips)
    table = Table(("course", "score", "low", "high", f"over {PASS_MARK}", "falls", "note", *methods), lines)
    tables = [table.without_empty_columns()]
    return Section(f"The {name} suite", result["suite_source"], figures=[charted(chart)], tables=tables)


def with_suite(story: Story, result: Record) -> Story:
    """Add the result of `eval --suite` to any run's story, straight after the walker in motion."""
    episodes = counted(result["episodes"] // len(result["suite"]), "episode")
    found = (
        f"On the {result['suite_name']} suite, best.pt has a mean score of {result['score']:.1f}"
        f"{condition_words(result)}, over {episodes} of each course."
    )
    sections = [*story.sections[:1], _suite_section(result), *story.sections[1:]]
    return Story(sentences(story.conclusion, found), sections)


def _conclusion(result: Record, settings: Record, metrics: Sequence[Row]) -> str:
    if result:
        loaded = LOADED_MODEL if result.get("best_is_loaded_model") else ""
        subject = "The model" if failed_to_walk(result) else "The walker"
        return sentences(why_not(result), score_sentence(subject, result, settings), loaded)
    checks = [row for row in metrics if np.isfinite(number(row.get("fitness")))]
    if not checks:
        return "No fitness has been measured yet."
    steps, fitness = (shown(number(checks[-1].get(name))) for name in ("steps", "fitness"))
    return f"There is no score yet. At its latest check, after {steps} steps, the fitness was {fitness}."


def training_story(run: RunFolder, networks: Networks) -> Story:
    """Return what a training's page says, whether or not the training has finished."""
    result = run.result() or {}
    settings = run.settings()
    metrics = rows_of(run, "metrics.csv")
    facts = score_facts(result, settings)
    facts |= {name: result[name] for name in ("fitness", "steps", "seconds") if name in result}
    if metrics and not result:
        facts |= {f"{name} so far": number(metrics[-1].get(name)) for name in CLOCKS}
    walk = record("The loaded model" if result.get("best_is_loaded_model") else "The walker", run, "best.pt", networks)
    bodies: dict[str, Sequence[float]] = {"This walker": legs_of(settings)}
    if legs_of(settings) != STOCK_LEGS:
        bodies["Stock"] = STOCK_LEGS
    drawn = body_figures((title, legs, "") for title, legs in bodies.items())
    sections = [
        opening_section(facts, [walk]),
        own_ground_section(walk),
        frontier_section(result, metrics, walk),
        learning_section(metrics, settings),
        level_section(run, metrics),
        _final_test(result),
        gait_section(walk),
        Section("The body", figures=drawn, tables=[segment_table(bodies)]),
    ]
    return Story(_conclusion(result, settings, metrics), sections)
