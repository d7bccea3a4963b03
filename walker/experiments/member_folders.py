"""Where a group's members keep their files. None of those is ever deleted."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from walker.config.experiments import Member
from walker.errors import InputError, RunError
from walker.runs import identity
from walker.runs.folder import RunFolder, create_run, is_run, is_vacant, list_runs, read_json, write_json
from walker.runs.lifecycle import is_same_setting
from walker.support.observer import Observer

OPTIONS_FILE = "options.json"


def unused_path(folder: Path, stem: str, suffix: str = "") -> Path:
    paths = (folder / f"{stem}-{number}{suffix}" for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def member_folder(group: RunFolder, member: Member) -> RunFolder:
    logs, root = group.logs / identity.MEMBERS / member.name, group.models / identity.MEMBERS
    return RunFolder(logs, identity.models_under(root, logs) if is_run(logs) else root / member.name, member.kind)


def _as_started(logs: Path) -> Member | None:
    if not (logs / OPTIONS_FILE).exists():
        return None
    saved = read_json(logs / OPTIONS_FILE)
    if saved.get("kind") not in ("train", "evolve") or not isinstance(saved.get("options"), dict):
        raise InputError(f"{logs / OPTIONS_FILE} is damaged")
    return Member(logs.name, saved["kind"], saved["options"], saved.get("label"))


def finished_members(group: RunFolder) -> Iterator[Member]:
    """Whether or not the plan still names them."""
    for logs in list_runs(group.logs / identity.MEMBERS):
        if RunFolder(logs, logs, "").is_finished and (member := _as_started(logs)):
            yield member


def is_same_member(saved: Member, now: Member, spelt_out: bool) -> bool:
    """Where every option is `spelt_out`, those that a later release has added are no change."""
    if saved.kind != now.kind or not (spelt_out or saved.options.keys() == now.options.keys()):
        return False
    return all(is_same_setting(saved.options[name], now.options[name]) for name in saved.options.keys() & now.options)


def check_member(group: RunFolder, member: Member) -> None:
    """What is on disk under its name must be this same run, or nothing."""
    folder = member_folder(group, member)
    if not is_run(folder.logs):
        if folder.logs.exists() and not is_vacant(folder) and any(folder.logs.glob("[!.]*")):
            raise InputError(f"{folder.logs} has no run.json: put that back, or rename the folder to run it again")
        return
    folder.last_result()  # refuses one that is damaged
    saved = _as_started(folder.logs)
    in_force = Member(member.name, identity.about(folder.logs)["kind"], {} if saved else folder.settings())
    if not is_same_member(saved or in_force, member, spelt_out=saved is None or group.kind != "batch"):
        raise InputError(
            f"{folder.logs} was started with other options: rename that run, or give this {group.kind} another --name"
        )


def _clear_the_way(folder: RunFolder, observer: Observer) -> None:
    """Models whose log folder was renamed follow it. Those that have none are set aside."""
    owners = (logs.name for logs in list_runs(folder.logs.parent) if identity.uses(logs, folder.models))
    root = folder.models.parent
    place = next((root / name for name in owners if not (root / name).exists()), None)
    place = folder.models.rename(place or unused_path(root, f"{folder.models.name}-earlier"))
    observer.note(f"The earlier models of {folder.name} are now in {place}.")


def prepare_member(group: RunFolder, member: Member, settings: dict[str, Any], observer: Observer) -> RunFolder:
    """Its folders, made if need be. InputError if they are there, but cannot be written as its own."""
    folder = member_folder(group, member)
    if is_run(folder.logs):
        identity.check_owner(folder.logs, folder.models)
    else:
        if folder.models.exists() and not is_vacant(folder):
            _clear_the_way(folder, observer)
        place = {"name": member.name, "log_dir": str(folder.logs.parent), "model_dir": str(folder.models.parent)}
        try:
            create_run(member.kind, settings | place, member.name).save_settings(settings)
        except InputError as error:  # a full disk is the whole group's trouble
            raise RunError(f"{error}. What was saved before still stands.") from None
    if not (folder.logs / OPTIONS_FILE).exists():
        write_json(folder.logs / OPTIONS_FILE, {"kind": member.kind, "options": member.options, "label": member.label})
    return folder
