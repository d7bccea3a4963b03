"""Which model folder belongs to which log folder, after either has been copied, renamed or moved.

Both carry the run's id and the path to the other. A copy has its original's id until it is first resumed, so the
paths say which of the two owns a folder. A run of format 1 has no id, and only its log folder has a path.
"""

import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from walker.errors import InputError
from walker.runs.formats import read_json, write_json
from walker.runs.migrations import owners_of_unmarked_models
from walker.support.files import relative_path

RUN_FILE, MODELS_FILE = "run.json", "identity.json"
MEMBERS = "runs"  # the folder of a sweep's, a batch's or a comparison's members
GROUP_KINDS = ("sweep", "batch", "compare")
OTHERS = ".missing"  # ends the path that stands for a model folder whose place another run has taken


def is_run(logs: Path) -> bool:
    try:
        return (logs / RUN_FILE).is_file()
    except OSError as error:  # such as a folder of someone else's
        raise InputError(f"cannot read {logs}: {error.strerror}") from None


def about(logs: Path) -> dict[str, Any]:
    """Return run.json: the run's `kind`, the path to its `models`, and its `id`."""
    content = read_json(logs / RUN_FILE)
    if not all(isinstance(content.get(key), str) for key in ("kind", "models")):
        raise InputError(f"{logs / RUN_FILE} is damaged")
    return content


def _mark(models: Path) -> dict[str, Any]:
    """Return identity.json, or nothing if it is missing or damaged, which must not lock its run out."""
    with suppress(InputError):
        return read_json(models / MODELS_FILE)
    return {}


def named_logs(models: Path) -> Path | None:
    """Return the log folder that these models were last written with."""
    logs = _mark(models).get("logs")
    return (models.resolve() / logs).resolve() if isinstance(logs, str) else None


def carries(models: Path, run_id: str | None) -> bool:
    """Return whether the model folder exists, and is marked with this id."""
    mark = _mark(models)
    return os.path.isdir(models) and run_id in (mark.get("id"), mark.get("replaces", mark.get("id")))


def is_anothers(models: Path, run_id: str | None) -> bool:
    """Return whether the model folder is marked with another run's id."""
    return bool(_mark(models)) and not carries(models, run_id)


def group_of(logs: Path) -> Path | None:
    """Return the log folder of the group that this run is a member of, if any."""
    parent = (logs.resolve() if logs.is_symlink() or len(logs.parts) < 3 else logs).parent
    return parent.parent if parent.name == MEMBERS and is_run(parent.parent) else None


def _recorded_models(logs: Path) -> Path:
    path = about(logs)["models"]
    recorded = Path(os.path.normpath(logs / path))
    is_sound = not logs.is_symlink() and os.path.isdir(recorded.parent)
    return recorded if is_sound else (logs.resolve() / path).resolve()


def models_under(root: Path, logs: Path) -> Path:
    """Return the run's model folder under `root`.

    The log folder's present name is tried first, because the two folders are usually renamed together.
    """
    saved = about(logs)
    name = logs.resolve().name
    for place in (root / name, root / Path(saved["models"].replace("\\", "/")).name):
        if carries(place, saved.get("id")):
            return place
    return root / (name + OTHERS if is_anothers(root / name, saved.get("id")) else name)


def find_models(logs: Path, model_dir: Path | None = None) -> Path:
    """Return the run's model folder. A member's is within its group's, wherever that now is."""
    group = group_of(logs)
    if group and (model_dir is None or not carries(model_dir / logs.resolve().name, about(logs).get("id"))):
        with suppress(InputError):
            return models_under(find_models(group, model_dir) / MEMBERS, logs)
    return models_under(model_dir or _recorded_models(logs).parent, logs)


def _possible_owners(logs: Path, models: Path) -> Iterator[Path]:
    """Yield the log folders that may have a claim to these models, the likeliest first."""
    if named := named_logs(models):
        yield named
    else:
        yield from owners_of_unmarked_models(logs, models)
    yield from sorted(logs.resolve().parent.iterdir())


def uses(logs: Path, models: Path) -> bool:
    """Return whether `logs` is a run whose models are found in this folder."""
    with suppress(InputError, OSError):
        return is_run(logs) and find_models(logs).samefile(models)
    return False


def check_owner(logs: Path, models: Path) -> None:
    """Raise InputError unless the run's model folder is there, and no other run has a better claim to it."""
    name = logs.resolve().name
    refusal = f"cannot resume {name}:"
    advice = "if its own has moved, give --model_dir"
    if not models.is_dir():  # or it would seem never to have saved, and start again over its own logs
        if models.name == name + OTHERS:
            raise InputError(f"{refusal} {models.with_name(name)} belongs to another run; {advice}")
        raise InputError(f"{refusal} {models} is missing; if it has moved, give --model_dir")
    group = group_of(logs)
    if group and models.resolve().parent == (find_models(group) / MEMBERS).resolve():
        check_owner(group, find_models(group))
    named = named_logs(models)
    if named == logs.resolve():
        return
    for other in _possible_owners(logs, models):
        if other.resolve() == logs.resolve():
            if not _mark(models) and about(logs).get("id") is None and models.name == name:
                return
        elif uses(other, models) and (other == named or models.name != name or other.name == name):
            raise InputError(
                f"{refusal} {models} belongs to {os.path.normpath(other)}. Copy it too, under the name {name}; {advice}"
            )


def mark_models(logs: Path, models: Path, **more: str | None) -> str:
    """Write identity.json, with a new id unless `more` gives one. Return the id."""
    mark = {"id": uuid.uuid4().hex, "logs": relative_path(logs, models)} | more
    write_json(models / MODELS_FILE, mark)
    return str(mark["id"])


def mark_logs(logs: Path, models: Path, kind: str, run_id: str) -> None:
    """Write run.json. Its path to the models is relative, so it still holds after both folders have moved."""
    write_json(logs / RUN_FILE, {"kind": kind, "models": relative_path(models, logs), "id": run_id})


def pair(logs: Path, models: Path, kind: str) -> None:
    """Give the two folders a new shared id, unless they already name each other.

    If the process is killed at any point in this, the folders still match.
    """
    saved = about(logs)
    started = (logs / RUN_FILE).stat()
    name_each_other = named_logs(models) == logs.resolve() and saved["models"] == relative_path(models, logs)
    if name_each_other and _mark(models).get("id") == saved.get("id"):
        return
    run_id = mark_models(logs, models, replaces=saved.get("id"))
    mark_logs(logs, models, kind, run_id)
    os.utime(logs / RUN_FILE, ns=(started.st_atime_ns, started.st_mtime_ns))  # runs are listed by it
    mark_models(logs, models, id=run_id)
