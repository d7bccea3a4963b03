"""A run's two folders. One process at a time may write to them, and none is ever overwritten."""

import itertools
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import tomli_w
from filelock import FileLock, Timeout

from walker.config.fields import suggestion
from walker.config.toml import read_toml
from walker.errors import InputError, RunError
from walker.support.files import expanded, write_atomically

FORMAT_VERSION = 1
LOCK_WAIT = 0.5  # seconds: a reader holds the lock for an instant, to see whether the run is going


def check_version(version: int, source: object) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{source} has format {version}, newer than this walker's {FORMAT_VERSION}: upgrade walker")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
        check_version(content["format_version"], path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
        raise InputError(f"{path} is damaged") from None
    return dict(content)


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_atomically(path, json.dumps({"format_version": FORMAT_VERSION} | content, indent=1) + "\n")


@dataclass(frozen=True)
class RunFolder:
    """`kind` is the command that made it: train, evolve, sweep or batch."""

    logs: Path
    models: Path
    kind: str

    @property
    def name(self) -> str:
        return self.logs.resolve().name

    @property
    def best_model(self) -> Path:
        return self.models / "best.pt"

    @property
    def checkpoint(self) -> Path:
        return self.models / "last.pt"

    def settings(self) -> dict[str, Any]:
        return read_toml(self.logs / "config.toml")

    def save_settings(self, settings: dict[str, Any]) -> None:
        """The name is left out, so that the file can start another run."""
        kept = {name: value for name, value in settings.items() if name != "name"}
        write_atomically(self.logs / "config.toml", tomli_w.dumps(kept))

    def result(self) -> dict[str, Any] | None:
        """With the paths as they are now: the stored ones held only where the run was started."""
        path = self.logs / "result.json"
        return read_json(path) | self._about() if path.exists() else None

    def _about(self) -> dict[str, str]:
        return {"kind": self.kind, "name": self.name, "logs": str(self.logs), "model": str(self.best_model)}

    def finish(self, result: dict[str, Any]) -> dict[str, Any]:
        """Write result.json, which marks the run as finished, and return what it holds."""
        write_json(self.logs / "result.json", self._about() | result)
        return read_json(self.logs / "result.json")

    def reopen(self, settings: dict[str, Any]) -> None:
        (self.logs / "result.json").unlink(missing_ok=True)
        self.save_settings(settings)

    def state(self) -> str:
        """finished, running or stopped."""
        if (self.logs / "result.json").exists():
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
        """The system frees the lock when its holder dies, however that happens."""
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


def _claim(logs: Path, models: Path) -> bool:
    """Making the folder is the claim: of two runs that want one name, just one succeeds."""
    for root in (models.parent, logs.parent):
        root.mkdir(parents=True, exist_ok=True)
    if models.exists():
        return False
    try:
        logs.mkdir()
    except FileExistsError:
        return False
    try:
        models.mkdir(exist_ok=models.resolve() == logs.resolve())
    except OSError:
        logs.rmdir()
        raise
    return True


def create_run(kind: str, settings: dict[str, Any], stem: str) -> RunFolder:
    """It takes the name in `settings`, or else one made of `stem`, the date and the time."""
    log_dir, model_dir = (expanded(settings[root]) for root in ("log_dir", "model_dir"))
    dated = f"{stem}-{datetime.now():%Y%m%d-%H%M%S}"
    numbered = (dated if number == 1 else f"{dated}-{number}" for number in itertools.count(1))
    try:
        for name in [settings["name"]] if settings.get("name") else numbered:
            if _claim(log_dir / name, model_dir / name):
                run = RunFolder(log_dir / name, model_dir / name, kind)
                run.save_settings(settings)
                # A relative path still holds after both folders have moved.
                models = os.path.relpath(run.models.resolve(), run.logs.resolve())
                write_json(run.logs / "run.json", {"kind": kind, "models": models})
                return run
    except OSError as error:
        raise InputError(f"cannot write to {error.filename}: {error.strerror}") from None
    raise InputError(f"the run {name} already exists: choose another --name, or continue it with --resume")


def is_run(logs: Path) -> bool:
    try:
        return (logs / "run.json").is_file()
    except OSError as error:  # such as a folder of someone else's
        raise InputError(f"cannot read {logs}: {error.strerror}") from None


def open_run(name: str | Path, log_dir: str | Path = "logs", model_dir: str | Path | None = None) -> RunFolder:
    """By its name or by its log folder."""
    root = expanded(log_dir)
    for logs in (root / name, expanded(name)):
        if is_run(logs):
            about = read_json(logs / "run.json")
            if not all(isinstance(about.get(key), str) for key in ("kind", "models")):
                raise InputError(f"{logs / 'run.json'} is damaged")
            models = Path(os.path.normpath(logs / about["models"]))
            if not models.is_dir():
                models = (logs.resolve() / about["models"]).resolve()
            if model_dir is not None:
                models = expanded(model_dir) / logs.resolve().name
            return RunFolder(logs, models, about["kind"])
    known = [run.name for run in list_runs(root)]
    raise InputError(f"no run {name} in {root}{suggestion(str(name), known)}")


def list_runs(log_dir: str | Path) -> list[Path]:
    """Their log folders, oldest first."""
    markers = sorted(expanded(log_dir).glob("*/run.json"), key=lambda path: path.stat().st_mtime)
    return [marker.parent for marker in markers]
