import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch

import walker
from tests.conftest import ROOT
from walker.learning.episodes import BatchedPolicy
from walker.learning.network import network_of
from walker.runs.models import load_model

OBSERVATIONS = np.random.default_rng(0).normal(0, 4, (6, 5, 24)).astype(np.float32)  # some are clipped
SHAPES = [
    {"model": "MLP"},
    {"model": "MLP", "dead_zone": 0.3},
    {"model": "MLP", "hidden_layers": 1, "stack_frames": 3},
    {"model": "MLP", "hidden_layers": 3, "lstm_size": 8},
    {"model": "CONV", "stack_frames": 1},
    {"model": "CONV", "hidden_layers": 3, "stack_frames": 3, "lstm_size": 8},
]
REMEMBERS = SHAPES[-1]


def actions_of(policy, observations=OBSERVATIONS):
    policy.reset()
    return np.array([policy.act(each) for each in observations])


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_it_acts_as_the_torch_network_and_each_row_of_a_batch_as_if_alone(make_model, shape):
    path = make_model("m.pt", **shape)
    policy, reference = walker.load_policy(path), BatchedPolicy(network_of(load_model(path)), 5)
    together = actions_of(policy)
    assert (together.shape, together.dtype) == ((6, 5, 4), np.float32)
    np.testing.assert_allclose(together, [reference.act(torch.from_numpy(each)) for each in OBSERVATIONS], atol=1e-5)
    for row in range(5):
        np.testing.assert_array_equal(actions_of(policy, OBSERVATIONS[:, row]), together[:, row])


def test_a_mask_clears_only_its_rows(make_model):
    policy = walker.load_policy(make_model("m.pt", **REMEMBERS))
    unbroken, fresh = actions_of(policy)[-1], actions_of(policy, OBSERVATIONS[-1:])[0]
    actions_of(policy, OBSERVATIONS[:-1])
    mask = np.array([True, False, False, True, False])
    policy.reset(mask)
    np.testing.assert_array_equal(policy.act(OBSERVATIONS[-1]), np.where(mask[:, None], fresh, unbroken))
    assert (fresh != unbroken).all()
    with pytest.raises(walker.InputError, match="5 booleans"):
        policy.reset([0, 3])
    with pytest.raises(walker.InputError, match="history of 5 walkers, not 1"):
        policy.act(OBSERVATIONS[0, 0])


def test_a_policy_without_history_takes_any_batch_at_any_time():
    policy = walker.load_policy("stock")
    assert [policy.act(np.zeros(shape)).shape for shape in [(24,), (1, 24), (3, 24)]] == [(4,), (1, 4), (3, 4)]


@pytest.mark.parametrize(
    ("observation", "cause"),
    [
        ((np.zeros(24), {}), "all that reset"),
        (None, "24 numbers, not None"),
        (["1"] * 24, "24 numbers"),
        ([[0] * 24, [0]], "24 numbers"),
        (np.zeros(24, complex), "24 numbers"),
        (np.zeros(23), r"not \(23,\)"),
        (np.zeros((0, 24)), r"not \(0, 24\)"),
        (np.zeros((1, 1, 24)), r"not \(1, 1, 24\)"),
        ([0] * 23 + [np.nan], "finite"),
        ([np.inf] * 24, "finite"),
    ],
)
def test_a_malformed_observation_is_refused_and_leaves_the_history(make_model, observation, cause):
    policy = walker.load_policy(make_model("m.pt", **REMEMBERS))
    expected = actions_of(policy, OBSERVATIONS[:2, 0])[1]
    actions_of(policy, OBSERVATIONS[:1, 0])
    with pytest.raises(walker.InputError, match=cause):
        policy.act(observation)
    np.testing.assert_array_equal(policy.act(OBSERVATIONS[1, 0]), expected)


@pytest.fixture(params=["built in", "own"])
def load(request, make_model):
    if request.param == "own":
        path, network = request.getfixturevalue("own_model")
        return lambda: walker.load_policy(path, network=network)
    path = make_model("m.pt", **REMEMBERS)
    return lambda: walker.load_policy(path)


def test_torchs_global_state_neither_matters_nor_changes(load):
    expected, threads, random_state = actions_of(load()), torch.get_num_threads(), torch.get_rng_state()
    try:
        torch.set_default_dtype(torch.float64)
        torch.set_num_threads(3)
        with torch.device("meta"):
            found = actions_of(load())
        assert (torch.get_default_dtype(), torch.get_num_threads(), torch.is_grad_enabled()) == (torch.float64, 3, True)
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_num_threads(threads)
    np.testing.assert_array_equal(found, expected)
    assert torch.equal(torch.get_rng_state(), random_state)


def test_a_pickled_policy_goes_on_in_mid_episode(load):
    policy = load()
    policy.act(OBSERVATIONS[0])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(policy)).act(OBSERVATIONS[1]), policy.act(OBSERVATIONS[1]))


def test_a_scoring_process_imports_neither_torch_nor_numba(make_model):
    code = """if True:
        import pickle, sys
        from walker.evaluation.episode import play_episode
        course = {"id": "walker/BipedalWalker-v0", "legs": [1] * 8, "difficulty": 0.5}
        play_episode(pickle.load(sys.stdin.buffer), course, 0)
        sys.exit(" ".join({"torch", "numba"} & set(sys.modules)) or 0)
    """
    policy = pickle.dumps(walker.load_policy(make_model("m.pt")))
    subprocess.run([sys.executable, "-c", code], input=policy, cwd=ROOT, check=True)


def test_its_body_makes_its_env(make_model):
    policy = walker.load_policy(make_model("m.pt", scale_legs=1.2, torque=0.7))
    env = gym.make("walker/BipedalWalker-v0", legs=policy.legs, **policy.physics).unwrapped
    assert (env.leg_scales, env.physics) == ((1.2,) * 8, (0.7, 1, 1, 1, 1, 1))
    assert set(walker.load_policy(ROOT / "tests/fixtures/0.1.0/models/training/best.pt").physics.values()) == {1}


def test_a_saved_network_is_never_run_until_it_is_given_again(cli, own_model, tmp_path):
    path, network = own_model
    commands = [
        ["eval", path, "--episodes", 1],
        ["eval", path, "--grid", "torque=1:1:1"],
        ["play", path, "--video", "w.gif"],
        ["export", path, "--onnx", "m.onnx"],
        ["--load", path],
    ]
    for command in commands:
        done = cli(*command)
        assert (done.status, "--network" in done.err) == (2, True)
    for function in (walker.load_policy, walker.evaluate):
        with pytest.raises(walker.InputError, match="network"):
            function(path)
    assert not (tmp_path / "ran").exists()
    assert cli(*commands[0], "--network", network).status == 0
    assert (tmp_path / "ran").exists()
    assert "built-in network" in cli("eval", "stock", "--network", network).err
