"""Training begins easier than the target, but is measured on the target from the start."""

from pathlib import Path

import numpy as np
import pytest

import walker
from tests.conftest import flags
from tests.training.kit import QUICK, config_of, metrics_of, remains, stopped_after
from walker.curricula.assigner import TaskAssigner
from walker.curricula.levels import EvolvingLevels
from walker.curricula.pools import Replay
from walker.curricula.protocol import Episode
from walker.curricula.tracker import EpisodeTracker, count_obstacles
from walker.learning.episodes import play_on_course
from walker.learning.network import network_of
from walker.physics.levels import Level
from walker.physics.rules import FELL, RESTARTED, RUNNING, STAGNATED
from walker.physics.state import EPISODE_RETURN, EPISODE_STEPS, POSITION, STATUS, ZONE
from walker.physics.terrain import GRASS, JUST_AFTER, PIT, STUMP, Terrain
from walker.runs.models import load_model
from walker.runs.tables import read_rows
from walker.support.seeds import Purpose, draw_seeds

LEVELS, SPACE = ("legs", "stump", "stairs", "pit"), {"env": "BipedalWalkerLevel-v0"}
TARGET = {"env": "BipedalWalkerHardcore-v3", "scale_legs": 1.5}
GROWN = {"body": {"legs"}, "terrain": set(LEVELS)}


@pytest.mark.parametrize("curriculum", GROWN)
def test_a_curriculum_is_logged_and_survives_a_resume(cli, curriculum):
    options = (
        QUICK
        | TARGET
        | {"curriculum": curriculum, "curriculum_ramp": 0.6, "total_steps": 16 * 256, "max_episode_length": 12}
    )
    walker.train(**options, name="unbroken")
    rows = metrics_of("unbroken")
    assert {name for name in LEVELS if rows[0][f"{name}_level"]} == GROWN[curriculum]
    for name in GROWN[curriculum]:
        assert float(rows[0][f"{name}_level"]) < float(rows[-1][f"{name}_level"]) == pytest.approx(1, abs=0.03)
        assert f"{name} level" in Path("logs/unbroken/rank_0.log").read_text()

    with stopped_after(4):
        assert cli(*flags(**options, name="run")).status == 130
    early = network_of(load_model("models/run/last.pt"))
    on_target = play_on_course(early, config_of(**TARGET), draw_seeds(1, config_of().seed, Purpose.TESTER_CHECKS))
    assert float(rows[3]["fitness"]) == pytest.approx(on_target[0, EPISODE_RETURN])
    assert cli("--resume", "run").status == 0
    assert remains("run") == remains("unbroken")
    assert walker.load_policy("run").legs == [1.5] * 8


@pytest.mark.parametrize("curriculum", ["replay", "evolve"])
def test_a_pool_of_levels_is_logged_and_survives_a_resume(cli, curriculum):
    options = QUICK | SPACE | {"curriculum": curriculum, "total_steps": 16 * 256, "max_episode_length": 5}
    walker.train(**options, name="unbroken")
    with stopped_after(11):
        assert cli(*flags(**options, name="run")).status == 130
    assert cli("--resume", "run").status == 0
    assert remains("run") == remains("unbroken")
    levels = read_rows(Path("logs/run/levels.csv"))
    assert levels == read_rows(Path("logs/unbroken/levels.csv"))
    assert float(metrics_of("run")[-1]["mean_pit"]) > 0
    assert cli("eval", "run", "--episodes", 1, "--level", *list(levels[-1].values())[1:9]).status == 0


def episode(covered=0.0, ending="fell", zone="grass", regret=0.0, **passed):
    return Episode(0.0, 100, covered, ending, zone, {"stump": 0, "stairs": 0, "pit": 0} | passed, regret)


