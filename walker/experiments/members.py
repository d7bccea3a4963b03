"""Manages the runs (members) of a group: their folders, their settings, and whether saved work can be reused.

No member's files are ever deleted, and a member that has started keeps the settings that it started with.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from walker.agent.opening import model_file_digest
from walker.config.experiments import BatchConfig, Member
from walker.config.settings import roots_in
from walker.config.training import TrainConfig
from walker.errors import InputError, RunError
from walker.evolution.evolve import configure
from walker.experiments.plan import KINDS
from walker.runs import identity
from walker.runs.folder import RunFolder, create_run, is_run, is_vacant, list_runs, read_json, write_json
from walker.runs.lifecycle import is_same_setting, saved_settings
from walker.runs.migrations import current_tasks
from walker.runs.models import check_not_hidden, find_model
from walker.support.digests import digest
from walker.support.observer import Observer
from walker.support.user_code import code_in, settings_key
from walker.training.loading import configure_training
from walker.training.preflight import gpu_in_turn

OPTIONS_FILE = "options.json"
SET_ASIDE = "earlier"  # where a group keeps the members whose code has since been edited


def unused_path(folder: Path, stem: str, suffix: str = "") -> Path:
    """Return the first of STEM-1, STEM-2, … that is free in the folder."""
    paths = (folder / f"{stem}-{number}{suffix}" for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def member_folder(group: RunFolder, member: Member) -> RunFolder:
    """Return the member's folders, whether or not they exist yet."""
    logs = group.logs / identity.MEMBERS / member.name
    root = group.models / identity.MEMBERS
    return RunFolder(logs, identity.models_under(root, logs) if is_run(logs) else root / member.name, member.kind)


def _as_started(logs: Path) -> Member | None:
    """Return the member that was started in this log folder, or None if it has no record of that."""
    if not (logs / OPTIONS_FILE).exists():
        return None
    saved = read_json(logs / OPTIONS_FILE)
    if saved.get("kind") not in KINDS or not isinstance(saved.get("options"), dict):
        raise InputError(f"{logs / OPTIONS_FILE} is damaged")
    options = current_tasks(saved["options"])
    return Member(logs.name, saved["kind"], options, saved.get("label"), saved.get("model_digest"))


def started_members(group: RunFolder) -> Iterator[Member]:
    """Yield each member that is on disk, whether or not it is still asked for."""
    return filter(None, map(_as_started, list_runs(group.logs / identity.MEMBERS)))


def finished_members(group: RunFolder) -> list[Member]:
    return [member for member in started_members(group) if member_folder(group, member).is_finished]


def model_digest(options: Mapping[str, Any], roots: Mapping[str, Any]) -> str | None:
    """Return a hash of the model that the options load. It is None if they load none, or if that has gone."""
    if "load" not in options:
        return None
    try:
        return model_file_digest(find_model(options["load"], **roots_in(roots)))
    except (InputError, OSError):  # a member that has started no longer needs it
        return None


def default_name(kind: str, options: Mapping[str, Any], roots: Mapping[str, Any]) -> str:
    """Return a name that follows from the options. The user's code and a loaded model count by their content."""
    loaded = {"load": model_digest(options, roots)} if "load" in options else {}
    return f"{kind}-{settings_key({**options, **loaded})[:8]}"


def is_same_member(saved: Member, now: Member, spelt_out: bool) -> bool:
    """Return whether two members have the same options, even if the files that they name have moved.

    With `spelt_out`, every option is listed. An option that a later release added then does not count as a difference.
    """
    if saved.kind != now.kind or not (spelt_out or saved.options.keys() == now.options.keys()):
        return False
    if saved.model_digest and now.model_digest:
        is_same_model = saved.model_digest == now.model_digest
    else:
        is_same_model = saved.options.get("load") == now.options.get("load")
    names = (saved.options.keys() & now.options.keys()) - {"load"}
    return is_same_model and all(is_same_setting(saved.options[name], now.options[name]) for name in names)


def check_member(group: RunFolder, member: Member) -> None:
    """Raise InputError unless what is on disk under the member's name is this same run, or nothing."""
    folder = member_folder(group, member)
    if not is_run(folder.logs):
        if folder.logs.exists() and not is_vacant(folder) and any(folder.logs.glob("[!.]*")):
            raise InputError(f"{folder.logs} has no run.json: put that back, or rename the folder to run it again")
        return
    folder.last_result()  # refuses one that is damaged
    recorded = _as_started(folder.logs)
    saved = recorded or Member(member.name, identity.about(folder.logs)["kind"], folder.settings())
    if not is_same_member(saved, member, spelt_out=recorded is None or group.kind != "batch"):
        cause = "with other options"
        if member.model_digest and saved.model_digest not in (None, member.model_digest):
            cause = f"from another model than {member.options['load']} is now"
        raise InputError(
            f"{folder.logs} was started {cause}: rename that run, or give this {group.kind} another --name"
        )


def outdated_members(group: RunFolder, members: Sequence[Member]) -> list[Member]:
    """Return the members that must start again, because the user's code has been edited since they started.

    If one of them did not finish, the edit is taken to be the fix. If all of them finished, starting again would
    replace sound results without being asked to, so this raises InputError.
    """
    edited = [member for member in members if member_folder(group, member).edited_code(member.options)]
    if edited and all(member_folder(group, member).is_finished for member in edited):
        folder = member_folder(group, edited[0])
        code = edited[0].options[folder.edited_code(edited[0].options)[0]]
        raise InputError(
            f"{code} has been edited since {folder.logs} was trained with it, and results of two versions are "
            f"never pooled: undo the edit, or start a new {group.kind} with another --name"
        )
    for member in edited:
        if member_folder(group, member).state() == "running":
            raise InputError(f"the run {member.name} is in use by another process")
    return edited


