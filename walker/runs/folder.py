"""A run's two folders. One process at a time may write to them, and none is ever overwritten."""

import itertools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import tomli_w
from filelock import FileLock, Timeout

from walker.config.origins import split_saved
from walker.config.settings import Settings, roots_in
from walker.errors import InputError, RunError
from walker.runs import identity
from walker.runs.formats import FORMAT_VERSION as FORMAT_VERSION
from walker.runs.formats import check_version as check_version
from walker.runs.formats import read_json as read_json
from walker.runs.formats import write_json as write_json
from walker.runs.identity import is_run as is_run
from walker.runs.migrations import current_code_digests, current_config, current_result
from walker.runs.tables import append_rows, read_rows
from walker.support.files import expanded, sync_to_disk, write_atomically
from walker.support.spelling import suggestion
from walker.support.toml import read_toml
from walker.support.user_code import code_in

LOCK_WAIT = 0.5  # seconds: a reader holds the lock for an instant, to see whether the run is going
REOPENED, DRAFT = ".reopened", "draft."
UNFINISHED = "unfinished"  # in an evolution's model folder: the checkpoints of the trainings that follow its search
CODE_FILE, STATUS_FILE = "code.json", "status.json"


def _digests(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the digests of the user's code, by option, leaving out any whose file is gone."""
    digests = {}
    for option, code in code_in(settings).items():
        with suppress(InputError):
            digests[option] = code.digest
    return digests


@dataclass(frozen=True)
class RunFolder:
    """A run's log folder and model folder. `kind` is the command that made it, such as train or sweep.

    A finished run that goes on keeps its result and its models until `finish` has whole new ones. Meanwhile it
    writes drafts, and with `drafting`, `best_model` names one.
    """

    logs: Path
    models: Path
    kind: str
    drafting: bool = False

    @property
    def name(self) -> str:
        return self.logs.resolve().name

    @property
    def best_model(self) -> Path:
        return self.draft("best.pt") if self.drafting else self.models / "best.pt"

    def draft(self, name: str) -> Path:
        """Return where to write the model that is to have this name."""
        return self.models / (DRAFT + name if (self.logs / "result.json").exists() else name)

    @property
    def checkpoint(self) -> Path:
        return self.models / "last.pt"

    def settings(self) -> dict[str, Any]:
        """Return the values in config.toml, without their origins."""
        return split_saved(read_toml(self.logs / "config.toml"))[0]

    def origins(self) -> dict[str, str]:
        """Return where each value in config.toml came from."""
        return split_saved(current_config(read_toml(self.logs / "config.toml"), self.logs))[1]

    def save_settings(self, settings: Settings) -> None:
        """Write config.toml, and the digests of the user's code."""
        write_atomically(self.logs / "config.toml", tomli_w.dumps(settings.saved()))
        if digests := _digests(dict(settings)):
            write_json(self.logs / CODE_FILE, {"digests": self.code_digests() | digests})

    def code_digests(self) -> dict[str, str]:
        """Return the digest of the user's code that the run last used, by option. Older formats have none."""
        with suppress(InputError, KeyError):
            return dict(read_json(self.logs / CODE_FILE)["digests"])
        return {}

    def edited_code(self, settings: Mapping[str, Any]) -> list[str]:
        """Return the options whose code is not what the run last used. Ask before `reopen`, which records it."""
        recorded = current_code_digests(self.code_digests(), code_in(settings))
        return [option for option, digest in _digests(settings).items() if recorded.get(option, digest) != digest]

    @property
    def is_finished(self) -> bool:
        return (self.logs / "result.json").exists() and not (self.logs / REOPENED).exists()

    def result(self) -> dict[str, Any] | None:
        """Return what result.json holds, or None unless the run is finished."""
        return self.last_result() if self.is_finished else None

    def last_result(self) -> dict[str, Any] | None:
        """Return the latest result, even if the run has since been resumed, with its paths as they are now."""
        path = self.logs / "result.json"
        if not path.exists():
            return None
        return current_result(read_json(path), self.kind, self.logs, read_rows) | self._about()

    def _about(self) -> dict[str, str]:
        return {"kind": self.kind, "name": self.name, "logs": str(self.logs), "model": str(self.best_model)}

    def finish(self, result: dict[str, Any]) -> dict[str, Any]:
        """Write result.json, which marks the run as finished, and return what it holds."""
        for pending in self.logs.glob("*.pending"):
            append_rows(pending.with_suffix(""), (), [])
        # From here on there are only renames, so a full disk cannot part a model from its result.
        write_json(self.logs / f"{DRAFT}result.json", self._about() | result)
        for draft in (*self.models.glob(f"{DRAFT}*.pt"), self.logs / f"{DRAFT}result.json"):
            draft.replace(draft.with_name(draft.name.removeprefix(DRAFT)))
        sync_to_disk(self.models, self.logs)
        (self.logs / REOPENED).unlink(missing_ok=True)
        (self.logs / STATUS_FILE).unlink(missing_ok=True)
        return read_json(self.logs / "result.json")

    def reopen(self, settings: Settings) -> None:
        """Mark the run as unfinished again, with these settings.

        This is the first change that a resume makes to the files, so do every check that may refuse it beforehand.
        """
        if (self.logs / "result.json").exists():
            (self.logs / REOPENED).touch()
        for draft in self.models.glob(f"{DRAFT}*.pt"):
            draft.unlink()
        self.save_settings(settings)
        if is_run(self.logs):  # last, for run.json may then name a format that config.toml must have
            identity.pair(self.logs, self.models, self.kind)

    def state(self) -> str:
        """Return "finished", "running" or "stopped"."""
        if self.is_finished:
            return "finished"
        try:
            with FileLock(self.logs / ".lock", timeout=0):
                return "stopped"
        except Timeout:
            return "running"
        except OSError:  # someone else's folder
            return "stopped"

    @contextmanager
    def held(self) -> Iterator[None]:
        """Lock the run against other writers. The system frees the lock when its holder dies, however that happens."""
        lock = FileLock(self.logs / ".lock", timeout=LOCK_WAIT)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"the run {self.name} is in use by another process") from None
        except OSError as error:
            raise InputError(f"cannot write to {self.logs}: {error.strerror}") from None
        try:
            yield
        except OSError as error:
            raise RunError(
                f"cannot write {error.filename or self.logs}: {error.strerror}. What was saved before still stands."
            ) from None
        finally:
            lock.release()


