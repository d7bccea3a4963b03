"""What either kind of search hands to the final evaluation."""

from typing import Any, NamedTuple

from walker.runs.folder import RunFolder

WINNER, BASELINE = "best.pt", "baseline.pt"


class Winner(NamedTuple):
    """`merit` is what a further training of it has to beat."""

    id: int
    genes: dict[str, Any]
    model: bytes
    fitness: float
    lineage: list[int]
    lineage_steps: int
    merit: float = 0.0


class Finding(NamedTuple):
    """`facts` go into the result. The winner still has `final_steps` to train, and `baseline` is None until trained."""

    winner: Winner
    facts: dict[str, Any]
    final_steps: int = 0
    baseline: bytes | None = None


def earlier_finding(run: RunFolder, result: dict[str, Any]) -> Finding:
    """A finished run's own, so that scoring it further trains nothing again."""
    winner = Winner(
        result["best_candidate"], result["best_genes"], run.best_model.read_bytes(), result["fitness"],
        result["lineage"], result["lineage_steps"],
    )  # fmt: skip
    baseline = run.models / BASELINE
    is_its_own = baseline.exists() and result.get("baseline_steps") != 0  # or an earlier winner left it
    facts = {
        name: value for name, value in result.items() if name not in ("kind", "name", "logs", "model", "format_version")
    }
    return Finding(winner, facts, 0, baseline.read_bytes() if is_its_own else None)