def set_aside(group: RunFolder, members: Sequence[Member]) -> None:
    """Move these members out of the group's results. Each stays a whole run, in the folder `earlier`."""
    folders = [member_folder(group, member) for member in members]
    # The unfinished ones move last. If this process is killed, they still show that the edit was a fix.
    for folder in sorted(folders, key=lambda folder: not folder.is_finished):
        models = unused_path(group.models / SET_ASIDE, folder.name)
        logs = group.logs / SET_ASIDE / models.name
        if logs.exists():
            logs = unused_path(logs.parent, folder.name)
        logs.parent.mkdir(exist_ok=True)
        folder.logs.rename(logs)
        if folder.models.is_dir():
            models.parent.mkdir(exist_ok=True)
            folder.models.rename(models)
            identity.pair(logs, models, folder.kind)


def _move_stray_models(folder: RunFolder, observer: Observer) -> None:
    """Clear a new member's model folder. Models whose log folder was renamed follow it, and others get a new name."""
    owners = (logs.name for logs in list_runs(folder.logs.parent) if identity.uses(logs, folder.models))
    root = folder.models.parent
    place = next((root / name for name in owners if not (root / name).exists()), None)
    place = folder.models.rename(place or unused_path(root, f"{folder.models.name}-earlier"))
    observer.note(f"The earlier models of {folder.name} are now in {place}.")


def prepare_member(group: RunFolder, member: Member, settings: TrainConfig, observer: Observer) -> RunFolder:
    """Return the member's folders, made if need be. Raise InputError if another run owns them."""
    folder = member_folder(group, member)
    if is_run(folder.logs):
        identity.check_owner(folder.logs, folder.models)
    else:
        if folder.models.exists() and not is_vacant(folder):
            _move_stray_models(folder, observer)
        place = {"name": member.name, "log_dir": str(folder.logs.parent), "model_dir": str(folder.models.parent)}
        try:
            create_run(member.kind, settings.renewed(place), member.name).save_settings(settings)
        except InputError as error:  # a full disk is the whole group's trouble
            raise RunError(f"{error}. What was saved before still stands.") from None
    if not (folder.logs / OPTIONS_FILE).exists():
        record = {name: value for name, value in member._asdict().items() if name not in ("name", "settings")}
        write_json(folder.logs / OPTIONS_FILE, record)
    return folder


def key_without_seed(member: Member) -> str:
    """Return a key that is equal for members that differ only in their seed."""
    return digest({"": member.kind} | {name: value for name, value in member.options.items() if name != "seed"})


class MemberSettings:
    """Works out the settings in force for each member.

    Args:
        config: where the group's jobs run.
        group: the run that the group goes on with, if any.
        members: those whose saved settings count, if they have any.
        tuned_for: the GPUs that the group started on. Its budgets follow them, wherever it goes on.
    """

    def __init__(
        self, config: BatchConfig, group: RunFolder | None, members: Sequence[Member], tuned_for: Sequence[int]
    ) -> None:
        self._config = config
        self._tuned_for = tuple(tuned_for)
        folders = {member.name: member_folder(group, member) for member in members} if group else {}
        self._saved: dict[str, TrainConfig] = {
            name: saved_settings(KINDS[folder.kind], folder) for name, folder in folders.items() if is_run(folder.logs)
        }
        self._finished = {name for name, folder in folders.items() if folder.is_finished}
        # A seed that is added later must be like the others, even if a new release has other defaults.
        started = (member for member in reversed(members) if member.name in self._saved)
        self._other_seeds = {key_without_seed(member): self._saved[member.name] for member in started}

    def of(self, member: Member, turn: int) -> TrainConfig:
        """Return the member's settings. `turn` is its place in the group, which picks its GPU."""
        try:
            config = self._build(member, turn)
            if member.name not in self._finished:
                for code in code_in(dict(config)).values():
                    code.load()  # only then does it travel to a worker on another machine
        except InputError as error:
            raise InputError(f"run {member.name}: {error}") from None
        return config

    def _build(self, member: Member, turn: int) -> TrainConfig:
        check_not_hidden(member.options.get("load"), self._config.name)
        # The user's files are taken from where they are now.
        files = code_in(member.options) | ({"load": member.options["load"]} if "load" in member.options else {})
        if member.name in self._saved:
            config = self._saved[member.name].renewed(files)
        elif other_seed := self._other_seeds.get(key_without_seed(member)):
            config = other_seed.renewed(files | {"seed": member.options.get("seed", TrainConfig.undecided()["seed"])})
        else:
            config = member.settings or self._afresh(member, turn)
        if member.name not in self._finished:
            config = config.renewed(self._placement(member, self._config.gpu_ids, turn))
            if member.kind == "evolve":  # unless the workers were given, its shared policy keeps to the usual number
                config = config.renewed({"workers": self._config.workers}, self._config.origin("workers"))
            config.check()
        return config

    def _afresh(self, member: Member, turn: int) -> TrainConfig:
        options = member.options | self._placement(member, self._tuned_for, turn)
        return configure(options) if member.kind == "evolve" else configure_training(options)

    def _placement(self, member: Member, gpu_ids: tuple[int, ...], turn: int) -> dict[str, Any]:
        """Return where the member runs: an evolution has all the workers, and a training has one."""
        if member.kind == "evolve":
            return self._config.model_dump(exclude={"name"}) | {"gpu_ids": gpu_ids}
        roots = self._config.model_dump(include={"log_dir", "model_dir"})
        return roots | {"workers": 1, "gpu_ids": gpu_in_turn(gpu_ids, turn)}
