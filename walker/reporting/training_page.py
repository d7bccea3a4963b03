"""The page of a training, whose sections on learning and on levels also serve a shared policy's."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple, fields, replace
from typing import Any

import numpy as np

from walker.envs.courses import LEVEL_ENV
from walker.envs.parameters import Part, names_of
from walker.evaluation.frontier import FRONTIER_NOTE, model_frontier
from walker.physics.body import STOCK_LEGS
from walker.physics.levels import LEVEL_HIGH, LEVEL_LOW, Level
from walker.reporting.chart import BLUE, GREY, ORANGE, RED, Axis, Chart, fitness_chart
from walker.reporting.commands import Command, model_command, playground_command, task_options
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
from walker.reporting.records import Row, column, evenly_spaced, number, result_of, rows_of, steps_so_far
from walker.reporting.task_sections import task_sections
from walker.reporting.wording import (
    LOADED_MODEL,
    Record,
    failed_to_walk,
    fitness_is_return,
    level_text,
    score_facts,
    score_sentence,
    sentences,
    shown,
    task_settings,
    tooltip,
    why_not,
    winner_settings,
)
from walker.runs.folder import RunFolder
from walker.tasks.sets import in_playing_order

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
SCHEDULES = {
    "effort_weight": "What the motors cost the learner",
    "fall_penalty": "What a fall costs the learner",
    "std_floor": "The least action noise",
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
        return [charted(returns.checks(x, column(metrics, "fitness"), "fitness, with no noise", ORANGE))]
    fitness = fitness_chart(f"Fitness against {clock}", CLOCKS[clock], settings)
    return [charted(returns), charted(fitness.checks(x, column(metrics, "fitness"), "", ORANGE))]


def _columns_chart(metrics: Sequence[Row], title: str, unit: str, labels: Mapping[str, str]) -> Figure | None:
    """Chart some columns against steps. `labels` goes from each column's name to its entry in the legend."""
    chart = Chart(title, CLOCKS["steps"], Axis(unit))
    for name, label in labels.items():
        draw = chart.checks if name.startswith("frontier_") else chart.line
        draw(column(metrics, "steps"), column(metrics, name), label, ENDING_COLOURS.get(name))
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


def schedules_section(metrics: Sequence[Row]) -> Section:
    """Chart the settings that change as a training goes."""
    figures = [_columns_chart(metrics, title, UNITS[name], {name: ""}) for name, title in SCHEDULES.items()]
    text = "The values in force as it trained. They shape only what the learner sees, and no return or score."
    return Section("Schedules", text, figures=figures, folded=True)


def _level_in(row: Row) -> Level | None:
    """Return the level in a row of levels.csv, if it holds one: a user's own curriculum may log anything."""
    numbers = [number(row.get(field.name)) for field in fields(Level)]
    return Level(*numbers) if np.all(np.clip(numbers, LEVEL_LOW, LEVEL_HIGH) == numbers) else None


def _level_picture(run: RunFolder, level: Level, row: Row) -> Figure:
    numbers = astuple(level)
    lines = [f"{level_text(numbers).capitalize()}."]
    covered = number(row.get("covered"))
    if np.isfinite(covered):
        lines.append(f"In training, the walker covered {covered:z.0%} of it.")
    command = model_command("play", run, run.best_model, "--level", *(f"{each:.4g}" for each in numbers))
    if command:
        lines.append("To watch best.pt on it:")
    return level_figure(f"At {shown(number(row['steps']))} steps", level, "\n".join(lines))._replace(command=command)


