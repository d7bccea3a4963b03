"""Going on with an evolution loses nothing, and a resume that is refused changes nothing."""

import json
import shutil
from pathlib import Path

import pytest

from tests.conftest import flags
from tests.evolution.conftest import LEAST, files_in
from tests.evolution.known import bowl, evaluator, rows_of, searched


@pytest.fixture
def copy(evolved, cli, tmp_path):
    shutil.copytree(Path(evolved.logs).parents[1], tmp_path, dirs_exist_ok=True)
    return tmp_path / "logs" / evolved.name, tmp_path / "models" / evolved.name


def result_in(logs):
    return json.loads((logs / "result.json").read_text())


@pytest.mark.parametrize("journals", ["kept", "as the last release left them"])
def test_scoring_more_episodes_trains_nothing_and_keeps_the_models(evolved, copy, cli, inline, journals):
    logs, models = copy
    if journals != "kept":
        shutil.rmtree(models / "final")
        for path in models.glob("*.jsonl"):
            path.unlink()
    before = {path: path.read_bytes() for path in models.glob("*.pt")}
    assert cli("evolve", "--resume", evolved.name, "--test_episodes", 3).status == 0
    result = result_in(logs)
    assert {path: path.read_bytes() for path in models.glob("*.pt")} == before
    assert (inline.trainings, inline.scored) == ([], [2, 2] if journals == "kept" else [0, 1, 2] * 2)
    assert (result["episodes"], result["fitness"], result["steps"]) == (3, evolved.fitness, evolved.steps)


def test_an_extension_keeps_the_old_winner_until_the_new_is_whole_and_then_a_copy(cli, tmp_path, inline):
    logs, models = tmp_path / "logs/run", tmp_path / "models/run"
    assert cli("evolve", *flags(**LEAST)).status == 0
    before = {path: path.read_bytes() for path in (logs / "result.json", models / "best.pt", models / "baseline.pt")}

    def check_and_interrupt_once():
        assert {path: path.read_bytes() for path in before} == before
        if len(inline.trainings) == 5:
            inline.trainings.append(None)
            raise KeyboardInterrupt

    inline.before_job = check_and_interrupt_once
    assert cli("evolve", "--resume", "run", "--generations", 2, "--final_steps", 256).status == 130
    assert cli("evolve", "--resume", "run").status == 0
    assert (result_in(logs)["generations"], result_in(logs)["lineage_steps"]) == (2, 384)
    assert {path: (models / "earlier/1" / path.name).read_bytes() for path in before} == before


@pytest.mark.parametrize("harm", ["missing", "cut short"])
@pytest.mark.parametrize(
    "name", ["last.pt", "best.pt", "baseline.pt", "candidates/*", "final/*", "candidates.csv", "generations.csv"]
)
def test_a_damaged_run_is_refused_untouched(evolved, copy, cli, tmp_path, name, harm):
    path = next(copy[not name.endswith(".csv")].glob(name))
    path.unlink() if harm == "missing" else path.write_bytes(path.read_bytes()[:70])
    before = files_in(tmp_path)
    done = cli("evolve", "--resume", evolved.name, "--generations", 4)
    assert done.status == 2
    assert path.name in done.err
    assert ("--load" in done.err) == (name != "best.pt")
    assert files_in(tmp_path) == before


def test_a_damaged_journal_is_refused_untouched(evolved, copy, cli, tmp_path):
    (copy[1] / "journal.jsonl").write_text('{"key": "12", "outc\n')
    before = files_in(tmp_path)
    assert "journal.jsonl is damaged" in cli("evolve", "--resume", evolved.name, "--generations", 4).err
    assert files_in(tmp_path) == before


def test_rows_appear_as_candidates_finish_and_end_in_order(tmp_path):
    seen = []

    def watched(jobs):
        for pair in evaluator(bowl)(jobs):
            seen.append([row["candidate"] for row in rows_of(tmp_path)])
            yield pair

    searched(tmp_path, watched, 1, population=3)
    assert seen == [[], ["2"], ["2", "1"]]
    assert [row["candidate"] for row in rows_of(tmp_path)] == ["0", "1", "2"]
