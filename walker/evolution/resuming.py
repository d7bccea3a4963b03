"""Whether an evolution's files are all there, before a resume changes any."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from walker.config.evolution import EvolveConfig
from walker.errors import InputError
from walker.evolution.breeder import Breeder
from walker.evolution.checkpoint import load_checkpoint
from walker.evolution.finding import BASELINE
from walker.evolution.search import models_needed
from walker.evolution.space import Space
from walker.evolution.store import FINAL, SEARCH, read_journal
from walker.evolution.tables import GENERATIONS
from walker.runs import archive, models
from walker.runs.folder import RunFolder
from walker.runs.lifecycle import cannot_resume, check_sizes
from walker.runs.tables import read_rows


@contextmanager
def refusing(run: RunFolder) -> Iterator[None]:
    """Adds what can be saved to the message about a file."""
    try:
        yield
    except InputError as error:
        raise cannot_resume(run, str(error)) from None


def check_model(run: RunFolder, path: Path) -> None:
    if not path.exists():
        raise cannot_resume(run, f"{path} is missing")
    with refusing(run):
        archive.load(path, models.KIND)


def check_results(run: RunFolder) -> None:
    """The models of the standing result, and of the jobs that the journals call finished."""
    if result := run.last_result():
        check_model(run, run.best_model)
        if result["baseline_score"] is not None or (run.models / BASELINE).exists():
            check_model(run, run.models / BASELINE)
    for folder, journal in (SEARCH, FINAL):
        with refusing(run):
            recorded = read_journal(run.models / journal)
        for key, outcome in recorded.items():
            if outcome.steps and outcome.fitness is not None:
                check_model(run, run.models / folder / f"{key}.pt")


def check_search(run: RunFolder, config: EvolveConfig, space: Space) -> None:
    if not run.checkpoint.exists():
        # A kill just before the first checkpoint leaves one generation's row, and its journal.
        allowed = 1 if (run.models / SEARCH[1]).exists() else 0
        if run.last_result() or run.best_model.exists() or len(read_rows(run.logs / GENERATIONS)) > allowed:
            raise cannot_resume(run, f"{run.checkpoint} is missing")
    breeder = Breeder(space, config, InputError)
    with refusing(run):
        checkpoint = load_checkpoint(run, config, breeder)
    check_sizes(run, checkpoint.sizes)
    for id in sorted(models_needed(breeder, config)):
        check_model(run, run.models / SEARCH[0] / f"{id}.pt")
