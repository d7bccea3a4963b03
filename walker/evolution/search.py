"""The search in which each candidate is a training: one generation, and the checkpoint that follows it."""

import time
from collections.abc import Mapping
from statistics import median
from typing import Any

from walker.config.evolution import EvolveConfig
from walker.envs.courses import SOLVED_SCORE
from walker.evolution.breeder import Breeder, Generation
from walker.evolution.checkpoint import load_checkpoint, save_checkpoint
from walker.evolution.job_factory import JobFactory
from walker.evolution.jobs import Job
from walker.evolution.outcome import Outcome
from walker.evolution.store import Store
from walker.evolution.strategies import Candidate
from walker.evolution.tables import CANDIDATES, Tables, write_cells
from walker.runs.folder import RunFolder
from walker.runs.logs import Log
from walker.runs.tables import read_rows
from walker.support.files import cut_back, write_atomically

FINALISTS = 3


def finalists_of(breeder: Breeder, config: EvolveConfig) -> list[Candidate]:
    return breeder.fittest(max(FINALISTS, 2**config.halving_rounds))


def models_needed(breeder: Breeder, config: EvolveConfig) -> set[int]:
    parents = breeder.parents if config.inherit else []
    return {candidate.id for candidate in (*breeder.elites, *finalists_of(breeder, config), *breeder.kept, *parents)}


class Search:
    """It goes on from the run's checkpoint, if there is one."""

    def __init__(self, run: RunFolder, factory: JobFactory, store: Store, log: Log, tester_log: Log) -> None:
        self._run, self._factory, self.store, self._log, self._tester_log = run, factory, store, log, tester_log
        self._config, self._tables = factory.config, Tables(run.logs, factory.space)
        self.breeder, self._clock = Breeder(factory.space, factory.config), time.monotonic()
        self.state, self._sizes = load_checkpoint(run, self._config, self.breeder)
        self.finished: dict[int, Outcome] = {}  # of the generation under way
        self.log_path = run.logs / "rank_0.log"
        self._has_winner = (run.logs / "result.json").exists()
        for name, size in self._sizes.items():  # rows written after the checkpoint are about to be written again
            cut_back(run.logs / name, size)
        self._publish()

    @property
    def seconds(self) -> float:
        return self.state.seconds + time.monotonic() - self._clock

    @property
    def finalists(self) -> list[Candidate]:
        return finalists_of(self.breeder, self._config)

    def advance(self) -> dict[str, Any]:
        """Breed, evaluate and save one generation. Returns its row of generations.csv."""
        generation = self.breeder.breed(self.state.generation)
        for key, outcome in self.store.outcomes(self._jobs(generation)):
            self.finished[int(key)] = outcome
            self._tables.add_candidates(generation, {int(key): outcome})
        outcomes, self.finished = self.finished, {}
        cut_back(self._run.logs / CANDIDATES, self._sizes[CANDIDATES])  # to write them again, in order
        self._tables.add_candidates(generation, outcomes)
        self.breeder.select(generation, outcomes)
        seconds = time.monotonic() - self._clock
        self._update_state([outcomes[id] for id in generation.children])
        row = self._tables.add_generation(generation.number, outcomes, seconds, self.state.steps)
        self._write_logs(generation, outcomes, row)
        _, self._sizes = save_checkpoint(self._run, self._config, self.breeder, self.state)
        self._publish()
        self.store.keep_only(models_needed(self.breeder, self._config))
        return row

    def _jobs(self, generation: Generation) -> dict[str, Job]:
        factory, (number, children, elites), jobs = self._factory, generation, {}
        heirs = {id: child.parents[0] for id, child in children.items() if child.parents and self._config.inherit}
        models = {id: self.store.model(id) for id in {*heirs.values(), *(elite.id for elite in elites.values())}}
        for id, child in children.items():
            parent = models[heirs[id]] if id in heirs else None
            jobs[str(id)] = factory.candidate(id, number, child.genome, parent, self.state.prune_threshold)
        for id, elite in elites.items():  # these are short, so they go last and fill the gaps
            jobs[str(id)] = factory.retest(id, number, factory.space.options(elite.genome), models[elite.id])
        return jobs

    def _write_logs(self, generation: Generation, outcomes: Mapping[int, Outcome], row: Mapping[str, Any]) -> None:
        for id, elite in generation.elites.items():
            if (fitness := outcomes[id].fitness) is not None:
                self._tester_log.info(
                    f"Generation {generation.number}, candidate {elite.id} tested again: "
                    f"fitness {fitness:.4g}, was {elite.fitness:.4g}"
                )
        shown = "".join(f"{name} {row[name]:.4g}, " for name in ("best", "mean", "spread") if name in row)
        failed = sum(outcome.fitness is None for outcome in outcomes.values())
        self._log.info(f"Generation {generation.number}: {shown}{failed} failed")

    def _update_state(self, trained: list[Outcome]) -> None:
        state = self.state
        state.generation += 1
        state.steps += sum(outcome.steps for outcome in trained)
        state.seconds, self._clock = self.seconds, time.monotonic()
        if paces := [outcome.seconds / outcome.steps for outcome in trained if outcome.steps]:
            state.seconds_per_step = median(paces)  # a mean would count the start of each process
        # The threshold comes from a finished generation, so it cannot depend on who finishes first.
        halfway = [outcome.halfway for outcome in trained if outcome.halfway is not None]
        if halfway and self.breeder.strategy.prunes:
            state.prune_threshold = median(halfway) - self._config.stop_margin * self._point(halfway)

    def _point(self, fitnesses: list[float]) -> float:
        """What counts as a point of return: any other fitness is scaled as if its size or its range were 300."""
        if self._config.fitness == "return":
            return 1.0
        return max(abs(median(fitnesses)), max(fitnesses) - min(fitnesses)) / SOLVED_SCORE

    def _publish(self) -> None:
        """A finished run's best.pt stands until there is another winner."""
        if self.finalists and not self._has_winner:
            write_atomically(self._run.best_model, self.store.model(self.finalists[0].id))
        showcase = self.breeder.showcase()
        write_cells(self._run.models, showcase, self.store.model)
        self._tables.write_archive(showcase)

    def lineage(self, id: int) -> list[int]:
        """The candidates whose training went into this one's weights, oldest first."""
        rows = read_rows(self._run.logs / CANDIDATES) if self._config.inherit else []
        parent_of = {int(row["candidate"]): int(row["parents"].split()[0]) for row in rows if row["parents"]}
        line = [id]
        while line[-1] in parent_of:
            line.append(parent_of[line[-1]])
        return line[::-1]
