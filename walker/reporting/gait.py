"""How a model walks, from the first seconds of one Box2D episode."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from walker.errors import InputError
from walker.physics.constants import STEPS_PER_SECOND
from walker.reporting.bodies import PART_COLOURS, points_text
from walker.reporting.charts import Chart
from walker.reporting.page import Figure, Section
from walker.runs.models import course_for, load_model
from walker.viewing.walk import Pose, Walk

STEPS, SHOWN_STEPS = 250, 150  # the first are spent getting up to speed
STILLS, STEPS_BETWEEN_STILLS = 8, 5
STRIP_WIDTH, STRIP_HEIGHT, LABEL_HEIGHT = 1080, 190, 22
LEGS = ("first", "second")
JOINTS = {"first hip": "#e0701a", "first knee": "#f0b27a", "second hip": "#2563b0", "second knee": "#8db8e8"}


def _stills(walk: Walk, poses: Sequence[Pose], times: np.ndarray) -> Figure:
    """Side by side, as on a strip of film, for a slow walker's would lie on top of each other."""
    chosen = range(len(poses) - 1, -1, -STEPS_BETWEEN_STILLS)[:STILLS][::-1]
    corners = np.concatenate([part - (poses[at].x, 0) for at in chosen for part in poses[at].outlines])
    low, high = corners.min(0) - (0.15, 0.4), corners.max(0) + 0.15
    size = np.array([STRIP_WIDTH / STILLS - 4, STRIP_HEIGHT - LABEL_HEIGHT])
    zoom, stills = min(size / (high - low)), []
    for at in chosen:
        pose = poses[at]
        centre = (low + high) / 2 + (pose.x, 0)
        near = [walk.ground[np.abs(walk.ground[:, 0] - pose.x) < size[0] / zoom]]
        near[0] = np.vstack([near[0], near[0][[-1, 0]] * (1, 0)]) if len(near[0]) else near[0]
        near += [box for box in walk.boxes if np.abs(box[:, 0] - pose.x).min() < size[0] / zoom]
        pixels = [points_text((part - centre) * (zoom, -zoom) + size / 2) for part in (*near, *pose.outlines)]
        parts = list(zip(pixels[len(near) :], PART_COLOURS, strict=True))
        stills.append({"ground": pixels[: len(near)], "parts": parts, "label": f"{times[at]:.2f} s"})
    content = {"stills": stills, "cell": size.tolist(), "size": (STRIP_WIDTH, STRIP_HEIGHT), "count": STILLS}
    legend = {"first leg": PART_COLOURS[0], "second leg": PART_COLOURS[2]}
    return Figure("Stills, a tenth of a second apart", "stills.svg", content, "wide", legend)


def _footfalls(poses: Sequence[Pose], times: np.ndarray) -> Figure | None:
    chart = Chart("When each foot is on the ground", "seconds", "leg").name_places("y", LEGS)
    for leg, name in enumerate(LEGS):
        down = [pose.feet_down[leg] for pose in poses]
        spells = [list(steps) for is_down, steps in groupby(range(len(down)), down.__getitem__) if is_down]
        boxes = [(times[s[0]] - 1 / STEPS_PER_SECOND, leg - 0.35, times[s[-1]], leg + 0.35) for s in spells]
        chart.pairs("boxes", boxes, f"{name} leg, {np.mean(down):.0%} of the time", PART_COLOURS[2 * leg])
    return chart.figure()


def gait_section(title: str, path: Path) -> Section:
    if not path.exists():
        return Section(title, remark=f"There is no model to walk: {path.name} has not been saved.")
    try:
        model = load_model(path)
        walk = Walk(model, course_for(model, {}), seed=0)
    except InputError as error:  # the rest of the report is still worth having
        return Section(title, remark=f"The model cannot walk: {error}.")
    poses = []
    with walk:
        while walk.steps < STEPS and not walk.ending:
            walk.step()
            poses.append(walk.pose())
    times = np.arange(1, len(poses) + 1)[-SHOWN_STEPS:] / STEPS_PER_SECOND
    poses = poses[-SHOWN_STEPS:]
    joints = Chart("Joint angles", "seconds", "radians")
    for index, (name, colour) in enumerate(JOINTS.items()):
        joints.line(times, [pose.angles[index] for pose in poses], name, colour)
    speed = (poses[-1].x - poses[0].x) * STEPS_PER_SECOND / max(len(poses) - 1, 1)
    text = f"{path.name} on Box2D with seed 0, from {times[0]:.1f} s to {times[-1]:.1f} s: {speed:z.2f} m/s forward."
    text += f" Then it {walk.ending}." if walk.ending else ""
    return Section(title, text, figures=[_stills(walk, poses, times), joints.figure(), _footfalls(poses, times)])
