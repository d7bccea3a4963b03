from pathlib import Path

import pytest

SMALL = {
    "population": 4, "generations": 3, "steps_per_candidate": 6000, "final_steps": 4000, "inherit": True,
    "num_envs": 32, "tester_episodes": 1, "test_episodes": 2, "stagnation_window": 30,
}  # fmt: skip
COMPARED = ("episode_scores", "baseline_episode_scores", "best_genes", "lineage", "fitness", "steps")


def essence(result):
    return {name: result[name] for name in COMPARED}


def finished_candidates(logs):
    return len(list(Path(logs).glob("candidates/*.log")))


@pytest.fixture(autouse=True)
def no_reports(monkeypatch):
    """Drawing one costs more than these tiny runs do. `evolved` and the subprocesses still write theirs."""
    for module in ("evolution.evolve", "experiments.sweep", "experiments.batch"):
        monkeypatch.setattr(f"walker.{module}.closing_report", lambda *_: None)
