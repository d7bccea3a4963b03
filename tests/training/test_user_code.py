"""The user's own network, reward, fitness, algorithm and curriculum."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import walker
from tests.conftest import ROOT, flags
from tests.training.kit import QUICK, metrics_of, remains, stopped_after
from walker.runs.models import load_model

EXAMPLES = {
    "network": "my_network.py:layer_norm",
    "reward": "my_network.py:upright",
    "algo": "my_algorithm.py:KlPenalty",
    "curriculum": "my_curriculum.py:RisingGravity",
}


@pytest.fixture(autouse=True)
def examples(cli, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("option", EXAMPLES)
def test_each_example_changes_the_training_and_resumes_from_any_folder(cli, option, monkeypatch, tmp_path):
    options = QUICK | {"max_episode_length": 12}
    walker.train(**options, name="plain")
    walker.train(**options, **{option: EXAMPLES[option]}, name="unbroken")
    with stopped_after(5):
        assert cli(*flags(**options, **{option: EXAMPLES[option]}, name="run")).status == 130
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir("logs")
        assert cli("--resume", tmp_path / "logs/run").status == 0
    assert remains("run") == remains("unbroken")
    assert remains("run")["weights"] != remains("plain")["weights"]


def test_objects_reach_a_second_worker_and_are_asked_for_again_on_resuming(tmp_path):
    seen = tmp_path / "seen"
    seen.mkdir()

    def reward(step):
        (seen / str(os.getpid())).touch()
        if len(list(seen.iterdir())) == 2 and os.getpid() == parent:
            raise KeyboardInterrupt
        return step.reward

    parent = os.getpid()
    own = {"reward": reward, "network": lambda inputs, outputs: torch.nn.Linear(inputs, outputs)}
    with pytest.raises(KeyboardInterrupt):
        walker.train(**QUICK | {"workers": 2, "total_steps": 10**9, "step_test": 1000}, **own, name="run")
    with pytest.raises(walker.InputError, match="give it again"):
        walker.train(resume="run", total_steps=256, workers=1)
    shutil.rmtree(seen)
    seen.mkdir()
    assert walker.train(resume="run", total_steps=256, workers=1, **own).steps >= 256
    with pytest.raises(walker.InputError, match="--network"):
        walker.load_policy("run")


def test_a_reward_sees_each_step_and_cannot_spoil_the_rollout():
    def vandal(step):
        assert (step.observation.shape, step.action.shape) == ((8, 32, 24), (8, 32, 4))
        assert step.energy.shape == step.fell.shape == (8, 32)
        assert step.action.abs().max() <= 1
        for tensor in (step.observation, step.action, step.energy):
            tensor.zero_()
        return step.reward

    walker.train(**QUICK, name="plain")
    walker.train(**QUICK, reward=vandal, name="own")
    assert remains("own") == remains("plain")


def test_a_snapshot_with_numpy_keys_and_views_comes_back_on_resuming():
    class Keeper:
        def __init__(self, config):
            pass

        def update(self, learner, experience):
            pass

        def snapshot(self):
            return {np.int64(3): np.arange(3)[::-1], (np.float32(0.5), "a"): torch.ones(2, requires_grad=True)}

        def restore(self, snapshot):
            restored.append({key: value.tolist() for key, value in snapshot.items()})

    restored = []
    walker.train(**QUICK, algo=Keeper, name="run")
    walker.train(resume="run", total_steps=2 * QUICK["total_steps"], algo=Keeper)
    assert restored == [{3: [2, 1, 0], (0.5, "a"): [1, 1]}]


def test_the_tester_selects_by_the_fitness():
    def brief(episodes):
        return -episodes.returns.mean()

    options = QUICK | {"step_test": 1, "lr": 0.03}
    results = {
        name: walker.train(**options, fitness=fitness, name=name)
        for name, fitness in (("plain", "return"), ("own", brief))
    }
    plain, own = ([float(row["fitness"]) for row in metrics_of(name)] for name in results)
    assert own == pytest.approx([-fitness for fitness in plain])
    assert load_model("own").steps != load_model("plain").steps


FAULTY = """import torch
def raises(*arguments):
    return 1 / 0
def misshapen(step):
    return step.reward[0]
def not_a_number(anything):
    return anything[0] * float("nan") if torch.is_tensor(anything[0]) else float("nan")
def narrow(inputs, outputs):
    return torch.nn.Linear(inputs, 3)
def unfit(inputs, outputs):
    return torch.nn.Linear(5, outputs)
class Empty:
    def __init__(self, *arguments): pass
class Wild(Empty):
    def sample(self, progress): return "grass"
class Late(Empty):
    def update(self, learner, experience):
        learner.missing()
class Unstable(Empty):
    def update(self, learner, experience):
        learner.step(learner.evaluate(experience).values.mean() * float("nan"))
class Forgetful(Late):
    def snapshot(self): return {}
class Wordy(Forgetful):
    def snapshot(self): return {"names": torch.zeros(1).numpy().astype(str)}
    def restore(self, snapshot): pass
class Private(Empty):
    def update(self, learner, experience):
        next(learner.network.parameters()).data += 1
class Listless(Empty):
    def __init__(self, config, rng): self.config = config
    def sample(self, progress):
        from walker.extend import Task
        return Task(self.config.walker_body, self.config.terrain)
    def levels(self): return [3]
"""


@pytest.mark.parametrize(
    ("option", "name", "status", "said"),
    [
        *[(option, "raises", 2, "line 3: ZeroDivisionError") for option in (*EXAMPLES, "fitness")],
        ("reward", "misshapen", 2, "line 4: misshapen must return a tensor of [step, walker]"),
        ("reward", "not_a_number", 2, "line 6: not_a_number returned a reward that is NaN"),
        ("fitness", "not_a_number", 2, "line 6: not_a_number must return one finite number"),
        ("network", "narrow", 2, "line 8: narrow must give a module from [3, 24] to [3, 8]"),
        ("network", "unfit", 2, "line 10: RuntimeError"),
        ("algo", "Empty", 2, "line 13: Empty needs a method update"),
        ("curriculum", "Wild", 2, "line 15: Wild gave a task that must be a Task"),
        ("algo", "Late", 1, "line 18: AttributeError"),
        ("algo", "Unstable", 1, "line 20: Unstable may be giving NaN"),
        ("algo", "Forgetful", 2, "line 23: Forgetful needs both snapshot and restore"),
        ("algo", "Wordy", 2, "line 25: TypeError: snapshot() may hold only"),
        ("algo", "Private", 1, "line 28: Private changed the weights itself"),
        ("curriculum", "Listless", 1, "line 31: TypeError"),
        ("reward", "raise", 2, "did you mean raises?"),
    ],
)
def test_a_fault_names_the_users_file_and_line(cli, option, name, status, said):
    Path("faulty.py").write_text(FAULTY)
    done = cli(*flags(**QUICK | {"total_steps": 10**4}, **{option: f"faulty.py:{name}"}, name="run"))
    assert (done.status, "faulty.py" in done.err, said in done.err) == (status, True, True), done.err
    assert Path("logs/run").exists() == (status == 1)
