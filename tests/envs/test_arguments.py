"""Odd but legal arguments work like plain ones, and bad ones are named."""

import gymnasium as gym
import numpy as np
import pytest

from walker import InputError
from walker.envs.courses import choose_terrain
from walker.physics.terrain import GRASS_COURSE, HARDCORE_COURSE

ENV_ID = "walker/BipedalWalker-v0"
ACTION = np.array([1, 0, -1, 1], np.float32)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both_envs = pytest.mark.parametrize("make", [gym.make, gym.make_vec])


def walk(make, action=ACTION, seed=0, **keywords):
    env = make(ENV_ID, **keywords).unwrapped
    env.reset(seed=seed)
    if make is gym.make_vec:
        action = action[None] if isinstance(action, np.ndarray) else [action]
    return [env.step(action)[0] for _ in range(3)]


@both_envs
@pytest.mark.parametrize(
    ("odd", "plain"),
    [
        ({"scale_legs": np.float32(1.5)}, {"scale_legs": 1.5}),
        ({"scale_legs": np.int64(2)}, {"legs": [2.0] * 8}),
        ({"legs": np.full(8, 0.5), "scale_legs": np.array(2)}, {}),
        ({"legs": (1,) * 8, "terrain": {}}, {}),
        ({"legs": [0.1] * 8, "scale_legs": 2}, {"scale_legs": 0.2}),
        ({"difficulty": np.int8(1)}, {"hardcore": np.True_}),
        ({"terrain": {"roughness": np.float16(2)}}, {"terrain": {"roughness": 2.0}}),
        ({"torque": np.float32(0.5), "gravity": 1}, {"torque": 0.5}),
        ({"seed": np.int64(3)}, {"seed": 3}),
        ({"action": (1, 0, -1, 1)}, {}),
        ({"action": ACTION.astype(np.float64)}, {}),
        ({"action": ACTION.astype(np.float16)}, {}),
        ({"action": ACTION.repeat(2)[::2]}, {}),
        ({"action": np.array([127, 0, -128, 5], np.int8)}, {}),
        ({"action": [1e300, 0, -1e300, 2]}, {}),
        ({"action": ACTION > 0}, {"action": ACTION.clip(0)}),
    ],
    ids=str,
)
def test_odd_arguments_work_like_plain_ones(make, odd, plain):
    np.testing.assert_array_equal(walk(make, **odd), walk(make, **plain))


@both_envs
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("scale_legs", [0, -1, 0.19, 3.01, np.nan, np.inf, "1,2", None, [1, 2, 3]]),
        ("legs", [[1] * 7, 1.0, [1] * 7 + [0], [1] * 7 + [np.nan], "11111111", [[1] * 8, [1] * 7]]),
        ("difficulty", [-0.1, 3.1, np.nan, "hard"]),
        ("terrain", [{"stumps": 1}, 0.5, "rough"]),
        ("torque", [0, 5.1, np.nan, "1", None, [1, 2]]),
        ("level", [(0,) * 7 + (1,)]),
        ("seed", [-1, 1.5, "1", [1, 2]]),
        (
            "action",
            [[np.nan, 0, 0, 0], [0, 0, 0, np.inf], [0] * 3, [0] * 5, [[0] * 4], 0.0, None, list("1111"), [1j] * 4],
        ),
    ],
)
def test_bad_arguments_are_refused_by_name(make, name, values):
    for value in values:
        with pytest.raises(InputError, match=name):
            walk(make, **{name: value})


@both_envs
@pytest.mark.parametrize("value", [-1, 3.5, np.nan, None])
def test_a_bad_dial_is_named(make, value):
    with pytest.raises(InputError, match="pit_width"):
        make(ENV_ID, terrain={"pit_width": value})


@both_envs
@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"scale_leg": 1}, "did you mean scale_legs?"),
        ({"gravty": 1}, "did you mean gravity?"),
        ({"pit_width": 1}, "terrain={'pit_width'"),
        ({"level": (11, 0, 0, 0, 0, 0, 0, 1)}, "R must be from 0 to 10"),
        ({"level": (np.nan,) * 8}, "R must be from 0 to 10"),
        ({"level": 3}, "level takes shape"),
        ({"terrain": {"roughness": 2}}, "roughness does not apply"),
        ({"difficulty": 1}, "difficulty does not apply"),
    ],
)
def test_unknown_and_misplaced_keywords_are_explained(make, keywords, complaint):
    with pytest.raises(InputError) as refusal:
        make("walker/BipedalWalkerLevel-v0", **keywords)
    assert complaint in str(refusal.value)


@pytest.mark.parametrize("name", ["num_envs", "threads", "max_episode_steps"])
@pytest.mark.parametrize("value", [0, -1, 2.5, "2", 10**9])
def test_bad_counts_are_refused(name, value):
    with pytest.raises(InputError, match=name):
        gym.make_vec(ENV_ID, **{name: value})


def test_the_vector_env_says_what_it_cannot_do():
    with pytest.raises(InputError, match="does not render"):
        gym.make_vec(ENV_ID, render_mode="rgb_array")
    envs = gym.make_vec(ENV_ID)
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([ACTION])


@both_envs
def test_a_refused_action_leaves_the_episode_as_it_was(make):
    env = make(ENV_ID).unwrapped
    env.reset(seed=0)
    action = ACTION.reshape(env.action_space.shape)
    with pytest.raises(InputError):
        env.step(action * np.nan)
    np.testing.assert_array_equal(env.step(action)[0], walk(make)[0])


@both_envs
def test_legs_too_long_for_the_lidar_bring_a_warning(make):
    with pytest.warns(UserWarning, match="lidar"):
        blind = walk(make, scale_legs=2.5)
    assert (np.array(blind)[..., 14:] == 1).all()


def test_difficulty_spans_the_courses_and_dials_override_it():
    assert choose_terrain(True, 0) == choose_terrain(False) == GRASS_COURSE
    assert choose_terrain(False, 1) == choose_terrain(True) == HARDCORE_COURSE
    assert choose_terrain(True, 0.5, {"pit_width": 2}) == (1, 0.5, 2, 0.5, 0.5, 1, 1, 1)
    assert choose_terrain(False, None, {"stair_height": 0.5}) == (1, 0, 0, 0.5, 1, 0, 0, 1)
