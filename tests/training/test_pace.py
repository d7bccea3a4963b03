"""The schedules and the body's growth follow the walkers, and a fine-tuning keeps what its model knows."""

from pathlib import Path

import numpy as np
import pytest
import torch

import walker
from tests.conftest import TINY, flags
from tests.training.kit import QUICK, config_of, metrics_of, remains, result_in, stopped_after
from walker.extend import Task
from walker.learning.network import ActorCritic
from walker.physics.body import STOCK_BODY
from walker.runs.models import load_model
from walker.runs.tables import read_rows
from walker.training import pace
from walker.training.loading import configure_training
from walker.training.shared import COUNTERS, SharedState

pytestmark = pytest.mark.usefixtures("cli")  # which works in an empty folder
MILLION = 1_000_000
SMALL_TEST = {"workers": 1, "test_episodes": 0, "tester_episodes": 32}


class Watch:
    """A pace, fed with made-up walkers."""

    def __init__(self, ranks=1, **options):
        self.config = config_of(**{"total_steps": 10 * MILLION, "lr": 0.01} | options)
        self.shared = SharedState(ActorCritic(self.config.shape), ranks)
        self.pace = pace.Pace(self.config, self.shared)
        self.pace.start_afresh(None)

    def go(self, steps, speed=3.0, metres_a_fall=80.0, effort_a_metre=0.1):
        columns = [COUNTERS.index(name) for name in pace.WATCHED]
        metres = 10_000 * speed / 50
        for _ in range(steps // 10_000):
            news = np.array([10_000, metres, metres * effort_a_metre, metres / metres_a_fall])
            self.shared.counters[:, columns] += news / self.ranks
            self.pace.update()
        return self

    @property
    def ranks(self):
        return len(self.shared.counters)

    @property
    def lr(self):
        return pace.paced_schedule(self.config, self.shared).lr

    @property
    def body(self):
        return pace.grown(np.array([self.config.walker_body]), self.shared.pace)[0]


@pytest.mark.parametrize("failing", [{"speed": 0.1}, {"metres_a_fall": 3.0}], ids=["standing", "diving"])
def test_the_schedules_wait_for_a_gait_and_then_end_at_the_budget(failing):
    watch = Watch().go(2 * MILLION, **failing)
    assert (watch.lr, pace.is_stuck(watch.config, watch.shared)) == (0.01, True)
    assert watch.go(4 * MILLION).lr == pytest.approx(0.005, abs=1e-4)
    assert not pace.is_stuck(watch.config, watch.shared)
    assert watch.go(4 * MILLION).lr == 0


@pytest.mark.parametrize(("effort_a_metre", "weight"), [(0.1, 15.0), (1.0, 130 / 30), (100.0, 0.5)])
def test_the_motors_never_cost_more_than_the_distance_earns(effort_a_metre, weight):
    watch = Watch(effort_weight=0.5, final_effort_weight=15, cap_effort=True).go(
        10 * MILLION, effort_a_metre=effort_a_metre
    )
    assert pace.paced_schedule(watch.config, watch.shared).effort_weight == pytest.approx(weight)


@pytest.mark.parametrize(("optimizer", "lr"), [("Muon", 0.005), ("Adam", 0.01)])
def test_four_workers_halve_muons_learning_rate(optimizer, lr):
    assert Watch(workers=4, optimizer=optimizer).lr == lr


def test_without_a_gait_they_start_at_their_deadline():
    watch = Watch().go(7_500_000, speed=0.1)
    assert watch.lr == 0.01
    assert watch.go(1_250_000, speed=0.1).lr == pytest.approx(0.005)


@pytest.mark.parametrize("ranks", [1, 8])
def test_a_heavy_hull_grows_only_while_they_walk_and_at_one_pace_on_any_number_of_workers(ranks):
    watch = Watch(ranks, hull_density=np.e).go(MILLION, speed=0.1)
    assert watch.body.tolist() == np.asarray(STOCK_BODY).tolist()
    watch.go(pace.GROWTH_STEPS // 2)
    assert watch.shared.pace.growth == pytest.approx(0.5, abs=0.04)
    assert watch.body.max() == pytest.approx(np.e**watch.shared.pace.growth)
    assert watch.shared.pace.walking_since is None
    assert watch.go(pace.GROWTH_STEPS).body.max() == np.e
    assert watch.shared.pace.walking_since is not None


def test_four_times_the_walkers_of_a_full_pace_get_four_times_the_steps_to_grow_to_warm_up_and_to_walk():
    many = {"num_envs": 4 * 512, "total_steps": 20 * MILLION}
    assert Watch(**many, hull_density=np.e).go(2 * MILLION).shared.pace.growth == pytest.approx(0.5, abs=0.04)

    standing = Watch(**many).go(3 * MILLION, speed=0.1)
    assert not pace.is_stuck(standing.config, standing.shared)
    assert pace.is_stuck(standing.config, standing.go(2 * MILLION, speed=0.1).shared)

    loaded = Watch(**many, lr_schedule="constant")
    loaded.pace.start_fine_tuning()
    assert loaded.go(200_000).lr == pytest.approx(0.01 / 4)


def test_a_fine_tunings_noise_rises_gradually_from_the_final_one():
    watch = Watch(std_floor=0.5, final_std_floor=0.1, total_steps=1000 * MILLION)
    watch.pace.start_fine_tuning()
    floors = [pace.paced_schedule(watch.config, watch.go(steps).shared).std_floor for steps in (0, 500_000, 500_000)]
    assert floors == pytest.approx([0.1, 0.15, 0.2], abs=1e-3)


def test_growth_that_lags_is_forced_by_its_deadline():
    assert Watch(scale_legs=2).go(6 * MILLION, speed=0.1).body[:8].tolist() == [2] * 8


@pytest.mark.parametrize(
    ("options", "grows"),
    [({"scale_legs": 1.1}, False), ({"gravity": 2}, True), ({"gravity": 2, "curriculum": "none"}, False)],
)
def test_only_a_body_far_from_stock_is_grown(options, grows):
    assert (Watch(**options).shared.pace.growth == 0) == grows


@pytest.mark.parametrize("stop", [3, 9, 20])
def test_a_run_resumed_before_in_or_after_its_growth_equals_an_unbroken_one(cli, monkeypatch, stop):
    easy = {"WALKING_SPEED": -1, "METRES_BETWEEN_FAILURES": -100, "GROWTH_STEPS": 4000}
    for name, value in easy.items():
        monkeypatch.setattr(pace, name, value)
    options = QUICK | {"hull_density": 2, "total_steps": 24 * 256, "max_episode_length": 12}
    walker.train(**options, name="unbroken")
    with stopped_after(stop):
        assert cli(*flags(**options, name="run")).status == 130
    assert cli("--resume", "run").status == 0
    assert remains("run") == remains("unbroken")
    levels = [float(row["legs_level"]) for row in metrics_of("run")]
    assert levels == sorted(levels)
    assert levels[0] < 0.2 < levels[-1] == 1


def test_a_run_that_does_not_walk_says_so_with_no_final_test_and_warns_in_its_log(cli, monkeypatch):
    monkeypatch.setattr(pace, "STUCK_STEPS", 1000)
    done = cli(*flags(**QUICK, name="run"))
    assert result_in("logs/run")["walks"] is False
    assert "It did not learn to walk" in done.out
    log = Path("logs/run/rank_0.log").read_text()
    assert log.count("seems stuck") == 1
    assert ", stagnated " in log


def test_a_fine_tuning_stays_near_where_it_began():
    walker.train(load="stock", algo="ppo", scale_legs=1.03, total_steps=160_000, step_test=10, name="run", **SMALL_TEST)
    first, *later = (float(row["fitness"]) for row in metrics_of("run") if row["fitness"])
    assert first > 300
    assert len(later) >= 2
    assert min(later) > first - 30
    means = [load_model(name).weights["observations.mean"] for name in ("stock", "models/run/last.pt")]
    torch.testing.assert_close(*means)


@pytest.mark.parametrize(
    ("given", "effort_and_fall"),
    [
        ({"hull_density": 1.1}, (15, 400)),  # the model's own
        ({"final_effort_weight": 3}, (3, 400)),
        ({"scale_legs": 2}, (9, 150)),  # the preset's, for a loaded model
        ({"preset": "grass"}, (9, 150)),
        ({"env": "BipedalWalkerHardcore-v3"}, (3.5, 150)),
    ],
)
def test_a_loaded_model_keeps_its_reward_for_much_the_same_task(given, effort_and_fall):
    config = configure_training({"load": "stock-grass"} | given)
    assert (config.final_effort_weight, config.final_fall_penalty) == effort_and_fall


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 8])
def test_no_check_of_a_fine_tuning_drops_far_however_often_they_come(seed):
    """With the preset's milder penalties, these two trainings dropped by 124 and 99 points."""
    options = {"load": "stock-grass", "hull_density": 1.1, "total_steps": 2 * MILLION, "step_test": 20}
    walker.train(**options, **SMALL_TEST, seed=seed, name="run")
    first, *later = (float(row["fitness"]) for row in metrics_of("run") if row["fitness"])
    assert len(later) > 40
    assert min(later) > first - 30


