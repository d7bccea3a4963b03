"""Small trainings, and ways of comparing what they leave behind."""

import json
import re
import signal
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from tests.conftest import TINY, start, wait_until
from walker.config.training import TrainConfig
from walker.runs.models import load_model
from walker.runs.tables import read_rows
from walker.training import loop

# An iteration is 256 steps. The short stagnation window keeps the tester's episodes short.
QUICK = TINY | {"hidden_size": 8, "stagnation_window": 20, "stagnation_distance": 0.5, "step_test": 4}
CLOCKED = ("seconds", "steps_per_second")


def config_of(**options):
    return TrainConfig.build(QUICK | options)


@pytest.fixture(autouse=True)
def no_reports(monkeypatch):
    """Drawing one costs more than these trainings do."""
    monkeypatch.setattr("walker.reporting.report.report_training", lambda *_: None)


def result_in(logs):
    return json.loads((Path(logs) / "result.json").read_text())


def metrics_of(name, root="."):
    return read_rows(Path(root, "logs", name, "metrics.csv"))


def remains(name, root="."):
    """All that a finished training leaves, less what depends on the clock."""
    logs, models = Path(root, "logs", name), Path(root, "models", name)
    return {
        "weights": [
            {key: tensor.tolist() for key, tensor in load_model(models / file).weights.items()}
            for file in ("best.pt", "last.pt")
        ],
        "rows": [{key: row[key] for key in row if key not in CLOCKED} for row in metrics_of(name, root)],
        "lines": [re.findall("Iteration.*", (logs / file).read_text()) for file in ("rank_0.log", "tester.log")],
        "result": [result_in(logs)[key] for key in ("fitness", "steps", "episode_scores")],
    }


@contextmanager
def after_iteration(number, action):
    """Of rank 0, in a training in this process."""
    iterate = loop.iterate

    def iterate_and_act(worker):
        iterate(worker)
        if worker.iteration == number:
            action()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "iterate", iterate_and_act)
        yield


def stopped_after(number):
    return after_iteration(number, lambda: signal.raise_signal(signal.SIGTERM))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def workers_of(pid):
    living = (child for child in psutil.Process(pid).children() if not is_gone(child))
    return [child for child in living if "spawn_main" in str(child.cmdline())]


@contextmanager
def going(folder, *arguments):
    """The real program, as a terminal would start it: in a group of its own, and open to Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = start(folder, *arguments, start_new_session=True)
    signal.signal(signal.SIGINT, before)
    with process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_text(process, path, text, count=1):
    def is_there():
        assert process.poll() is None, process.stderr.read()
        return path.exists() and path.read_text().count(text) >= count

    wait_until(is_there)
