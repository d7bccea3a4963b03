"""walker inside other programs: their pools, their threads and their settings."""

import json
import os
import subprocess
import sys

import pytest

import walker
from tests.conftest import ROOT
from tests.support.test_torch_state import torch_state, unusual_torch_state
from tests.training.kit import QUICK, remains

pytestmark = pytest.mark.slow
EVOLUTION = {
    "population": 4, "generations": 1, "steps_per_candidate": 512, "final_steps": 512, "num_envs": 32, "workers": 1,
    "test_episodes": 0, "tester_episodes": 1, "max_episode_length": 20,
}  # fmt: skip
PRELUDE = f"""
import walker, walker.reporting.report
walker.reporting.report.report_training = walker.reporting.report.closing_report = lambda *_: None
QUICK, EVOLUTION = {QUICK}, {EVOLUTION}
"""

FORKED_DAEMON = """
import multiprocessing, torch

def job():
    walker.train(**QUICK | {"hidden_size": 256}, name="alone")
    return walker.evolve(**EVOLUTION, name="evolved")["steps"]

torch.set_num_threads(2)
torch.ones(2000, 2000).exp().sum()  # starts OpenMP's threads, which a fork loses
walker.train(**QUICK, name="before")
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(job))
"""

JOBLIB = """
import joblib
from walker.support.children import SPAWN, start_child

def job():
    import operator
    shared = SPAWN.RawArray("B", 3)
    start_child(operator.setitem, shared, 1, 7).wait()
    return list(shared)

print(joblib.Parallel(n_jobs=2)([joblib.delayed(job)()]))
"""

THREADS_THAT_OUTLIVE_THE_SCRIPT = """
import threading, walker
for seed in (1, 2):
    threading.Thread(target=walker.train, kwargs={options} | {{"seed": seed, "name": f"thread{{seed}}"}}).start()
"""

GLOBAL_STATE = """
import gc, json, logging, multiprocessing, os, random, signal, sys, warnings
import loguru, numpy as np, torch

def state():
    return {
        "environment": dict(os.environ), "main": sys.modules["__main__"], "path": list(sys.path),
        "filters": list(warnings.filters), "loguru": repr(loguru.logger), "logging": logging.root.level,
        "random": random.getstate(), "numpy": np.random.get_state()[1].tolist(),
        "torch": torch.get_rng_state().tolist(),
        "gc": (gc.isenabled(), gc.get_threshold()), "start method": multiprocessing.get_start_method(True),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
    }

warnings.simplefilter("error")
signal.signal(signal.SIGTERM, print)
before = state()
walker.train(**QUICK | {"workers": 2, "test_episodes": 1})
walker.evolve(**EVOLUTION)
print(json.dumps([name for name, value in state().items() if value != before[name]]))
"""


def output_of(script, folder):
    """The script comes on standard input, so that as in a notebook, there is no file that a child could import."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-"], input=script, cwd=folder, env=environment, capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    return done.stdout


def test_it_trains_and_evolves_in_a_daemon_forked_after_torch_was_used(tmp_path):
    assert int(output_of(PRELUDE + FORKED_DAEMON, tmp_path)) >= 4 * 512


def test_a_child_of_a_joblib_worker_shares_memory_with_it(tmp_path):
    assert output_of(JOBLIB, tmp_path) == "[[0, 7, 0]]\n"


def test_threads_and_the_callers_torch_settings_change_no_result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("walker.reporting.report.report_training", lambda *_: None)
    output_of(THREADS_THAT_OUTLIVE_THE_SCRIPT.format(options=QUICK), tmp_path)
    with unusual_torch_state():
        before = torch_state()
        for seed in (1, 2):
            walker.train(**QUICK, seed=seed, name=f"alone{seed}")
        assert torch_state() == before
    assert remains("thread1") == remains("alone1") != remains("alone2") == remains("thread2")


def test_the_callers_global_state_is_left_as_it_was(tmp_path):
    assert json.loads(output_of(PRELUDE + GLOBAL_STATE, tmp_path)) == []
