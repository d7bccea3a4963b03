"""Opens the models, and writes the playground as one file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from walker.agent.opening import is_onnx
from walker.config.settings import roots_in
from walker.envs.parameters import Part
from walker.errors import InputError
from walker.physics.wasm.binary import module_code
from walker.runs.lifecycle import as_argument
from walker.runs.models import Model, load_model, shipped_models, with_network
from walker.runs.outputs import checked_output, write_output
from walker.support.observer import Observer
from walker.viewing.lineup import chosen_models, courses_for, label_of
from walker.viewing.playground.content import GROUNDS, Entrant, as_base64, page_content
from walker.viewing.playground.sliders import SLIDERS

TEMPLATES = Path(__file__).with_name("templates")
IMITATE = 'walker.imitate trains a built-in one to act like it: see "Your own policy" in docs/api.md'


def _built_in_model(name: str, given: Mapping[str, Any]) -> Model:
    """Return a model whose network the page can run. Raise InputError for any other."""
    if is_onnx(name):
        raise InputError(f"the playground runs only built-in networks, and {name} is an ONNX file. {IMITATE}")
    model = load_model(name, **roots_in(given))
    if model.settings["network"]:
        raise InputError(f"the playground runs only built-in networks, and {name} has one of your own. {IMITATE}")
    return with_network(model, given.get("network"))


def _argument(name: str, model: Model) -> str:
    """Return how a command names the model, whatever folder of models the page's own command was given."""
    return name if Path(model.path) == shipped_models().get(name) else as_argument(model.path)


def _import_map() -> dict[str, Any]:
    """Return the scripts as addresses that hold their text. So they can import each other within the one file."""
    scripts = sorted(TEMPLATES.glob("*.js"))
    return {"imports": {path.name: f"data:text/javascript;base64,{as_base64(path.read_bytes())}" for path in scripts}}


def _html(content: Mapping[str, Any]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template = templates.get_template("playground.html")
    return template.render(content=content, import_map=_import_map(), sliders=SLIDERS, grounds=GROUNDS, Part=Part)


def write_playground(names: Sequence[str], given: Mapping[str, Any], observer: Observer) -> Path:
    """Write the page of the models in `names`, or else of the one that was saved last. Return its path."""
    names = chosen_models(names, roots_in(given)["model_dir"])
    models = [_built_in_model(name, given) for name in names]
    courses = courses_for([model.settings for model in models], given)
    path = checked_output("--page", str(courses[0].page), [model.path for model in models])
    for note in dict.fromkeys(note for course in courses for note in course.notes()):
        observer.note(note)
    if not module_code().is_ready:
        observer.note("Compiling the simulator for the browser. This is done only once.")

    entrants = [
        Entrant(label_of(model.path), _argument(name, model), model, course)
        for name, model, course in zip(names, models, courses, strict=True)
    ]
    # A file's name may hold bytes that are not text.
    write_output(path, _html(page_content(entrants, courses[0].seed)).encode(errors="replace"))
    return path
