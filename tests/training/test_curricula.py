"""Training begins easier than the target, but is measured on the target from the start."""

from pathlib import Path

import numpy as np
import pytest
from walker.curricula.levels import Curriculum

import walker
from tests.conftest import flags
from tests.training.kit import QUICK, config_of, metrics_of, remains, stopped_after
from walker.agent.policy import network_of
from walker.physics.state import EPISODE_RETURN
from walker.runs.models import load_model
from walker.training.shared import LEVELS
from walker.training.simulators import CHECKS, draw_seeds
from walker.training.tester import play_episodes

TARGET = {"env": "BipedalWalkerHardcore-v3", "scale_legs": 1.3}
GROWN = {"legs": {"legs"}, "terrain": {"stump", "stairs", "pit"}, "both": set(LEVELS)}


@pytest.mark.parametrize("curriculum", GROWN)
def test_a_curriculum_is_logged_and_survives_a_resume(cli, curriculum):
    options = QUICK | TARGET | {"curriculum": curriculum, "total_steps": 16 * 256, "max_episode_length": 12}
    walker.train(**options, name="unbroken")
    rows = metrics_of("unbroken")
    assert {name for name in LEVELS if rows[0][f"{name}_level"]} == GROWN[curriculum]
    for name in GROWN[curriculum]:
        assert float(rows[0][f"{name}_level"]) < float(rows[-1][f"{name}_level"]) == 1
        assert f"{name} level" in Path("logs/unbroken/rank_0.log").read_text()

    with stopped_after(4):
        assert cli(*flags(**options, name="run")).status == 130
    early = network_of(load_model("models/run/last.pt"))
    on_target = play_episodes(early, config_of(**TARGET), draw_seeds(1, config_of().seed, CHECKS))
    assert float(rows[3]["fitness"]) == pytest.approx(on_target[0, EPISODE_RETURN])
    assert cli("--resume", "run").status == 0
    assert remains("run") == remains("unbroken")
    assert walker.load_policy("run").legs == [1.3] * 8


def test_the_lanes_go_from_stock_legs_and_small_obstacles_to_the_target():
    config, levels = config_of(**TARGET, curriculum="both"), np.zeros(len(LEVELS))
    legs, dials = Curriculum(config, levels).lanes(0)
    assert (legs == 1).all()
    assert dials[:, config.terrain._fields.index("stump_height")].max() < config.terrain.stump_height / 2
    legs, dials = Curriculum(config, levels + 1).lanes(0)
    assert (legs == 1.3).all()
    assert tuple(dials[0]) == tuple(dials.max(axis=0)) == config.terrain


def test_a_range_of_scales_is_spread_over_the_lanes():
    legs, _ = Curriculum(config_of(curriculum="legs", scale_range=[0.8, 1.4]), np.ones(len(LEVELS))).lanes(3)
    assert 0.8 <= legs.min() < 0.85
    assert 1.35 < legs.max() <= 1.4
