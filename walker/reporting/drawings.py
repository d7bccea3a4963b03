"""Drawings of walkers and their ground, standing still or in motion."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from walker.config.course import CourseSettings
from walker.errors import InputError, RunError
from walker.physics.body import HIP_DROP, HULL_OUTLINE, segment_sizes
from walker.physics.constants import STEPS_PER_SECOND
from walker.reporting.chart import Axis, Chart
from walker.reporting.page import Figure, Section, Table, charted
from walker.runs.folder import RunFolder
from walker.runs.models import course_for, load_model, with_network
from walker.viewing.walk import Pose, Walk

# For the four segments, then the hull.
PART_COLOURS = ("#e0701a", "#e0701a", "#3579d1", "#3579d1", "#8a5cdb")
SEGMENTS = ("first thigh", "first shin", "second thigh", "second shin")
STANCE = (0.5, 0.1, -0.15, -0.45)  # radians from straight down, so that no segment hides another
PICTURE_SIZE, FLOOR = 170, 146  # pixels
STEPS, GAIT_STEPS = 400, 150
CENTIMETRES = 100
LEAST_VIEW, VIEW_SHAPE = 550, 1.8  # the picture's height in centimetres, and its width over that
LEGS = ("first", "second")
JOINTS = {"first hip": "#e0701a", "first knee": "#eba76a", "second hip": "#3579d1", "second knee": "#7fb0e6"}
Networks = Sequence[Any]  # the user's own, as given to this command; a saved name is never run


def legs_of(settings: Mapping[str, Any]) -> tuple[float, ...]:
    body = {name: settings[name] for name in ("scale_legs", "legs") if name in settings}
    return CourseSettings.build(body).leg_scales


def points_text(points: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())


def standing(legs: Sequence[float]) -> list[np.ndarray]:
    """Outlines in metres, with the lowest point on the floor."""
    outlines, top = [], np.zeros(2)
    for index, ((width, length), angle) in enumerate(zip(segment_sizes(legs), STANCE, strict=True)):
        top = top if index % 2 else np.array([0, -HIP_DROP])
        down, side = length * np.array([np.sin(angle), -np.cos(angle)]), np.array([np.cos(angle), np.sin(angle)])
        side *= width / 2
        outlines.append(np.array([top - side, top + side, top + side + down, top - side + down]))
        top = top + down
    floor = min(outline[:, 1].min() for outline in outlines)
    return [outline - (0, floor) for outline in (*outlines, HULL_OUTLINE)]


def body_figures(bodies: Iterable[tuple[str, Sequence[float], str]]) -> list[Figure]:
    """From each body's title, 8 scales and caption. All are drawn to one scale."""
    drawn = [(title, standing(legs), caption) for title, legs, caption in bodies]
    reach = max((np.abs(part * (2, 1)).max() for _, parts, _ in drawn for part in parts), default=1.0)
    zoom = (FLOOR - 8) / reach
    figures = []
    for title, parts, caption in drawn:
        pixels = [points_text(part * (zoom, -zoom) + (PICTURE_SIZE / 2, FLOOR)) for part in parts]
        content = {"parts": list(zip(pixels, PART_COLOURS, strict=True)), "metre": round(zoom, 1)}
        figures.append(Figure(title, "body", content | {"size": PICTURE_SIZE, "floor": FLOOR}, caption))
    return figures


def segment_table(bodies: Mapping[str, Sequence[float]]) -> Table:
    """From a name for each body to its 8 scales."""
    rows = [
        (f"{name} {side}", *(f"{legs[at]:.2f} ({np.ravel(segment_sizes(legs))[at]:.2f} m)" for legs in bodies.values()))
        for at, (name, side) in enumerate(product(SEGMENTS, ("width", "length")))
    ]
    return Table(("segment", *bodies), rows, "Multiples of the stock size (the first leg is orange)")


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
