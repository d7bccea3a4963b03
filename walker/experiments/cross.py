"""`compare BATCH --cross`: a comparison with a side for each of a batch's bodies in each of its worlds."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from walker.config.experiments import MOST_MEMBERS, Member
from walker.config.settings import roots_in
from walker.config.tasks import TaskSettings
from walker.config.training import TrainConfig
from walker.errors import InputError
from walker.evaluation.looks import look_sentences
from walker.evaluation.statistics import Row, can_be_ranked, compare_groups, rank_groups
from walker.experiments.members import finished_members, member_folder
from walker.experiments.sides import Sides, check_code_unedited, unused_label
from walker.experiments.summary import world_key, world_words
from walker.physics.body import STOCK_LEGS, Physics
from walker.runs.folder import RunFolder, open_run
from walker.support.digests import digest
from walker.support.observer import Observer

LEG_OPTIONS = ("scale_legs", "legs")
SEED_IN_NAME = re.compile(r"-seed\d+")
LABEL_BYTES = 90  # two labels and a seed make a folder's name
CELL_FIGURES = ("trainings", "mean", "low", "high", "walks", "scores", "not_walking")


def _members_in_order(batch: RunFolder, observer: Observer) -> list[Member]:
    """Return the batch's finished members, in the order of its plan."""
    planned = [row["name"] for row in (batch.last_result() or {}).get("runs", [])]
    finished = finished_members(batch)
    members = {
        each.name: each for each in finished if (member_folder(batch, each).result() or {})["fitness"] is not None
    }
    if not members:
        raise InputError(f"{batch.name} has no finished run to take a body and a world from")
    if not batch.is_finished or not members.keys() >= set(planned):
        observer.note(f"Warning: not every run of {batch.name} has finished, and those that have not are left out.")
    return [members[name] for name in planned or sorted(members) if name in members]


def _course_of(run: RunFolder) -> TaskSettings:
    """Return a run's tasks and course, and a training's legs. What an evolution searched is not saved there."""
    saved = run.settings()
    return TaskSettings.build({name: saved[name] for name in saved if name in TaskSettings.model_fields})


def _body_options(run: RunFolder, result: Row) -> dict[str, Any]:
    """Return a training's legs, or those of an evolution's winner with any physics that it searched."""
    legs = result["legs"] if run.kind == "evolve" else _course_of(run).leg_scales
    physics = {name: value for name, value in result.get("best_genes", {}).items() if name in Physics._fields}
    return {"legs": [float(scale) for scale in legs]} | physics


def _world_options(member: Member, run: RunFolder, result: Row) -> dict[str, Any]:
    """Return the options that train any body in a member's world: its course, its budget, and what its plan chose."""
    chosen = member.options.keys() & TrainConfig.model_fields.keys() - TaskSettings.model_fields.keys()
    options = {name: member.options[name] for name in chosen} | _course_of(run).model_dump(exclude_defaults=True)
    options["total_steps"] = result["lineage_steps"] if run.kind == "evolve" else run.settings()["total_steps"]
    return TrainConfig.read_values({name: value for name, value in options.items() if name not in LEG_OPTIONS})


def _label(name: str, taken: Mapping[str, Row]) -> str:
    short = name.encode()[:LABEL_BYTES].decode(errors="ignore")
    return unused_label(short, [entry["name"] for entry in taken.values()])


