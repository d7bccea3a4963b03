"""`play`: models walk one Box2D episode on the same terrain, in a window or on film."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from walker.agent.opening import open_policies
from walker.config.settings import roots_in
from walker.envs.courses import COURSES
from walker.physics.constants import STEPS_PER_SECOND
from walker.physics.terrain import FINISH_X
from walker.runs.outputs import checked_output
from walker.support.observer import Observer, Progress
from walker.viewing import screen
from walker.viewing.lineup import chosen_models, courses_for, label_of
from walker.viewing.scene import Scene
from walker.viewing.screen import FRAMES_PER_SECOND, write_video
from walker.viewing.walk import Walk


class Showing(NamedTuple):
    """What `play` showed: each walk with its label, and the video's file, or None after a window."""

    walks: list[tuple[str, Walk]]
    video: Path | None


def _unused_name() -> str:
    names = ("walk.gif" if number == 1 else f"walk-{number}.gif" for number in itertools.count(1))
    return next(name for name in names if not Path(name).exists())


def _frames(scene: Scene, walks: Sequence[Walk], max_steps: int, observer: Observer) -> Iterator[Image.Image]:
    while going := [walk for walk in walks if not walk.ending]:
        yield scene.draw()
        done = min(max(walk.steps / max_steps, walk.pose().x / float(FINISH_X)) for walk in going)
        observer.progress(Progress("filming", min(done, 1.0), None))
        for walk in going * (STEPS_PER_SECOND // FRAMES_PER_SECOND):
            walk.step()
    yield from itertools.repeat(scene.draw(), FRAMES_PER_SECOND)  # time to read the last return


def play(names: Sequence[str], given: Mapping[str, Any], observer: Observer) -> Showing:
    """Show the models in `names`, or else the one that was saved last, under the options in `given`."""
    roots = roots_in(given)
    policies = open_policies(chosen_models(names, roots["model_dir"]), given.get("network"), roots)
    courses = courses_for([policy.settings for policy in policies], given)
    config = courses[0]
    video = config.video
    if video is None and not screen.has_screen():
        video = _unused_name()
        observer.note(f"There is no screen, so the walk goes to {video}. --video FILE names another.")
    path = None if video is None else checked_output("--video", video, [each.path for each in policies])
    for note in dict.fromkeys(note for course in courses for note in course.notes()):
        observer.note(note)

    with ExitStack() as stack:
        walks = [stack.enter_context(Walk(*pair, config.seed)) for pair in zip(policies, courses, strict=True)]
        labels = [label_of(policy.path) for policy in policies]
        scene = Scene(walks, labels)
        max_steps = COURSES[config.env].max_steps
        if path is None:
            screen.show(_frames(scene, walks, max_steps, Observer()), scene.size)
        else:
            write_video(_frames(scene, walks, max_steps, observer), scene.size, path)
    return Showing(list(zip(labels, walks, strict=True)), path)
