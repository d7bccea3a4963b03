"""A model's first seconds on Box2D, kept so that the page can play them."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from walker.errors import InputError, RunError
from walker.physics.constants import STEPS_PER_SECOND
from walker.reporting.bodies import PART_COLOURS
from walker.reporting.chart import Axis, Chart
from walker.reporting.page import Figure, Section, charted
from walker.runs.folder import RunFolder
from walker.runs.models import course_for, load_model, with_network
from walker.viewing.walk import Pose, Walk

STEPS, GAIT_STEPS = 400, 150
CENTIMETRES = 100
LEAST_VIEW, VIEW_SHAPE = 550, 1.8  # the picture's height in centimetres, and its width over that
LEGS = ("first", "second")
JOINTS = {"first hip": "#e0701a", "first knee": "#eba76a", "second hip": "#3579d1", "second knee": "#7fb0e6"}
Networks = Sequence[Any]  # the user's own, as given to this command; a saved name is never run


class Recording(NamedTuple):
    """`poses` begin before the first step. `ending` is empty if the episode goes on."""

    title: str
    poses: list[Pose]
    ground: list[np.ndarray]
    ending: str


def _missing(run: RunFolder, path: Path) -> str:
    if not run.models.is_dir():
        return f"the models are not in {run.models}. If they have moved, give report --model_dir"
    return f"{path.name} is not in {run.models}{'' if run.state() == 'finished' else ' yet'}"


def record(title: str, run: RunFolder, name: str, networks: Networks) -> Recording | str:
    """Or else a sentence that says why the model of that name cannot walk: the rest is still worth having."""
    path = run.models / name
    try:
        if not path.exists():
            raise InputError(_missing(run, path))
        model = load_model(path)
        if (saved := model.settings["network"]) is not None:
            if not networks:
                raise InputError(
                    f"it has a network of your own, {saved}, and a report runs no code that a saved file names. "
                    "To see it walk, give that network to report --network"
                )
            model = with_network(model, next((each for each in networks if each == saved), networks[0]))
        with Walk(model, course_for(model, {}), seed=0) as walk:
            poses = [walk.pose()]
            while walk.steps < STEPS and not walk.ending:
                walk.step()
                poses.append(walk.pose())
    except (InputError, RunError) as error:
        return f"{title} is not shown walking: {error}."
    return Recording(title, poses, [walk.ground, *walk.boxes], walk.ending)


def svg_points(outline: np.ndarray) -> list[int]:
    """As SVG takes them: in one row, and with y downwards."""
    return list((outline * (CENTIMETRES, -CENTIMETRES)).round().astype(int).ravel().tolist())


def _film(recording: Recording, view: int) -> Figure:
    poses, (grass, *boxes) = recording.poses, recording.ground
    floor = min(part[:, 1].min() for part in recording.ground) - 20
    earth = np.vstack([grass[:1] - (50, 0), grass, (grass[-1, 0], floor), (grass[0, 0] - 50, floor)])
    seconds, metres = (len(poses) - 1) / STEPS_PER_SECOND, poses[-1].x - poses[0].x
    played = {
        "frames": [svg_points(np.concatenate(pose.outlines)) for pose in poses],
        "corners": [len(outline) for outline in poses[0].outlines],
        "view": (round(view * VIEW_SHAPE), view),
        "rate": STEPS_PER_SECOND,
    }
    posts = [svg_points(point) for point in grass[::5]]  # or on level grass nothing would seem to move
    content = {"played": played, "earth": svg_points(earth), "boxes": list(map(svg_points, boxes)), "posts": posts}
    caption = f"On Box2D with seed 0: {metres:z.1f} m in {seconds:.1f} s"
    caption += f", and then it {recording.ending}." if recording.ending else "."
    return Figure(recording.title, "motion", content | {"colours": PART_COLOURS}, caption)


def opening(facts: dict[str, object], recordings: Sequence[Recording | str], *remarks: str) -> Section:
    """The walkers side by side, at one scale, and the main figures."""
    walking = [each for each in recordings if isinstance(each, Recording)]
    tallest = max((np.ptp(np.concatenate(each.poses[0].outlines)[:, 1]) for each in walking), default=0)
    view = max(LEAST_VIEW, round(1.7 * CENTIMETRES * tallest))
    excuses = [each for each in recordings if isinstance(each, str)]
    return Section("", facts=facts, figures=[_film(each, view) for each in walking], remarks=[*remarks, *excuses])


def gait_section(title: str, recording: Recording | str) -> Section:
    if isinstance(recording, str):
        return Section(title)
    times = np.arange(len(recording.poses))[-GAIT_STEPS - 1 :] / STEPS_PER_SECOND
    poses = recording.poses[-GAIT_STEPS - 1 :]
    joints = Chart("Joint angles", Axis("seconds"), Axis("radians"))
    for index, (name, colour) in enumerate(JOINTS.items()):
        joints.line(times, [pose.angles[index] for pose in poses], name, colour)
    feet = Chart("When each foot is on the ground", Axis("seconds"), Axis("leg", names=LEGS))
    for leg, name in enumerate(LEGS):
        down = [pose.feet_down[leg] for pose in poses]
        spells = [times[list(steps)] for is_down, steps in groupby(range(len(down)), down.__getitem__) if is_down]
        boxes = [(spell[0] - 1 / STEPS_PER_SECOND, leg - 0.35, spell[-1], leg + 0.35) for spell in spells]
        tips = [f"{name} foot down from {box[0]:.2f} s to {box[2]:.2f} s" for box in boxes]
        feet.spans("rect", boxes, f"{name} leg, {np.mean(down):.0%} of the time", PART_COLOURS[2 * leg], tips)
    text = f"From {times[0]:.1f} s to {times[-1]:.1f} s of the episode that plays at the top of the page."
    return Section(title, text, figures=[charted(joints), charted(feet)])