def test_it_says_when_the_best_model_is_the_loaded_one(cli):
    done = cli(*flags(**TINY, load="stock", lr=1, optimizer="Adam", name="run"))
    assert result_in("logs/run")["best_is_loaded_model"]
    assert "loaded model" in done.out
    torch.testing.assert_close(load_model("run").weights, load_model("stock").weights)


def test_with_the_users_reward_the_trained_weights_are_the_result():
    result = walker.train(**TINY, load="stock", lr=1, reward=lambda step: -step.reward, name="run")
    assert not result.best_is_loaded_model
    torch.testing.assert_close(load_model("run").weights, load_model("models/run/last.pt").weights)


def test_a_curriculums_figures_do_not_replace_walkers_own_columns():
    class Clashing:
        def __init__(self, config, rng):
            self.task = Task(config.walker_body, config.terrain)

        def sample(self, progress):
            return self.task

        def metrics(self):
            return {"fitness": 12345.0, "rank_steps": 7.0, "legs_level": 0.5}

        def levels(self):
            return [{"steps": 3}]

    walker.train(**QUICK, curriculum=Clashing, name="run")
    last = metrics_of("run")[-1]
    assert (last["curriculum_fitness"], last["legs_level"]) == ("12345", "0.5")
    assert float(last["fitness"]) < 0
    assert read_rows(Path("logs/run/rank_0.csv"))[-1]["rank_steps"] == "2048"
    assert read_rows(Path("logs/run/levels.csv"))[-1] == {"steps": "2048", "curriculum_steps": "3"}


def test_a_cache_that_cannot_be_written_takes_no_name(cli, monkeypatch):
    def refuse(config, observer):
        raise walker.RunError("cannot keep compiled code")

    monkeypatch.setattr("walker.training.preflight.compile_kernels", refuse)
    assert cli(*flags(**QUICK, name="run")).status == 1
    assert not Path("logs/run").exists()
