"""A user's own ground: the file, its shape in both simulators, and how training varies it."""

import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import walker
from tests.conftest import needs_onnxruntime
from tests.evaluation.conftest import evaluated
from walker.envs.box2d_ground import draw_ground
from walker.envs.box2d_walker import NearestGround
from walker.envs.profiles import MAX_KEPT_POINTS, checked_profile, describe
from walker.physics.batch import WalkerBatch
from walker.physics.body import STOCK_BODY
from walker.physics.levels import EXACT_TRAIL, VARIED_TRAIL
from walker.physics.rules import Rules
from walker.physics.state import CELLS, REPORT_WIDTH
from walker.physics.terrain import PIT, STAIRS
from walker.physics.trail import Trail

ENV_ID, EXAMPLE = "walker/BipedalWalker-v0", Path(__file__).parents[2] / "examples/trail.csv"
ORIGIN_X, ORIGIN_Y = 20 * 14 / 30, 10 / 3
STEP = ((0, 0), (2.5, 0), (2.5, 0.6), (9, -0.25))


def heights_in_box2d(terrain, places):
    env = gym.make(ENV_ID, terrain=terrain).unwrapped
    env.reset(seed=0)
    found = []
    for x in places:
        ray = NearestGround()
        env.world.RayCast(ray, (ORIGIN_X + x, 50), (ORIGIN_X + x, -50))
        found.append(ray.p2[1] - ORIGIN_Y)
    return found


def test_a_step_and_a_ditch_keep_their_shape():
    places = [6, 14.98, 15.02, 27, 41.98, 42.02, 43.18, 43.22, 59.98, 60.02, 82]
    expected = [0.2, 0, 0.6, 0.9, 0.9, -0.1, -0.1, 0.9, 0.5, 0, 0]
    assert heights_in_box2d(EXAMPLE, places) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_any_walls_stand_as_near_to_their_places_as_the_user_is_told(seed):
    rng = np.random.default_rng(seed)
    edges = np.cumsum(rng.uniform(0.5, 2, 30))
    levels = np.cumsum(rng.choice([-1, 1], 30) * rng.uniform(0.15, 1, 30))
    points = np.column_stack([np.repeat([0, *edges], 2)[1:-1], np.repeat(levels, 2)])
    trail = Trail(points)
    places = [x for x in np.arange(0.01, edges[-1], 0.13) if np.abs(edges - x).min() > trail.wall_shift + 0.01]
    assert trail.wall_shift < 14 / 30
    assert heights_in_box2d(points, places) == pytest.approx(np.interp(places, *points.T) - levels[0], abs=1e-3)


@pytest.mark.parametrize("height", [0.5, -0.5])
@pytest.mark.parametrize("start", [3.0, 3.2, 3.3])
def test_a_block_or_a_crack_narrower_than_a_cell_is_kept(start, height):
    points = [(0, 0), (start, 0), (start, height), (start + 0.1, height), (start + 0.1, 0), (9, 0)]
    assert heights_in_box2d(points, [2.4, start + 0.05, 4.1]) == pytest.approx([0, height, 0], abs=1e-3)


def test_a_dense_profile_is_thinned_to_the_same_ground():
    x = np.arange(0, 70, 0.01)
    dense = np.column_stack([x + 500, 30 + 0.3 * np.sin(x / 3) + 0.6 * (x > 20.005) - (np.abs(x - 40.605) < 0.6)])
    kept = checked_profile(dense)
    assert len(kept) < MAX_KEPT_POINTS
    assert checked_profile(kept) == kept
    for name in ("rise", "box_left", "box_right", "box_top"):
        np.testing.assert_allclose(Trail(kept).tables[name], Trail(dense).tables[name], atol=2e-3)


@pytest.mark.parametrize("spec", [EXACT_TRAIL, VARIED_TRAIL])
def test_both_simulators_lay_the_same_ground(spec):
    trail = Trail(checked_profile(EXAMPLE))
    batch = WalkerBatch(range(4), STOCK_BODY, spec, Rules(100), trail=trail)
    batch.step(np.zeros((4, 4), np.float32), np.zeros((4, REPORT_WIDTH), np.float32))
    for seed in range(4):
        plain = draw_ground(spec, seed, trail)
        for name in plain.dtype.names:
            np.testing.assert_allclose(batch.blocks[0].ground[name][seed], plain[name][0], atol=1e-4, err_msg=name)


def test_training_moves_the_obstacles_and_keeps_the_ditch_as_wide():
    trail, starts, widths = Trail(checked_profile(EXAMPLE)), set(), []
    for seed in range(20):
        ground = draw_ground(VARIED_TRAIL, seed, trail)
        starts.add(np.argmax(ground.zone[0] == STAIRS))
        walls = (ground.box[0] == np.arange(CELLS)) & (ground.zone[0] == PIT)
        widths += list(ground.box_left[0, walls][1:2] - ground.box_right[0, walls][:1])
    assert len(starts) > 8
    assert widths == pytest.approx([1.2] * len(widths), abs=0.002)
    assert len(widths) > 15


