"""`eval --trace`, the gait's figures, and the frontier."""

import numpy as np
import pytest

import walker
from tests.evaluation.conftest import evaluated
from walker.evaluation.frontier import find_frontier, model_frontier
from walker.evaluation.gait import MEASURED, gait_of, weight_of
from walker.physics.body import STOCK_BODY, Body, Physics
from walker.runs.models import load_model


def test_the_gait_of_a_made_up_walk_by_hand():
    steps = np.arange(101)
    columns = dict.fromkeys(MEASURED, np.zeros(101)) | {
        "x": 0.04 * steps,
        "contact_1": np.isin(steps % 25, [0, 1, 2, 5, 6, 7]),  # it bounces once in each stance
        "contact_2": steps % 25 >= 10,
        "hip_1_torque": np.full(101, 10),
        "hip_1_speed": np.where(steps < 50, 2, -2),  # braking is free
    }
    gait = gait_of([np.column_stack(list(columns.values()))], STOCK_BODY)
    assert gait["speed"] == pytest.approx(4 / 2.02)
    assert gait["duty_factor"] == pytest.approx([25 / 101, 60 / 101])
    assert gait["stride_length"] == pytest.approx(1.0)
    assert gait["cost_of_transport"] == pytest.approx(20 / (weight_of(STOCK_BODY) * 4))


def test_the_weight_is_box2ds():
    from walker.envs.box2d_walker import Box2DWalker

    env = Box2DWalker(scale_legs=1.3, hull_density=2, gravity=0.5)
    env.reset(seed=0)
    mass = sum(body.mass for body in (env.hull, *env.legs))
    assert weight_of(Body((1.3,) * 8, Physics(hull_density=2, gravity=0.5))) == pytest.approx(5 * mass)


def test_a_trace_has_each_step_of_the_scored_episodes_with_box2ds_own_contacts(cli, tmp_path):
    result = evaluated(cli, "evolved-grass", "--episodes", 2, "--trace", tmp_path / "walk.csv")
    trace = np.genfromtxt(tmp_path / "walk.csv", delimiter=",", names=True)
    assert trace.dtype.names[:8] == ("episode", "step", "time", "x", "y", "speed", "hull_angle", "hip_1_angle")
    assert result["episode_scores"][0] == walker.evaluate("evolved-grass", 1).episode_scores[0]
    first = trace[trace["episode"] == 0]
    assert first["time"][-1] == pytest.approx(len(first) / 50)
    assert first["x"][-2] <= 190 * 14 / 30 < first["x"][-1]
    assert 1 < np.abs(trace["hip_1_torque"]).max() <= 80.01
    assert result["gait"]["speed"] == pytest.approx(trace["speed"].mean(), rel=0.02)
    assert result["gait"]["duty_factor"] == pytest.approx([trace["contact_1"].mean(), trace["contact_2"].mean()])
    assert max(result["gait"]["duty_factor"]) > 0.45  # the observation's flags give under 0.3


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--suite", "dcd"], "either suite or trace"), (["--episodes", 501], "up to 500"), (["--trace", "m.pt"], ".csv")],
)
def test_a_trace_that_cannot_be_made_is_refused(cli, tmp_path, options, cause):
    done = cli("eval", "stock", "--trace", tmp_path / "walk.csv", *options)
    assert (done.status, cause in done.err, (tmp_path / "walk.csv").exists()) == (2, True, False)


def test_the_frontier_is_the_largest_size_that_half_the_episodes_pass():
    def play(levels):
        easy = [each.stump_to <= 2.3 and each.pit_to == 0 and each.stair_to <= 0.25 for each in levels]
        return [[60 if passes else 40, 9] for passes in easy]

    assert find_frontier(play) == {"stump": 2.25, "pit": 0, "stair": 0.25, "roughness": 10}


def test_the_generalists_frontier_lies_beyond_the_courses_that_it_solves():
    frontier = model_frontier(load_model("generalist"), STOCK_BODY)
    solved = {"stump": 2, "pit": 5, "stair": 2, "roughness": 5}
    assert all(frontier[kind] >= size for kind, size in solved.items())
    assert frontier["stump"] < 5