def level_section(run: RunFolder, metrics: Sequence[Row]) -> Section:
    """Show how the ground grew under a curriculum of levels."""
    firsts: dict[float, tuple[Level, Row]] = {}  # at each check, the first row is the level most worth playing
    for row in rows_of(run, "levels.csv"):
        level = _level_in(row)
        if level and "steps" in row:
            firsts.setdefault(number(row["steps"]), (level, row))
    checks = evenly_spaced([firsts[steps] for steps in sorted(firsts)], MOST_LEVEL_PICTURES)
    latest = dict(checks)  # a level that stays ahead is drawn once
    pictures = [_level_picture(run, level, row) for level, row in checks if latest[level] is row]
    is_on_levels = task_settings(run.settings()).env == LEVEL_ENV  # elsewhere, mean_roughness is that of a dial
    sizes = {f"mean_{name}": label for name, label in OBSTACLES.items() if is_on_levels}
    text = (
        "Each picture is the start of the level that the curriculum then found most worth playing, with a stock walker "
        "for scale."
    )
    return Section(
        "The ground",
        text if pictures else "",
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


def _tasks_by_seed(run: RunFolder, result: Record) -> list[dict[str, Any]]:
    """Return the task of each episode of the final test. On a single course, each is empty."""
    tasks = in_playing_order(task_settings(run.settings()).test_tasks if result.get("test_set") else [{}])
    return [tasks[seed % len(tasks)] for seed in range(len(result.get("episode_scores", [])))]


def worst_episode_command(run: RunFolder, result: Record) -> dict[str, Command | None]:
    """Return the command that plays the final test's lowest episode, under its purpose."""
    if not result.get("episode_scores"):
        return {}
    seed = int(np.argmin(result["episode_scores"]))
    course = task_settings(winner_settings(run.settings(), result))
    task = task_options(course, _tasks_by_seed(run, result)[seed])
    return {"To watch the lowest episode": model_command("play", run, run.best_model, *task, "--seed", str(seed))}


def _final_test(run: RunFolder, result: Record) -> Section:
    scores = np.array(result.get("episode_scores", []))
    endings = np.array(result.get("episode_endings", []))
    chart = Chart("The test episodes", EPISODE, Axis(TEST_RETURN)).solved()
    tasks = _tasks_by_seed(run, result)
    rows = []
    for ending, count in Counter(endings.tolist()).most_common():
        seeds = np.flatnonzero(endings == ending)
        label = ending.replace("_", " ")
        tips = [f"seed {seed}\n{tooltip(tasks[seed] | {'return': scores[seed], 'ending': label})}" for seed in seeds]
        chart.dots(seeds, scores[seeds], label, ENDING_COLOURS.get(ending), tips)
        rows.append((label, count, scores[seeds].mean(), scores[seeds].min(), scores[seeds].max()))
    return Section(
        "The final test",
        "The score is the mean of these episodes.",
        figures=[charted(chart)],
        tables=[Table(("ending", "episodes", "mean return", "lowest", "highest"), rows)],
        commands=worst_episode_command(run, result),
    )


def _fitness_remark(result: Record, metrics: Sequence[Row]) -> str:
    """Say which test the result's fitness is from, since the curve shows another."""
    if result.get("fitness") is None:
        return ""
    same = [row for row in metrics if math.isclose(number(row.get("fitness")), result["fitness"], rel_tol=1e-8)]
    if same:
        return f"The fitness of best.pt is that of its check after {shown(number(same[-1]['steps']))} steps."
    return (
        "The fitness of best.pt is from the test that chose it, on fresh terrains. It need not lie on the curve below, "
        "whose checks all play one other set of terrains."
    )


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


def _about_the_body(settings: Record) -> str:
    """Say so if the run trained or was tested with other legs than the ones that are drawn."""
    course = task_settings(settings)
    changing = {*course.varied, *(name for task in course.test_tasks for name in task)}
    if changing.isdisjoint(names_of(Part.LEGS)):
        return ""
    return "The legs differ from task to task. These are the ones that are saved with the model."


def training_story(run: RunFolder, networks: Networks) -> Story:
    """Return what a training's page says, whether or not the training has finished."""
    result = result_of(run)
    settings = run.settings()
    metrics = rows_of(run, "metrics.csv")
    facts = score_facts(result, settings)
    labels = {"fitness": "fitness of best.pt", "steps": "steps", "seconds": "seconds"}
    facts |= {label: result[name] for name, label in labels.items() if name in result}
    if not result:
        facts["steps so far"] = steps_so_far(run)
    if metrics and not result:
        facts["seconds so far"] = number(metrics[-1].get("seconds"))
    walk = record("The loaded model" if result.get("best_is_loaded_model") else "The walker", run, "best.pt", networks)
    bodies: dict[str, Sequence[float]] = {"This walker": legs_of(settings)}
    if legs_of(settings) != STOCK_LEGS:
        bodies["Stock"] = STOCK_LEGS
    drawn = body_figures((title, legs, "") for title, legs in bodies.items())
    opening = opening_section(facts, [walk], _fitness_remark(result, metrics))
    sections = [
        replace(opening, commands=playground_command(run, run.best_model)),
        own_ground_section(walk),
        *task_sections([run]),
        frontier_section(result, metrics, walk),
        learning_section(metrics, settings),
        level_section(run, metrics),
        _final_test(run, result),
        gait_section(run, walk),
        Section("The body", _about_the_body(settings), figures=drawn, tables=[segment_table(bodies)]),
        schedules_section(metrics),
    ]
    return Story(_conclusion(result, settings, metrics), sections)
