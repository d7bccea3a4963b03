"""What `--load` does: it opens a saved model, or imitates an ONNX file. Trainings, evolutions and groups share it."""

from collections.abc import Mapping
from typing import Any

from walker.agent.opening import is_onnx, model_file_digest, open_policy
from walker.config.course import CourseSettings, course_of, with_implied_env
from walker.config.defaults import preset_for_ground
from walker.config.settings import roots_in
from walker.config.training import NEAR_STOCK, NETWORK_SHAPE, TrainConfig
from walker.errors import InputError
from walker.learning.network import network_of
from walker.physics.body import STOCK_BODY
from walker.runs.models import Model, course_for, load_model, pack_model, unpack_model
from walker.support.files import expanded
from walker.support.observer import Observer
from walker.support.user_code import settings_key
from walker.tasks.course import GROUND_OPTIONS
from walker.training.imitation import imitated_weights, student_settings, usual_steps

LAYERS = tuple(name for name in NETWORK_SHAPE if name != "network")
KEPT_REWARD = ("gamma", "speed_limit", "final_effort_weight", "final_fall_penalty")
IMITATION_SEED = 0  # so that an ONNX file, like a saved model, is the same start for every seed
_imitations: dict[str, bytes] = {}  # packed models, by `_imitation_key`: the members of a group share them


def loaded_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that `--load` brings. Raise InputError if its file cannot be used.

    The file brings its body and course, unless others are given. A saved model also fixes the network's shape.
    """
    if given.get("load") is None:
        return {}
    if is_onnx(given["load"]):
        options = course_of(open_policy(given["load"]).settings, dict(given))
        student = student_settings(options)
        options |= {name: getattr(student, name) for name in LAYERS}
    else:
        model = load_model(given["load"], **roots_in(given), network=given.get("network"))
        network_of(model)  # raises if its weights do not fit
        shape = {name: model.settings[name] for name in LAYERS}
        for name, value in shape.items():
            if given.get(name, value) != value:
                raise InputError(f"{model.path} has {name} {value}, so it cannot be loaded with {name} {given[name]}")
        options = course_of(model.settings, shape | dict(given))
    return {name: value for name, value in options.items() if name not in with_implied_env(given)}


def loaded_training_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that `--load` brings to a single training.

    A model that goes on with much the same task also keeps its reward. Under another reward it would change its gait,
    and fall often on the way to the new one.
    """
    loaded = loaded_options(given)
    if given.get("load") is None or is_onnx(given["load"]) or given.get("preset") is not None:
        return loaded
    config = TrainConfig.build(given, loaded)
    model = load_model(given["load"], config.model_dir, config.log_dir, config.network)
    course = course_for(model, {})
    is_same_ground = preset_for_ground(vars(course) | {"vary": None}) == config.preset
    is_similar_body = config.typical_body.distance_from(course.walker_body) <= NEAR_STOCK
    if not (is_same_ground and is_similar_body):
        return loaded
    return loaded | {name: model.settings[name] for name in KEPT_REWARD}


def configure_training(given: Mapping[str, Any]) -> TrainConfig:
    """Return the settings of a new training, from the options that the user gave."""
    return TrainConfig.build(given, loaded_training_options(given))


def loaded_model(config: TrainConfig, observer: Observer) -> Model | None:
    """Return the model that a run starts from, or None if it loads none. An ONNX file is imitated first."""
    if config.load is None:
        return None
    if not is_onnx(config.load):
        return load_model(config.load, config.model_dir, config.log_dir, config.network)._replace(progress=None)
    student = student_settings(config.plain())
    key = _imitation_key(config.load, student)
    if key not in _imitations:
        _imitations[key] = pack_model(_imitation_of(config.load, student, observer))
    return unpack_model(_imitations[key], config.network)


def _imitation_key(file: str, student: TrainConfig) -> str:
    """Return the key under which an imitation is cached. It depends on the file's content and on the student."""
    return f"{model_file_digest(expanded(file))} {settings_key(student.plain())}"


def _imitation_of(file: str, student: TrainConfig, observer: Observer) -> Model:
    """Return a model that acts like the ONNX file, and has the file's body.

    The student learns with both the file's body and the run's. The run's body comes first if the file states the stock
    one, because a file from another program always does, whatever body it was trained for.
    """
    observer.note(f"Imitating {file} first.")
    teacher = open_policy(file)
    stated = CourseSettings.build(teacher.settings).walker_body
    bodies = [student.walker_body, stated] if stated == STOCK_BODY else [stated, student.walker_body]
    weights = imitated_weights(teacher, student, bodies, usual_steps(student), IMITATION_SEED, observer)
    own_body = {name: value for name, value in teacher.settings.items() if name not in ("env", *GROUND_OPTIONS)}
    return Model(weights, student.plain() | own_body, steps=0)