def mean_over_workers(kind, workers, episodes, play, **options):
    """The metrics of a curriculum whose workers have shared these episodes evenly."""
    config = config_of(**options, num_envs=256).model_copy(update={"workers": workers})
    found = []
    for rank in range(workers):
        rng = np.random.default_rng(rank)
        curriculum = kind(config, rng)
        for _ in range(episodes // workers):
            task = curriculum.sample(0.0)
            curriculum.update(task, play(task, rng))
        found.append(curriculum.metrics())
    return {name: np.mean([each[name] for each in found]) for name in found[0]}


@pytest.mark.parametrize("kind", [Replay, EvolvingLevels])
def test_a_pool_moves_at_one_pace_on_any_number_of_workers(kind):
    def play(task, rng):  # rough levels teach most
        zone, teaches = str(rng.choice(LEVELS[1:])), task.terrain.roughness / 10
        return episode(zone=zone, regret=teaches, **{zone: int(teaches > 0.7)})

    one, eight = (mean_over_workers(kind, workers, 1024, play, **SPACE)["mean_roughness"] for workers in (1, 8))
    assert one > 6.5  # it began at 5
    assert eight == pytest.approx(one, abs=0.5)


def test_an_obstacle_counts_once_however_the_walker_dithers():
    zones = np.array([GRASS, STUMP, GRASS, STUMP, GRASS, PIT, GRASS, PIT, GRASS])[:, None]
    x = np.array([1.0, 2, 3, 2, 3, 4, 3, 4, 1])[:, None]
    status = np.array([RUNNING] * 6 + [FELL, RESTARTED])[:, None]
    assert count_obstacles(zones, x, status).sum(axis=(0, 1)).tolist() == [1, 0, 0]


@pytest.mark.parametrize(("ending", "zone", "passed"), [(FELL, "stump", 1), (STAGNATED, "grass", 2)])
def test_a_fall_just_after_an_obstacle_is_blamed_on_it_and_is_no_pass(ending, zone, passed):
    reports = np.zeros((5, 1, 32))
    reports[:, 0, STATUS] = RESTARTED, RUNNING, RUNNING, RUNNING, ending
    reports[:, 0, ZONE] = GRASS, STUMP, STUMP + JUST_AFTER, STUMP, STUMP + JUST_AFTER
    reports[:, 0, POSITION] = reports[:, 0, EPISODE_STEPS] = range(5)
    *_, (_, episode) = EpisodeTracker(1).events(reports, np.zeros((5, 1)))
    assert (episode.zone, episode.passed["stump"]) == (zone, passed)


def test_an_episode_is_followed_across_rollouts():
    reports, tracker = np.zeros((6, 1, 32)), EpisodeTracker(1)
    reports[:, 0, STATUS] = RESTARTED, RUNNING, RUNNING, FELL, RESTARTED, FELL
    reports[:, 0, ZONE], reports[:, 0, POSITION] = (GRASS, STUMP, GRASS, PIT, GRASS, GRASS), (5, 6, 7, 46.667, 5, 4)
    reports[:, 0, EPISODE_STEPS], advantages = (0, 1, 2, 3, 0, 1), np.array([0.0, 2, -9, 4, 0, 7])[:, None]
    events = [each for part in (slice(2), slice(2, 6)) for _, each in tracker.events(reports[part], advantages[part])]
    assert [each is None for each in events] == [True, False, True, False]
    assert (events[1].covered, events[1].regret) == pytest.approx((0.5, 2), abs=1e-4)
    assert (events[1].zone, events[1].passed) == ("pit", {"stump": 1, "stairs": 0, "pit": 0})
    assert (events[3].covered, events[3].regret, events[3].passed["stump"]) == (0, 7, 0)


@pytest.mark.parametrize("kind", [Replay, EvolvingLevels])
def test_a_pool_closes_in_on_the_levels_that_teach_and_moves_with_the_walker(kind):
    rng = np.random.default_rng(0)
    curriculum = kind(config_of(**SPACE), rng)
    for limit in (2, 8):  # this walker learns only from roughness near its limit
        for _ in range(8000):
            task = curriculum.sample(0.0)
            near = np.exp(-abs(task.terrain.roughness - limit))
            zone, passes = str(rng.choice(LEVELS[1:])), int(rng.random() < near)
            curriculum.update(task, episode(zone=zone, regret=near, **{zone: passes}))
        assert curriculum.metrics()["mean_roughness"] == pytest.approx(limit, abs=0.5)


def test_the_kind_that_is_worth_most_does_not_crowd_the_others_out_of_bred_levels():
    rng = np.random.default_rng(0)
    curriculum = EvolvingLevels(config_of(**SPACE), rng)
    for _ in range(6000):  # pits near 7 teach much, and stumps near 2 a little
        task = curriculum.sample(0.0)
        if rng.random() < 0.5:
            played = episode(zone="pit", pit=8 * (abs(task.terrain.pit_to - 7) < 1))
        else:
            played = episode(zone="stump", stump=int(abs(task.terrain.stump_to - 2) < 0.5))
        curriculum.update(task, played)
    levels = [curriculum.sample(0.0).terrain for _ in range(500)]
    # Uniform draws would have both in 4% of levels.
    assert np.mean([abs(each.pit_to - 7) < 1 and abs(each.stump_to - 2) < 0.5 for each in levels]) > 0.2


@pytest.mark.parametrize(
    ("played", "worth"),
    [
        (episode(zone="stairs", stairs=1, pit=5), 1 / 4 * 2 / 4),
        (episode(zone="pit", pit=3), 3 / 4),
        (episode(zone="pit", pit=9), 1),
        (episode(zone="stump", pit=3), 0),
        (episode(zone="pit", pit=1, ending="finished"), 0),
        (episode(pit=1), 0),
    ],
)
def test_a_bred_level_is_worth_most_if_one_size_of_obstacle_is_both_passed_and_failed(played, worth):
    curriculum = EvolvingLevels(config_of(**SPACE), np.random.default_rng(0))
    curriculum.update(curriculum.sample(0.0)._replace(terrain=Level(1, 5, 5, 1, 3, 4, 2, 5)), played)
    assert curriculum.levels()[0]["worth"] == pytest.approx(worth)


def test_ppo_practises_more_stumps_than_hardcore_has_unless_a_teacher_chooses():
    def stump_rate(**options):
        config = config_of(**{"env": "BipedalWalkerHardcore-v3", "algo": "ppo"} | options)
        walked = Terrain(*TaskAssigner(config, 0, 0.0).terrain[0, : len(Terrain._fields)])
        return walked.stump_rate, config.terrain.stump_rate

    assert stump_rate() == (2, 1)
    assert stump_rate(stump_rate=2) == (3, 2)
    assert stump_rate(training_stump_rate=0.5) == (0.5, 1)
    assert stump_rate(algo="a3c") == stump_rate(vary=["push=0:1"]) == stump_rate(stump_height=1.5) == (1, 1)
    with pytest.raises(walker.InputError, match="training_stump_rate would multiply the stump_rate that is varied"):
        stump_rate(training_stump_rate=2, vary=["stump_rate=0:1"])


def test_the_workers_train_on_rougher_grass_than_the_course():
    def roughness(**options):
        config = config_of(**options)
        return TaskAssigner(config, 0, 0.0).terrain[0, 0], config.terrain.roughness

    assert roughness(training_roughness=1.5) == (1.5, 1)
    assert roughness(training_roughness=2, roughness=2) == (3, 2)
    assert roughness(env="BipedalWalkerHardcore-v3") == (1, 1)
    with pytest.raises(walker.InputError, match="does not apply to levels"):
        config_of(**SPACE, training_roughness=2)