def test_a_vector_env_keeps_its_trail_through_a_pickle_and_a_restart():
    wall = [(0, 0), (0, 3), (9, 3)]
    envs = gym.make_vec(ENV_ID, 2, terrain=wall)
    first, _ = envs.reset(seed=0)
    again, _ = pickle.loads(pickle.dumps(envs)).reset(seed=0, options={"reset_mask": np.array([True, True])})
    np.testing.assert_array_equal(again, first)
    assert first[0, 14:] == pytest.approx(gym.make(ENV_ID, terrain=wall).reset(seed=0)[0][14:], abs=0.01)
    assert first[0, -1] < 0.95  # the wall is in sight


@pytest.mark.parametrize(
    "text",
    [
        "x,height\n0,0\n2.5,0\n2.5,0.6\n9,-0.25",
        "\ufeffX ; Height (m)\r\n0;0\r\n2,5;0\r\n2,5;0,6\r\n;\r\n9;\N{MINUS SIGN}0,25\r\n",
        'My trail,,\r,,\rnote,height_m,x\r"a, b",0,0\r,0,"2,5"\r,"0,6","2,5",\r,"-0,25",9\r',
        "x\theight\nm\t[m]\n0\t0\n2.5\t0\n2.5\t6E-1\n9\t-.25\n\n",
    ],
)
def test_a_file_as_spreadsheets_save_it_reads_like_a_clean_one(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert checked_profile(tmp_path / "t.csv") == STEP


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("x,height (cm)\n0,0\n1,1", "columns x and height, in metres"),
        ("x,height,x\n0,0,0", "two columns"),
        ("x,height\n0,0", "2 to 100,000 points"),
        ("x,height\n0,0\n1,nan", "line 3: height"),
        ("x,height\n0,0\n1", "line 3: height"),
        ("x,height\n0,0\n1,0,5", "more cells"),
        ('x,height\n0,0\n"1,200",0', "thousands or decimals"),
        ("x;height\n0;0,5\n1.200;0", "one way"),
        ("x,height\n2,0\n1,0", "line 3: x goes back"),
        ("x,height\n0,0\n9,600", "limit is 100 m"),
        ("x\0,\0", "CSV UTF-8"),
        pytest.param("x,height\n" + "0,0\n" * 100_001, "100,000 points", id="too many"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(walker.InputError, match=cause):
        checked_profile(tmp_path / "t.csv")


def test_the_user_is_told_what_became_of_a_short_or_a_long_profile():
    assert "9 m long, so 70.3 m of level ground follow" in describe(Trail(STEP))
    with pytest.warns(UserWarning, match="200 m long, and only its first 79.3 m"):
        gym.make(ENV_ID, terrain=[(0, 0), (100, 1), (150, 900), (200, 1)])


def test_eval_walks_the_file_and_says_so(cli):
    done = cli("eval", "stock", "--terrain", EXAMPLE, "--episodes", 1)
    assert "on changed ground (terrain own profile, 79 m long): not solved" in done.out
    assert "(4 in all), within 0.01 m" in done.err
    refused = cli("eval", "stock", "--terrain", EXAMPLE, "--difficulty", 1)
    assert "difficulty does not apply" in refused.err


@needs_onnxruntime
def test_a_model_and_its_onnx_file_carry_the_ground(cli, make_model, tmp_path):
    path = make_model("m.pt", scale_legs=0.2, terrain_points=STEP)
    assert cli("export", path, "--onnx", tmp_path / "m.onnx").status == 0
    for model in (path, tmp_path / "m.onnx"):
        assert evaluated(cli, model, "--episodes", 1)["ground"] == {"terrain": "own profile, 9 m long"}
    assert "ground" not in evaluated(cli, path, "--episodes", 1, "--env", "BipedalWalker-v3")


@pytest.mark.parametrize("sim", ["fast", "box2d"])
def test_a_training_resumes_on_its_ground_after_the_file_has_gone(sim, tmp_path):
    (tmp_path / "t.csv").write_text("x,height\n0,0\n2,0\n2,0.6\n9,0.6")
    small = {"workers": 1, "num_envs": 2, "tester_episodes": 1, "test_episodes": 1, "scale_legs": 0.3, "sim": sim}
    roots = {"log_dir": tmp_path / "logs", "model_dir": tmp_path / "models"}
    walker.train(terrain=tmp_path / "t.csv", name="run", total_steps=64, **small, **roots)
    (tmp_path / "t.csv").unlink()
    result = walker.train(resume="run", total_steps=128, **roots)
    assert (result.steps, result.ground) == (128, {"terrain": "own profile, 9 m long"})