def cross_sides(sources: Sequence[str], given: Mapping[str, Any], observer: Observer) -> tuple[Sides, dict[str, Any]]:
    """Return a side for each body in each world, and the layout of their table.

    Each evolution has a row, and trainings of one body share theirs. Members in one world share a column, which
    takes its training options from the first of them.
    """
    if len(sources) != 1:
        raise InputError("--cross takes one batch: compare BATCH --cross")
    for name in given.keys() & {*TaskSettings.model_fields, *LEG_OPTIONS}:
        raise InputError(f"--cross takes its bodies and worlds from the batch, so it takes no --{name}")
    batch = open_run(sources[0], roots_in(given)["log_dir"], given.get("model_dir"))
    if batch.kind != "batch":
        raise InputError(f"--cross takes a batch, and {batch.name} was made by {batch.kind}")

    stock = {"legs": [float(scale) for scale in STOCK_LEGS]}
    bodies: dict[str, dict[str, Any]] = {digest(stock): {"name": "stock", "options": stock}}
    worlds: dict[str, dict[str, Any]] = {}
    homes = set()
    warnings = []
    for member in _members_in_order(batch, observer):
        run = member_folder(batch, member)
        result = run.result() or {}
        body = _body_options(run, result)
        course = _course_of(run)
        body_id = f"winner of {member.name}" if run.kind == "evolve" else digest(body)
        if body_id not in bodies:
            bodies[body_id] = {"name": _label(member.name, bodies), "options": body}
        world_id = world_key(course)
        if world_id not in worlds:
            options = _world_options(member, run, result)
            check_code_unedited(run, options, given)
            name = _label(SEED_IN_NAME.sub("", member.name) or member.name, worlds)
            worlds[world_id] = {"name": name, "course": world_words(course), "options": options}
        homes.add((body_id, world_id))
        if run.kind == "evolve" and result.get("walks") is False:
            warnings.append(
                f"The winner of {member.name} did not walk, so the search is no evidence that its body is good."
            )
            observer.note(f"Warning: {warnings[-1]}")
    if len(bodies) * len(worlds) > MOST_MEMBERS:
        raise InputError(f"{len(bodies)} bodies in {len(worlds)} worlds make more than {MOST_MEMBERS:,} runs")

    sides: Sides = {}
    cells = []
    for body_id, body in bodies.items():
        for world_id, world in worlds.items():
            label = unused_label(f"{body['name']}-in-{world['name']}", sides)
            sides[label] = body["options"] | world["options"]  # physics that a world sets win over a body's genes
            is_home = (body_id, world_id) in homes
            cells.append({"body": body["name"], "world": world["name"], "home": is_home, "group": label})
    return sides, {
        "batch": batch.name,
        "bodies": [{"name": body["name"], **body["options"]} for body in bodies.values()],
        "worlds": [{"name": world["name"], "course": world["course"]} for world in worlds.values()],
        "cells": cells,
        "warnings": warnings,
    }


def _world_sentence(world: str, cells: Sequence[Row]) -> str:
    def bodies(verdict: str) -> str:
        return ", ".join(cell["body"] for cell in cells if cell["verdict"] == verdict)

    if bodies("tied"):
        found = f"the test cannot tell which is best of {bodies('tied')}"
    elif bodies("worse"):
        found = f"the best body is {bodies('best')}, beyond noise"
    elif bodies("best"):
        found = f"only {bodies('best')} can be ranked"
    else:
        found = "no body can be ranked"
    not_walking = f"; {bodies('did not walk')} did not always walk" if bodies("did not walk") else ""
    failed = f"; {bodies('failed')} had a failed training" if bodies("failed") else ""
    return f"In {world}, {found}{not_walking}{failed}."


def _dependence_sentence(wins: Mapping[str, set[tuple[str, str]]]) -> str:
    """Say whether the world changes the bodies' order. `wins` has each world's (better, worse) pairs beyond noise."""
    for here, there in combinations(wins, 2):
        for better, worse in sorted(wins[here]):
            if (worse, better) in wins[there]:
                return f"The better body depends on the world: {better} beats {worse} in {here}, and loses in {there}."
    return "These trainings do not show that the better body depends on the world."


def judge_cross(layout: Mapping[str, Any], results: Mapping[str, Sequence[Row]], look: int = 1) -> dict[str, Any]:
    """Return a comparison's findings, and the table as `cross`. Bodies are compared only within one world.

    Args:
        layout: as `cross_sides` returns it.
        results: those of each side's trainings, by its label.
        look: as `count_look` gives it.
    """
    cells = [dict(cell) for cell in layout["cells"]]
    rows: dict[str, Row] = {}
    differences = []
    sentences = []
    wins: dict[str, set[tuple[str, str]]] = {}
    for world in (entry["name"] for entry in layout["worlds"]):
        column = {cell["group"]: cell for cell in cells if cell["world"] == world}
        found = compare_groups({label: results[label] for label in column}, look)
        rows |= {row["name"]: row for row in found["groups"]}
        differences += found["differences"]
        verdicts = rank_groups({label: results[label] for label in column if can_be_ranked(rows[label])}, look)
        for label, cell in column.items():
            cell |= {name: rows[label][name] for name in CELL_FIGURES} | {"mastered": rows[label].get("mastered")}
            unranked = "failed" if rows[label]["failed"] else "did not walk"
            cell["verdict"] = verdicts.get(label, unranked if cell["scores"] else "no score")
        sentences.append(_world_sentence(world, list(column.values())))
        wins[world] = set()
        for gap in (gap for gap in found["differences"] if gap["beyond_noise"]):
            first, second = column[gap["first"]]["body"], column[gap["second"]]["body"]
            wins[world].add((first, second) if gap["mean"] > 0 else (second, first))
    if len(wins) > 1:
        sentences.append(_dependence_sentence(wins))
    return {
        "groups": [rows[cell["group"]] for cell in cells],
        "differences": differences,
        "verdict": " ".join([*sentences, *look_sentences(look), *layout["warnings"]]),
        "cross": dict(layout) | {"cells": cells},
    }
