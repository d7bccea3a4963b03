"""The default evaluator: each candidate is a training of its own."""

import math
import time
from collections.abc import Iterator
from statistics import median
from typing import Any

from walker.config.evolution import EvolveConfig
from walker.envs.courses import SOLVED_SCORE
from walker.errors import InputError
from walker.evolution.checkpoint import KIND, read_checkpoint
from walker.evolution.jobs import Job, JobFactory
from walker.evolution.outcome import Outcome
from walker.evolution.search import Search
from walker.evolution.space import Space
from walker.evolution.stages import result_with_winner
from walker.evolution.store import SEARCH, Store, read_journal
from walker.evolution.strategies import Candidate, Generation
from walker.evolution.tables import CANDIDATES, GENERATIONS, Tables, write_cells
from walker.runs import archive
from walker.runs.folder import RunFolder
from walker.runs.lifecycle import cannot_resume, check_sizes, refusing
from walker.runs.logs import Log
from walker.runs.migrations import seed_of_begun_generation
from walker.runs.models import check_model
from walker.runs.tables import go_back_to, read_rows, synced_marks
from walker.support.files import write_atomically

FINALISTS = 3


def _finalists(search: Search, config: EvolveConfig) -> list[Candidate]:
    return search.fittest(max(FINALISTS, 2**config.halving_rounds))


def _models_needed(search: Search, config: EvolveConfig) -> set[int]:
    """Return the ids of the candidates whose models may still be used."""
    parents = search.parents if config.inherit else []
    return {candidate.id for candidate in (*search.elites, *_finalists(search, config), *search.kept, *parents)}


