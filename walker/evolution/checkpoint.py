"""An evolution's last.pt, in this release's form and the last one's."""

import math
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from walker.config.evolution import EvolveConfig
from walker.errors import InputError
from walker.evolution.breeder import Breeder
from walker.evolution.tables import CANDIDATES, GENERATIONS
from walker.runs import archive
from walker.runs.folder import RunFolder
from walker.support.files import grown_size

KIND = "checkpoint of an evolution"


@dataclass
class SearchState:
    """How far the search has come. `prune_threshold` is the fitness that a candidate must reach by halfway."""

    generation: int = 0
    steps: int = 0
    seconds: float = 0.0
    seconds_per_step: float = 0.0
    prune_threshold: float = -math.inf


class Checkpoint(NamedTuple):
    """`sizes` are those of the tables when it was saved."""

    state: SearchState
    sizes: dict[str, int]


def _from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """Its candidates end at `stopped`, and their fitness is a return."""
    state = {"prune_threshold" if name == "bar" else name: value for name, value in saved["standing"].items()}
    ranked = [[*each, 0.0, 0.0, 0.0, 0.0, each[2]] for each in saved["ranked"]]
    return saved | {"state": state, "breeder": {"ranked": ranked, "strategy": saved["strategy"]}}


def load_checkpoint(run: RunFolder, config: EvolveConfig, breeder: Breeder) -> Checkpoint:
    """It puts `breeder` back as it was. With no last.pt, the search is at its start."""
    if not run.checkpoint.exists():
        return Checkpoint(SearchState(), dict.fromkeys((CANDIDATES, GENERATIONS), 0))
    saved = archive.with_arrays(archive.load(run.checkpoint, KIND))
    if "standing" in saved:
        saved = _from_format_1(saved)
    if saved["space"] != config.identity:
        raise InputError(f"{run.logs / 'config.toml'} has other genes, strategy or population than the run had")
    breeder.restore(saved["breeder"])
    return Checkpoint(SearchState(**saved["state"]), saved["sizes"])


def save_checkpoint(run: RunFolder, config: EvolveConfig, breeder: Breeder, state: SearchState) -> Checkpoint:
    sizes = {name: grown_size(run.logs / name) for name in (CANDIDATES, GENERATIONS)}
    content = {"space": config.identity, "state": asdict(state), "breeder": breeder.snapshot(), "sizes": sizes}
    archive.save(run.checkpoint, KIND, content)
    return Checkpoint(state, sizes)
