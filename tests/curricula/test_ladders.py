"""On the whole space of levels, `--curriculum terrain` gives each kind of obstacle its own ladder."""

from collections import Counter

import numpy as np
import pytest

import walker
from tests.conftest import flags
from tests.training.kit import QUICK, config_of, metrics_of, remains, stopped_after
from walker.curricula.ladders import LevelLadders, hardest_level_of
from walker.curricula.protocol import Episode

ALL_LEVELS = {"env": "BipedalWalkerLevel-v0", "curriculum": "terrain"}
# For each kind, the share of its largest size up to which the made-up walker copes. Pits never stop it.
LIMITS = {"roughness": 0.7, "pit": 2.0, "stump": 0.3, "stairs": 0.5}


def sizes_of(level):
    """The kinds that a level has, each with its size as a share of the largest."""
    sizes = {
        "roughness": level.roughness / 10,
        "pit": max(level.pit_from, level.pit_to) / 10,
        "stump": max(level.stump_from, level.stump_to) / 5,
        "stairs": max(level.stair_from, level.stair_to) / 5,
    }
    return {kind: size for kind, size in sizes.items() if size}


@pytest.fixture(scope="module")
def taught():
    """A teacher after 15,000 episodes, and the steps that each kind had alone in the last third of them."""
    rng = np.random.default_rng(0)
    teacher, steps = LevelLadders(config_of(**ALL_LEVELS), rng), Counter()
    for number in range(15_000):
        task = teacher.sample(0.0)
        sizes = sizes_of(task.terrain)
        excess = max((size - LIMITS[kind] for kind, size in sizes.items()), default=-1)
        covered = rng.random() if abs(excess) < 0.1 else float(excess < 0)
        length = 100 + round(1000 * covered)
        teacher.update(task, Episode(0.0, length, covered, "fell", "stump", {}, 0.0))
        if number >= 10_000:
            steps[next(iter(sizes)) if len(sizes) == 1 else "mixed"] += length
    return teacher, steps


def test_the_top_of_a_ladder_has_one_kind_at_its_largest():
    assert hardest_level_of("roughness") == (10, 0, 0, 0, 0, 0, 0, 1)
    assert hardest_level_of("stump") == (0, 0, 0, 5, 5, 0, 0, 1)
    assert hardest_level_of("stairs") == (0, 0, 0, 0, 0, 5, 5, 9)


@pytest.mark.parametrize("kind", LIMITS)
def test_each_ladder_finds_its_own_rung(taught, kind):
    teacher, _ = taught
    assert teacher.metrics()[f"{kind}_level"] == pytest.approx(min(LIMITS[kind], 1), abs=0.12)


def test_mixed_levels_get_their_share_of_the_steps_and_a_mastered_kind_gets_few(taught):
    _, steps = taught
    shares = {kind: count / steps.total() for kind, count in steps.items()}
    assert shares["mixed"] == pytest.approx(0.3, abs=0.04)
    # The needs are 0.15 for pits and 1.15 for the other three, which makes 3.6.
    assert shares["pit"] == pytest.approx(0.7 * 0.15 / 3.6, abs=0.015)
    assert shares["stump"] == pytest.approx(0.7 * 1.15 / 3.6, abs=0.04)


def test_a_varied_body_is_varied_on_every_ladder():
    teacher = LevelLadders(config_of(**ALL_LEVELS, vary=["friction=0.5:2"]), np.random.default_rng(0))
    tasks = [teacher.sample(0.0) for _ in range(300)]
    for tag in range(5):
        assert np.ptp([task.body.physics.friction for task in tasks if task.tag == tag]) > 1


def test_the_rungs_are_logged_and_survive_a_resume(cli):
    options = QUICK | ALL_LEVELS | {"total_steps": 16 * 256, "max_episode_length": 5}
    walker.train(**options, name="unbroken")
    with stopped_after(11):
        assert cli(*flags(**options, name="run")).status == 130
    assert cli("--resume", "run").status == 0
    assert remains("run") == remains("unbroken")
    assert len({metrics_of("run")[-1][f"{kind}_level"] for kind in LIMITS}) == len(LIMITS)
    assert cli("report", "run").status == 0