class SeparateTrainings:
    """Evaluates a search's generations as jobs, and saves a checkpoint after each. It goes on from the run's own."""

    def __init__(self, run: RunFolder, factory: JobFactory, store: Store, log: Log, tester_log: Log) -> None:
        self._run = run
        self._factory = factory
        self._config = factory.config
        self._log = log
        self._tester_log = tester_log
        self._tables = Tables(run.logs, factory.space)
        self.store = store
        self.search = Search(factory.space, factory.config)
        self.finished: dict[int, Outcome] = {}  # of the generation under way
        self.deadline = math.inf  # for the first generation, in seconds since the epoch; Budget decides on the rest

        checkpoint = read_checkpoint(run, factory.config)
        saved = self.search.restore(checkpoint) if checkpoint else {}
        self.steps: int = saved.get("steps", 0)
        self.seconds_per_step: float = saved.get("seconds_per_step", 0.0)
        self._prune_threshold: float = saved.get("prune_threshold", -math.inf)  # the fitness to reach by halfway
        self.generations_without_walker: int = saved.get("generations_without_walker", 0)  # the latest, in a row
        self._began: float = time.monotonic() - saved.get("seconds", 0.0)
        for name in (CANDIDATES, GENERATIONS):  # rows written after the checkpoint are about to be written again
            go_back_to(run.logs / name, saved.get("sizes", {}).get(name, 0))
        digests = [entry.digest for entry in read_journal(run.models / SEARCH.journal).values()]
        if (seed := seed_of_begun_generation(digests, factory.config.seed, self.search.generations)) is not None:
            self.search.ask(seed)
        self._publish()

    @property
    def seconds(self) -> float:
        """The time that the search has taken, over all calls."""
        return time.monotonic() - self._began

    @property
    def finalists(self) -> list[Candidate]:
        """The candidates that the winner would now be chosen from, fittest first."""
        return _finalists(self.search, self._config)

    def advance(self) -> dict[str, Any]:
        """Run one generation and save it. Return its row of generations.csv."""
        row = self.search.advance(self, self._tables)
        figures = "".join(f"{name} {row[name]:.4g}, " for name in ("best", "mean", "spread") if name in row)
        failed = sum(outcome.fitness is None for outcome in self.finished.values())
        self._log.info(f"Generation {row['generation']}: {figures}{row['walking']} walked, {failed} failed")
        self.finished = {}
        self._save()
        self._publish()
        self.store.keep_only(_models_needed(self.search, self._config))
        return row

    def evaluate(self, generation: Generation) -> Iterator[tuple[int, Outcome]]:
        """Train each child and test each elite again. Give their ids and outcomes as they finish."""
        for key, outcome in self.store.outcomes(self._jobs(generation)):
            self.finished[int(key)] = outcome
            yield int(key), outcome
        for id, elite in generation.elites.items():
            fitness = self.finished[id].fitness
            if fitness is not None:
                self._tester_log.info(
                    f"Generation {generation.number}, candidate {elite.id} tested again: "
                    f"fitness {fitness:.4g}, was {elite.fitness:.4g}"
                )
        walks = [outcome.walks for outcome in self.finished.values() if outcome.walks is not None]
        if walks:
            self.generations_without_walker = 0 if any(walks) else self.generations_without_walker + 1
        self._update_totals([self.finished[id] for id in generation.children])

    def _jobs(self, generation: Generation) -> dict[str, Job]:
        factory = self._factory
        number, children, elites = generation
        parent_of = {id: child.parents[0] for id, child in children.items() if child.parents and self._config.inherit}
        models = {id: self.store.model(id) for id in {*parent_of.values(), *(elite.id for elite in elites.values())}}
        jobs = {}
        for id, child in children.items():
            parent = models[parent_of[id]] if id in parent_of else None
            jobs[str(id)] = factory.candidate(id, number, child.genome, parent, self._prune_threshold)
            jobs[str(id)].trial.deadline = math.inf if number else self.deadline
        for id, elite in elites.items():  # these are short, so they go last and fill the gaps
            jobs[str(id)] = factory.retest(id, number, factory.space.options(elite.genome), models[elite.id])
            jobs[str(id)].trial.name = f"Candidate {id} (a new test of candidate {elite.id})"
        return jobs

    def _update_totals(self, trained: list[Outcome]) -> None:
        """Count a generation's steps, and compute the seconds per step and the prune threshold for the next one."""
        self.steps += sum(outcome.steps for outcome in trained)
        step_seconds = [outcome.seconds / outcome.steps for outcome in trained if outcome.steps]
        if step_seconds:
            self.seconds_per_step = median(step_seconds)  # a mean would count the start of each process
        # The threshold comes from a finished generation, so it cannot depend on who finishes first.
        halfway = sorted(outcome.halfway for outcome in trained if outcome.halfway is not None)
        if halfway and self.search.strategy.prunes:
            better_half = halfway[len(halfway) // 2 :]  # in a wide search, the other half may never walk
            self._prune_threshold = median(better_half) - self._config.stop_margin * self._fitness_per_point(halfway)

    def _fitness_per_point(self, fitnesses: list[float]) -> float:
        """Return the amount of fitness that counts as one point of return, which is the unit of stop_margin.

        Another kind of fitness is scaled as if the size or the range of these fitnesses, whichever is larger, were 300.
        """
        if self._config.fitness == "return":
            return 1.0
        return max(abs(median(fitnesses)), max(fitnesses) - min(fitnesses)) / SOLVED_SCORE

    def _save(self) -> None:
        state = {
            "steps": self.steps,
            "seconds": self.seconds,
            "seconds_per_step": self.seconds_per_step,
            "prune_threshold": self._prune_threshold,
            "generations_without_walker": self.generations_without_walker,
            "sizes": synced_marks(self._run.logs, (CANDIDATES, GENERATIONS)),
        }
        archive.save(self._run.checkpoint, KIND, self.search.checkpoint(state))

    def _publish(self) -> None:
        """Write best.pt and the archive. A run that had finished keeps its best.pt until there is a new winner."""
        if self.finalists and not (self._run.logs / "result.json").exists():
            write_atomically(self._run.best_model, self.store.model(self.finalists[0].id))
        showcase = self.search.showcase()
        write_cells(self._run.models, showcase, self.store.model)
        self._tables.write_archive(showcase)

    def lineage(self, id: int) -> list[int]:
        """Return the candidates whose training went into this one's weights, oldest first."""
        rows = read_rows(self._run.logs / CANDIDATES) if self._config.inherit else []
        parent_of = {int(row["candidate"]): int(row["parents"].split()[0]) for row in rows if row["parents"]}
        line = [id]
        while line[-1] in parent_of:
            line.append(parent_of[line[-1]])
        return line[::-1]


def check_separate_trainings(run: RunFolder, config: EvolveConfig, space: Space) -> None:
    """Raise InputError unless the run has all that its search needs to go on."""
    with refusing(run):
        checkpoint = read_checkpoint(run, config)
    if checkpoint is None:
        # A kill just before the first checkpoint leaves one generation's row, and its journal.
        rows_allowed = 1 if (run.models / SEARCH.journal).exists() else 0
        if result_with_winner(run) or run.best_model.exists() or len(read_rows(run.logs / GENERATIONS)) > rows_allowed:
            raise cannot_resume(run, f"{run.checkpoint} is missing")
        return
    search = Search(space, config, InputError)
    with refusing(run):
        saved = search.restore(checkpoint)
    check_sizes(run, saved["sizes"])
    for id in sorted(_models_needed(search, config)):
        check_model(run, run.models / SEARCH.folder / f"{id}.pt")