def _start_files(run: RunFolder) -> list[Path]:
    """Return the files that the start of a run may leave behind."""
    files = (
        run.logs / "config.toml",
        run.logs / CODE_FILE,
        run.logs / identity.RUN_FILE,
        run.models / identity.MODELS_FILE,
    )
    return [*files, *(file.with_name(f".{file.name}.partial") for file in files), run.logs / ".lock"]


def is_vacant(run: RunFolder) -> bool:
    """Return whether the name is free: its folders are absent, or hold only what a failed start leaves behind."""
    folders = [folder for folder in (run.logs, run.models) if folder.exists()]
    if not all(folder.is_dir() for folder in folders) or is_run(run.logs):
        return False
    held = {path for folder in folders for path in folder.iterdir()}
    ours = identity.named_logs(run.models) == run.logs.resolve()
    return all(path in _start_files(run) and (ours or path.name.startswith(".")) for path in held)


def _claim(run: RunFolder, settings: Settings) -> bool:
    """Make the run's folders, and return whether that worked. If two runs want the same name, only one gets it."""
    for root in (run.models.parent, run.logs.parent):
        root.mkdir(parents=True, exist_ok=True)
    if not is_vacant(run):
        return False
    run.logs.mkdir(exist_ok=True)
    try:
        with FileLock(run.logs / ".lock", timeout=0):
            if not is_vacant(run):
                return False
            run.models.mkdir(exist_ok=True)
            run_id = identity.mark_models(run.logs, run.models)
            run.save_settings(settings)
            identity.mark_logs(run.logs, run.models, run.kind, run_id)
    except Timeout:
        return False
    except OSError:
        for remove in (*(file.unlink for file in _start_files(run)), run.models.rmdir, run.logs.rmdir):
            with suppress(OSError):
                remove()
        raise
    return True


def create_run(kind: str, settings: Settings, stem: str) -> RunFolder:
    """Make a run, under the name in `settings` or else one made of `stem`, the date and the time."""
    log_dir, model_dir = map(expanded, roots_in(dict(settings)).values())
    chosen = dict(settings).get("name")
    dated = f"{stem}-{datetime.now():%Y%m%d-%H%M%S}"
    numbered = (dated if number == 1 else f"{dated}-{number}" for number in itertools.count(1))
    try:
        for name in [chosen] if chosen else numbered:
            run = RunFolder(log_dir / name, model_dir / name, kind)
            if _claim(run, settings):
                return run
    except OSError as error:
        raise InputError(f"cannot write to {error.filename}: {error.strerror}") from None
    raise _name_is_taken(run)


def check_name_is_free(kind: str, settings: Mapping[str, Any]) -> None:
    """Raise InputError if `create_run` would find the name taken. Call it early, to fail before any slow work."""
    if name := settings.get("name"):
        run = RunFolder(expanded(settings["log_dir"]) / name, expanded(settings["model_dir"]) / name, kind)
        with suppress(OSError):  # which `create_run` reports
            if not is_vacant(run):
                raise _name_is_taken(run)


def _name_is_taken(run: RunFolder) -> InputError:
    if not is_run(run.logs):
        return InputError(f"{run.models if run.models.exists() else run.logs} already exists: choose another --name")
    return InputError(f"the run {run.logs.name} already exists: choose another --name, or continue it with --resume")


def places_of(name: str | Path, root: Path) -> list[Path]:
    """Return the folders under `root` that a name may stand for: its own, or for GROUP/MEMBER the member's."""
    path = root / expanded(name)
    return [path, path.parent / identity.MEMBERS / path.name] if len(Path(name).parts) > 1 else [path]


def find_run(name: str | Path, log_dir: str | Path = "logs") -> Path | None:
    """Return the log folder of the run that a name, GROUP/MEMBER or a path stands for, if there is one."""
    roots = [expanded(log_dir), Path()]
    if str(name).startswith(("./", ".\\")):
        roots.reverse()
    return next((logs for root in roots for logs in places_of(name, root) if is_run(logs)), None)


def open_run(name: str | Path, log_dir: str | Path = "logs", model_dir: str | Path | None = None) -> RunFolder:
    """Return the run that a name, GROUP/MEMBER or a log folder stands for. Raise InputError if there is none."""
    logs = find_run(name, log_dir)
    if logs is None:
        known = [run.name for run in list_runs(log_dir)]
        members = expanded(log_dir).glob(f"*/{identity.MEMBERS}/*/{identity.RUN_FILE}")
        known += [f"{marker.parents[2].name}/{marker.parent.name}" for marker in members]
        raise InputError(f"no run {name} in {expanded(log_dir)}{suggestion(str(name), known)}")
    models = identity.find_models(logs, None if model_dir is None else expanded(model_dir))
    return RunFolder(logs, models, identity.about(logs)["kind"])


def list_runs(log_dir: str | Path) -> list[Path]:
    """Return the log folders of the runs in `log_dir`, oldest first."""
    markers = sorted(expanded(log_dir).glob("*/run.json"), key=lambda path: path.stat().st_mtime)
    return [marker.parent for marker in markers]
