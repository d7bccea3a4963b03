"""One policy for all candidates: its population on a known function, and real trainings at tiny budgets."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import walker
from tests.conftest import flags
from tests.evolution.conftest import files_in
from tests.evolution.known import rows_of
from tests.execution.test_cluster import Cluster
from tests.gpu import pretend
from walker.config.evolution import STRATEGIES, EvolveConfig
from walker.evolution.shared_policy import BodyPopulation
from walker.evolution.space import Space
from walker.physics import state
from walker.physics.body import leg_area
from walker.physics.rules import FELL, FINISHED, STAGNATED
from walker.runs import archive
from walker.runs.models import load_model
from walker.runs.tables import read_rows
from walker.support.observer import Progress
from walker.training.callbacks import Status

SEGMENTS = {"shared_policy": True, "body": "segments", "symmetric": True}
TINY = SEGMENTS | {
    "total_steps": 1280, "generations": 3, "population": 4, "num_envs": 8, "num_steps": 8, "hidden_size": 8,
    "tester_episodes": 1, "test_episodes": 1, "stagnation_window": 10, "step_test": 10, "workers": 1, "name": "run",
}  # fmt: skip
BEST_LEGS = np.array([0.2, 1.3, 0.5, 0.7])  # the first lies beyond its bound


def play(bodies, seeds, terrain=None):
    reports = np.zeros((len(seeds), state.REPORT_WIDTH))
    reports[:, state.EPISODE_RETURN] = 350 - 100 * (np.log(bodies[:, :4] / BEST_LEGS) ** 2).sum(axis=1)
    reports[:, [state.EPISODE_STEPS, state.STATUS]] = 1000, FINISHED
    return reports


def population_in(folder, **options):
    folder.mkdir(exist_ok=True)
    config = EvolveConfig.build(SEGMENTS | {"total_steps": 1000} | options)
    return BodyPopulation(Space(config), config, folder)


def result_in(folder, name="run"):
    return json.loads((folder / "logs" / name / "result.json").read_text())


@pytest.mark.parametrize("strategy", ["cma", "ga"])
def test_it_finds_the_best_body_at_a_bound_and_the_pool_closes_on_it(tmp_path, strategy):
    population = population_in(tmp_path, strategy=strategy, generations=20, warmup_share=0.2, search_share=0.6)
    spreads = {}
    for steps in range(0, 1001, 10):
        population.after_iteration(Status(steps, 0), play)
        spreads[steps] = np.log(population.training_bodies()[:, 1]).std()
    assert [int(row["steps"]) for row in read_rows(tmp_path / "generations.csv")] == list(range(220, 601, 20))
    assert population.tested_body().legs == pytest.approx([0.25, 1.3, 0.5, 0.7] * 2, rel=0.1)
    assert spreads[0] == pytest.approx(0.25, rel=0.2)
    assert spreads[600] > 0.07
    assert spreads[650] == pytest.approx(spreads[600] / 2)
    assert (population.training_bodies() == np.asarray(population.tested_body())).all()


def test_every_body_meets_the_runs_disturbances_of_which_the_policy_is_not_told(tmp_path):
    population = population_in(tmp_path, push=2, action_delay=1, generations=2)
    assert population.context_size == population_in(tmp_path).context_size
    for steps in range(0, 1001, 50):
        population.after_iteration(Status(steps, 0), play)
        bodies = population.training_bodies()
        assert (bodies[:, -3:] == [2, 0, 1]).all()
        assert np.isfinite(population.contexts(bodies)).all()


def test_every_body_is_ranked_on_the_same_levels_of_the_curriculum(cli, inline, monkeypatch):
    met = []

    def watched(self, bodies, seeds, terrain=None):
        if len(bodies) > 1:
            met.append(terrain.reshape(TINY["population"], 3, -1))
        return play(bodies.repeat(len(seeds) // len(bodies), axis=0), seeds)

    monkeypatch.setattr("walker.training.tester.Tester.play", watched)
    walker.evolve(**TINY | {"test_episodes": 0}, env="BipedalWalkerLevel-v0", curriculum="evolve", candidate_episodes=3)
    assert len(met) == TINY["generations"]
    for levels in met:
        assert (levels == levels[0]).all()
        assert len(np.unique(levels[0], axis=0)) == 3


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_population_that_is_interrupted_and_restored_goes_on_alike(tmp_path, strategy):
    options = {"strategy": strategy, "generations": 2, "population": 5}
    whole, cut = (population_in(tmp_path / name, **options) for name in ("whole", "cut"))

    def interrupted(*_):
        raise KeyboardInterrupt

    for steps in (400, 700, 750):
        whole.after_iteration(Status(steps, 0), play)
        if steps < 750:
            with pytest.raises(KeyboardInterrupt):
                cut.after_iteration(Status(steps, 0), interrupted)
        cut.after_iteration(Status(steps, 0), play)
        saved = archive.with_arrays(archive.unpack(archive.pack("state", cut.snapshot()), "state", ""))
        cut = population_in(tmp_path / "cut", **options)
        cut.restore(saved)
        assert (cut.training_bodies() == whole.training_bodies()).all()
    assert (cut.tested_body(), rows_of(tmp_path / "cut")) == (whole.tested_body(), rows_of(tmp_path / "whole"))


@pytest.mark.parametrize("ending", [FELL, STAGNATED])
def test_a_fall_or_stall_gets_its_penalty_back_and_physics_reach_the_bodies_and_the_context(tmp_path, ending):
    def falling(bodies, seeds, terrain):
        assert len(set(seeds)) == 1
        reports = play(bodies, seeds)
        reports[:, [state.EPISODE_RETURN, state.STATUS]] = -30, ending
        return reports

    population = population_in(tmp_path, population=3, genes={"friction": {"low": 0.5, "high": 2}})
    bodies = population.training_bodies()
    assert bodies[:, 12].std() > 0.1
    assert population.contexts(bodies) == pytest.approx(2 * np.log(bodies[:, [*range(8), 12]]))
    population.after_iteration(Status(300, 0), falling)
    assert [(row["fitness"], row["mean_return"], row["falls"]) for row in rows_of(tmp_path)] == [("70", "-30", "1")] * 3


def test_a_run_resumes_exactly_and_its_winner_is_an_ordinary_model(cli, tmp_path, inline, monkeypatch):
    done = cli("evolve", *flags(**TINY | {"name": "whole"}))
    whole, rows = result_in(tmp_path, "whole"), rows_of(tmp_path / "logs/whole")
    assert (done.status, whole["generations"], whole["steps"], whole["baseline_steps"]) == (0, 3, 2560, 1280)
    assert [row["status"] for row in rows] == ["ok"] * 12 + ["centre"]
    policy = walker.load_policy(whole["model"])
    assert policy.legs == whole["legs"] == [float(scale) for scale in rows[whole["best_candidate"]]["legs"].split()]
    assert policy.act(np.zeros(24)).shape == (4,)
    assert [each["effect"] for each in whole["gene_effects"]] == [None] * 4  # only fresh trainings measure those
    assert "thigh length" in done.out

    advance = BodyPopulation.after_iteration

    def interrupted(population, status, play):
        if status.steps > 700:
            raise KeyboardInterrupt
        advance(population, status, play)

    with monkeypatch.context() as patch:
        patch.setattr(BodyPopulation, "after_iteration", interrupted)
        assert cli("evolve", *flags(**TINY)).status == 130
    assert cli("evolve", "--resume", "run").status == 0
    assert rows_of(tmp_path / "logs/run") == rows
    weights = (load_model(f"models/{name}/best.pt").weights for name in ("whole", "run"))
    torch.testing.assert_close(*weights, rtol=0, atol=0)

    before = files_in(tmp_path)
    assert "has chosen its body" in cli("evolve", "--resume", "run", "--generations", 5).err
    assert files_in(tmp_path) == before
    assert cli("evolve", "--resume", "run", "--total_steps", 1600).status == 0
    assert (load_model("models/run/last.pt").steps, result_in(tmp_path)["legs"]) == (1600, whole["legs"])
    assert result_in(tmp_path)["fitness"] >= whole["fitness"]
    assert rows_of(tmp_path / "logs/run")[:-1] == rows[:-1]
    kept = [path.read_bytes() for path in (tmp_path / "models/run").rglob("best.pt")]
    assert before[tmp_path / "models/run/best.pt"] in kept
    (tmp_path / "models/run/last.pt").unlink()
    assert "last.pt is missing" in cli("evolve", "--resume", "run", "--total_steps", 2000).err


def test_a_confirmation_counts_its_trainings(cli, inline, monkeypatch):
    shown = []
    monkeypatch.setattr("walker.evolution.stages.Progress", lambda *parts: shown.append(parts) or Progress(*parts))
    assert cli("evolve", *flags(**TINY | {"confirm_seeds": 2, "confirm_episodes": 1})).status == 0
    shares = {detail.rpartition(", ")[2]: done for _, done, _, detail in shown if detail.endswith("trainings")}
    # The search is one of five equal trainings.
    assert shares == pytest.approx({f"{count} of 4 trainings": (1 + count) / 5 for count in range(5)}, abs=0.2)
    assert np.diff(list(shares.values())) == pytest.approx([(1 - shares["0 of 4 trainings"]) / 4] * 4)
    assert {task for task, *_ in shown} == {"evolving"}


def test_islands_without_a_shared_disk_and_playable_cells(cli, tmp_path, inline):
    inline.shares_disk = False
    options = TINY | {"islands": 2, "strategy": "map_elites", "bins": 2, "model": "CONV", "algo": "ppo"}
    options |= {"confirm_seeds": 1, "confirm_steps": 64, "confirm_episodes": 1, "minibatch_size": 64}
    options |= {"dead_zone": 0}  # or so young a policy would never move its motors
    done = cli("evolve", *flags(**options))
    assert (done.status, "Baseline" in done.out) == (0, False)  # its 64 steps are not set against the winner's 1,280
    result, logs = result_in(tmp_path), tmp_path / "logs/run"
    first, second = result["islands"]
    assert first["legs"] != second["legs"]
    assert result["legs"] == result["islands"][result["best_island"]]["legs"]
    assert rows_of(logs) == rows_of(logs / f"islands/{result['best_island']}")
    assert [each["total_steps"] for each in inline.trainings] == [64, 64]
    cells = read_rows(logs / "archive.csv")
    assert len(cells) == result["cells"] > 1
    for cell in cells:
        legs = walker.load_policy(f"models/run/cells/{cell['cell']}.pt").legs
        assert legs == [float(scale) for scale in cell["legs"].split()]


@pytest.mark.slow
def test_on_dask_each_thread_is_an_island_that_comes_home(cli, tmp_path, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.add_worker("--no-nanny", "--nthreads", "2")
        result = walker.evolve(**TINY | {"test_episodes": 0}, scheduler=cluster.address)
    finally:
        cluster.close()
    assert (len(result.islands), result.steps) == (2, 3 * 1280)
    assert result.fitness == result.islands[result.best_island]["fitness"]
    for number in range(2):
        assert len(rows_of(Path(result.logs) / f"islands/{number}")) == 12
        assert load_model(f"models/run/islands/{number}/last.pt").steps == 1280


def test_the_gpu_path_searches_from_a_loaded_model(cli, tmp_path, inline, monkeypatch, make_model):
    pretend.install(monkeypatch)
    make_model("start.pt", hidden_size=8, legs=[1.2] * 8)
    options = TINY | {"total_steps": 256, "generations": 2, "gpu_ids": 0, "load": "start.pt", "test_episodes": 0}
    assert cli("evolve", *flags(**options | {"strategy": "nsga2"})).status == 0
    result = result_in(tmp_path)
    assert pretend.Graph.replays > 0
    assert rows_of(tmp_path / "logs/run")[0]["legs"].split() == ["1.2"] * 8
    assert (result["generations"], result["baseline_settings"]["legs"]) == (2, [1.2] * 8)
    assert all(walker.load_policy(f"models/run/candidates/{id}.pt") for id in result["pareto_front"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("genes.lr = {low = 0.001, high = 0.01}", "lr cannot be a gene with --shared_policy"),
        ("inherit = true", "inherit cannot be used with --shared_policy"),
        ('network = "torch.nn:Linear"', "network cannot be used with --shared_policy"),
        ("warmup_share = 0.9", "must not be above search_share"),
    ],
)
def test_what_one_training_cannot_do_is_refused(cli, tmp_path, text, words):
    (tmp_path / "space.toml").write_text(text)
    done = cli("evolve", "--shared_policy", "--config", "space.toml")
    assert (done.status, words in done.err, (tmp_path / "logs").exists()) == (2, True, False)


@pytest.mark.parametrize("fault", ["float('nan')", "1 / 0"])
def test_a_body_with_no_fitness_fails_alone_and_is_never_the_leader(tmp_path, fault):
    (tmp_path / "fit.py").write_text(f"def f(e): return {fault} if e.leg_area < 1 else -e.leg_area")
    population = population_in(tmp_path, fitness=f"{tmp_path}/fit.py:f", generations=6)
    for steps in range(0, 1001, 100):
        population.after_iteration(Status(steps, 0), play)
        assert leg_area(population.tested_body().legs) >= 1
    rows = rows_of(tmp_path)
    failed = [row["candidate"] for row in rows if row["status"] == "failed"]
    assert failed == [row["candidate"] for row in rows if float(row["leg_area"]) < 1] != []
    assert f"Candidate {failed[0]}: {tmp_path}/fit.py, line 1" in (tmp_path / "rank_0.log").read_text()


@pytest.mark.parametrize(
    ("walks_at", "generations_at", "closed_at"),
    [(100, [300, 400, 500, 600], 700), (600, [650, 700, 750, 800], 850)],
)
def test_the_search_waits_for_a_walk_and_then_fits_in_the_steps_left(tmp_path, walks_at, generations_at, closed_at):
    """In thousands of steps."""
    population = population_in(tmp_path, total_steps=10**6, generations=4, warmup_share=0.2, search_share=0.6)
    for thousands in range(0, 1001, 10):
        population.after_iteration(Status(1000 * thousands, 1000 * walks_at if thousands >= walks_at else None), play)
        is_closed = (population.training_bodies() == np.asarray(population.tested_body())).all()
        assert (is_closed, population.should_stop()) == (thousands >= closed_at, False)
    assert [int(row["steps"]) // 1000 for row in read_rows(tmp_path / "generations.csv")] == generations_at


@pytest.mark.parametrize(("total_steps", "gives_up"), [(10**6, True), (10**5, False)])
def test_only_a_long_training_that_does_not_walk_is_given_up(tmp_path, total_steps, gives_up):
    population = population_in(tmp_path, total_steps=total_steps)
    for share, stops in ((0.59, False), (0.6, gives_up)):
        population.after_iteration(Status(round(share * total_steps), None), play)
        assert population.should_stop() == stops
    assert (population.search.generations == 0) == gives_up


def test_a_search_that_is_given_up_says_why_and_trains_nothing_more(cli, tmp_path, inline, monkeypatch):
    after_iteration = BodyPopulation.after_iteration
    monkeypatch.setattr("walker.evolution.shared_policy.STEPS_TO_WALK", 1000)
    monkeypatch.setattr(
        BodyPopulation,
        "after_iteration",
        lambda self, status, play: after_iteration(self, Status(status.steps, None), play),
    )
    done = cli("evolve", *flags(**TINY | {"confirm_seeds": 2, "test_episodes": 0}))
    result = result_in(tmp_path)
    assert (done.status, result["ended_by"], result["steps"], result["walks"]) == (0, "not_walking", 768, False)
    assert (inline.trainings, result["baseline_steps"], result["confirmation"]) == ([], 0, None)
    assert result["why_not"] in done.out
    assert cli("report", "run").status == 0
