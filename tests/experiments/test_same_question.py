"""A group reuses saved work only for the same question: the user's code and a loaded model count by their content."""

import os
import shutil
from pathlib import Path

import pytest

import walker
from tests.conftest import ROOT, flags
from tests.experiments.kit import LEAST, files_under, refused, write_plan, write_toml
from walker.experiments.jobs import train_in
from walker.experiments.run_group import origin_of
from walker.runs.folder import open_run

pytestmark = pytest.mark.usefixtures("inline", "made_up_scores", "cli")
SWEEP = ["sweep", *flags(**LEAST, scale_legs=1)]


def write_fitness(value, folder="code"):
    """A fitness whose value is in a sibling module. Returns what `--fitness` takes."""
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "weights.py").write_text(f"VALUE = {value}\n")
    Path(folder, "own.py").write_text("from weights import VALUE\ndef mine(episodes):\n    return VALUE\n")
    return f"{folder}/own.py:mine"


def group_command(kind, fitness, seeds):
    if kind == "sweep":
        return [*SWEEP, *flags(fitness=fitness, seeds=seeds, name="g")]
    if kind == "batch":
        return ["batch", write_plan("g.toml", {"fitness": fitness, "grid": {"seed": list(range(seeds))}})]
    sides = write_toml("a.toml", **LEAST, fitness=fitness), write_toml("b.toml", **LEAST, fitness=fitness, gamma=0.5)
    return ["compare", *sides, *flags(seeds=seeds, name="g", test_episodes=1)]


@pytest.mark.parametrize("kind", ["sweep", "batch", "compare"])
def test_moved_code_is_the_same_and_edited_code_is_never_pooled(cli, kind):
    assert cli(*group_command(kind, write_fitness(1), 1)).status == 0
    os.rename("code", "moved")
    assert ": 0 of" in cli(*group_command(kind, "moved/own.py:mine", 1)).err
    edited = write_fitness(2, "moved")
    assert "has been edited" in refused(cli, kind, "--resume", "g")
    if kind != "batch":  # whose unnamed run is now another run
        assert "has been edited" in refused(cli, *group_command(kind, edited, 2))


def test_a_default_name_follows_the_codes_content():
    codes = write_fitness(1), write_fitness(1, "copy"), write_fitness(2, "other")
    first, copy, other = (walker.sweep(**LEAST, scale_legs=1, seeds=1, fitness=code).name for code in codes)
    assert first == copy != other


def test_after_a_mend_a_resume_retries_and_keeps_the_old_results_apart(cli, monkeypatch):
    fitness = write_fitness(1)
    plan = write_plan("plan.toml", {"name": "own", "fitness": fitness, "grid": {"seed": [1, 2]}}, {"name": "plain"})

    def fail_on_seed_2(run, config, *others):
        if config.seed == 2:
            raise walker.RunError("a bug that only some episodes meet")
        return train_in(run, config, *others)

    with monkeypatch.context() as buggy:
        buggy.setattr("walker.experiments.jobs.train_in", fail_on_seed_2)
        assert walker.batch(plan).failed == ["own-seed2"]
    old_model = Path("models/plan/runs/own-seed1/best.pt").read_bytes()
    untouched = files_under("logs/plan/runs/plain")
    write_fitness(2)
    result = walker.batch(resume="plan")
    assert (result.failed, [row["fitness"] for row in result.runs[:2]]) == ([], [2, 2])
    kept = open_run("logs/plan/earlier/own-seed1-1")
    assert (kept.result()["fitness"], kept.best_model.read_bytes()) == (1, old_model)
    assert files_under("logs/plan/runs/plain") == untouched


def test_two_versions_of_a_fitness_are_ranked_apart():
    walker.batch(write_plan("plan.toml", {"name": "old", "fitness": write_fitness(1)}))
    walker.batch(write_plan("plan.toml", {"name": "new", "fitness": write_fitness(2)}))
    assert walker.batch(resume="plan").best_runs == ["new", "old"]


def test_a_run_whose_code_was_edited_cannot_be_a_side(cli):
    walker.train(**LEAST, name="old", fitness=write_fitness(1))
    walker.train(**LEAST, name="new", fitness=write_fitness(2))
    assert "has been edited since old used it" in refused(cli, "compare", "old", "new")


def test_a_loaded_model_is_known_by_its_content(cli):
    one, other = (walker.train(**LEAST, seed=seed).model for seed in (1, 2))
    shutil.copy(one, "start.pt")
    name = walker.sweep(**LEAST, scale_legs=1, seeds=1, load="start.pt").name
    plan = write_plan("plan.toml", {"load": "start.pt"})
    walker.batch(plan)
    os.rename("start.pt", "moved.pt")
    assert f"{name}: 1 of 2 runs to do" in cli(*SWEEP, *flags(seeds=2, load="moved.pt")).err
    assert "0 of 1 runs to do" in cli("batch", write_plan(plan, {"load": "moved.pt"})).err

    shutil.copy(other, "moved.pt")
    for more in (["--seeds", 3], ["--scale_legs", 1.1]):
        assert "from another model" in refused(cli, "sweep", "--resume", name, *more)
    assert "from another model" in refused(cli, "batch", "--resume", "plan")
    assert walker.sweep(**LEAST, scale_legs=1, seeds=1, load="moved.pt").name != name


def test_a_comparison_refuses_an_option_that_its_sides_did_not_have(cli):
    sides = write_toml("a.toml", **LEAST, sim="fast"), write_toml("b.toml", **LEAST, torque=0.5)
    command = ["compare", *sides, *flags(seeds=1, test_episodes=1, name="c")]
    assert cli(*command).status == 0
    assert "other sides or options" in refused(cli, *command, "--roughness", 0.5)
    assert "keeps its torque" in refused(cli, "compare", "--resume", "c", "--torque", 1)
    assert cli("compare", "--resume", "c", "--total_steps", 64).status == 0


def test_the_same_command_finds_a_released_sweep_under_its_old_default_name(cli):
    for root in ("logs", "models"):
        shutil.copytree(ROOT / "tests/fixtures/0.2.0" / root / "sweep", f"{root}/sweep-0123abcd")
    saved = open_run("sweep-0123abcd")
    given = {name: value for name, value in saved.settings().items() if name in origin_of(saved)["given"]}
    for _ in range(2):
        assert "sweep-0123abcd: 0 of 1 runs to do" in cli("sweep", *flags(**given)).err
