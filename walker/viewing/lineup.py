"""Which models `play` shows, under what names, and on what course. Its film and its page share this."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from walker.agent.opening import is_onnx
from walker.config.course import CourseSettings, course_of
from walker.config.viewing import PlayConfig
from walker.errors import InputError
from walker.physics.body import Disturbances, Physics
from walker.runs.models import shipped_models
from walker.support.files import expanded

MOST_MODELS = 9
BODY = ("scale_legs", "legs", *Physics._fields, *Disturbances._fields)


def chosen_models(names: Sequence[str], model_dir: str) -> Sequence[str]:
    """Return the names that the user gave, or else that of the model which was saved last."""
    if len(names) > MOST_MODELS:
        raise InputError(f"play shows up to {MOST_MODELS} models at once, not {len(names)}")
    if names:
        return names
    saved = list(expanded(model_dir).glob("*/best.pt"))
    if not saved:
        shipped = f", such as {', '.join(shipped_models())}" if shipped_models() else ""
        raise InputError(f"there is no run's model in {model_dir}: train one, or name a MODEL{shipped}")
    return [str(max(saved, key=lambda path: path.stat().st_mtime))]


def label_of(model_file: str) -> str:
    """Return a short name for a model: its run's, or its file's."""
    path = Path(model_file).absolute()
    if is_onnx(path):
        return path.name
    if path.name == "best.pt":
        return path.parent.name
    return f"{path.parent.name}/{path.stem}" if path.with_name("best.pt").exists() else path.stem


def courses_for(saved: Sequence[dict[str, Any]], given: Mapping[str, Any]) -> list[PlayConfig]:
    """Return a course for each model's `saved` settings: the first model's ground, under its own body."""
    first = PlayConfig.build(course_of(saved[0], dict(given)))
    given_body = {name: given[name] for name in BODY if name in given}
    owns = [CourseSettings.build(course_of(settings, given_body)) for settings in saved]
    return [first.model_copy(update={name: getattr(own, name) for name in BODY}) for own in owns]
