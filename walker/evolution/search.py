"""The generation loop's one step, and the checkpoint that follows it."""

import math
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from statistics import fmean, median, pstdev
from typing import Any

from walker.errors import InputError
from walker.evolution.job_factory import BREEDING, JobFactory
from walker.evolution.jobs import Job, Outcome
from walker.evolution.space import Genome
from walker.evolution.store import Store
from walker.evolution.strategies import Candidate, Child, Nsga2, make_strategy, seeded
from walker.physics.body import leg_area
from walker.runs import archive
from walker.runs.folder import RunFolder
from walker.runs.logs import Log
from walker.runs.tables import append_rows, read_rows
from walker.support.files import cut_back, write_atomically

KIND = "checkpoint of an evolution"
CANDIDATES, GENERATIONS = "candidates.csv", "generations.csv"
GENERATION_COLUMNS = ("generation", "best", "mean", "spread", "seconds")
MEASURES = ("fitness", "status", "seconds", "steps", "energy", "leg_area", "legs")
FINALISTS = 3


@dataclass
class SearchState:
    """How far the search has come. `bar` is the fitness that a candidate must reach by halfway."""

    generation: int = 0
    steps: int = 0
    seconds: float = 0.0
    seconds_per_step: float = 0.0
    bar: float = -math.inf


class Search:
    """It goes on from the run's checkpoint, if there is one."""

    def __init__(self, run: RunFolder, terms: JobFactory, store: Store, log: Log, tester_log: Log) -> None:
        self._run, self._terms, self._store, self._log, self._tester_log = run, terms, store, log, tester_log
        self._config, self._space = terms.config, terms.space
        self._strategy = make_strategy(self._config, self._space)
        self.standing, self._clock = SearchState(), time.monotonic()
        self.ranked: list[Candidate] = []  # the latest generation in which any succeeded, best first
        self.finished: dict[str, Outcome] = {}  # of the generation under way
        saved = archive.load(run.checkpoint, KIND) if run.checkpoint.exists() else None
        if saved:
            if saved["space"] != self._identity():
                raise InputError(f"{run.logs / 'config.toml'} has other genes, strategy or population than the run had")
            self.standing, self.ranked = (
                SearchState(**saved["standing"]),
                [Candidate(*each) for each in saved["ranked"]],
            )
            self._strategy.restore(saved["strategy"])
        for name in (CANDIDATES, GENERATIONS):  # rows written after the checkpoint are about to be written again
            cut_back(run.logs / name, saved["sizes"][name] if saved else 0)
        self._publish_best()

    def _identity(self) -> list[Any]:
        return [self._config.genes, self._config.strategy, self._config.population]

    @property
    def seconds(self) -> float:
        return self.standing.seconds + time.monotonic() - self._clock

    @property
    def elites(self) -> list[Candidate]:
        return [candidate for candidate in self.ranked if not candidate.stopped][: self._config.elites]

    @property
    def parents(self) -> list[Candidate]:
        return self.ranked[: max(self._config.population // 2, self._config.elites)]

    @property
    def finalists(self) -> list[Candidate]:
        return sorted(self.ranked, key=lambda candidate: (-candidate.fitness, candidate.id))[:FINALISTS]

    @property
    def front(self) -> list[Candidate]:
        """Fittest first; empty unless the strategy has two objectives."""
        fronts = self._strategy.fronts(self.ranked) if isinstance(self._strategy, Nsga2) else []
        return sorted(fronts[0], key=lambda candidate: -candidate.fitness) if fronts else []

    def advance(self) -> dict[str, Any]:
        """Breed, evaluate and save one generation. Returns its row of generations.csv."""
        config, generation = self._config, self.standing.generation
        first = generation * config.population
        elites = dict(enumerate(self.elites, first))
        with seeded(self._terms.seed(BREEDING, generation)):
            bred = self._strategy.ask(config.population - len(elites), self.parents)
        children = dict(enumerate(bred, first + len(elites)))
        for key, outcome in self._store.outcomes(self._jobs(children, elites)):
            self.finished[key] = outcome
        outcomes = {int(key): outcome for key, outcome in self.finished.items()}
        self.finished = {}
        self._select(children, elites, outcomes)
        row = self._write_rows(children, elites, outcomes)
        self._take_stock([outcomes[id] for id in children])
        self._save()
        return row

    def _jobs(self, children: Mapping[int, Child], elites: Mapping[int, Candidate]) -> dict[str, Job]:
        terms, generation, jobs = self._terms, self.standing.generation, {}
        heirs = {id: child.parents[0] for id, child in children.items() if child.parents and self._config.inherit}
        models = {id: self._store.model(id) for id in {*heirs.values(), *(elite.id for elite in elites.values())}}
        for id, child in children.items():
            parent = models[heirs[id]] if id in heirs else None
            jobs[str(id)] = terms.candidate(id, generation, child.genome, parent, self.standing.bar)
        for id, elite in elites.items():  # these are short, so they go last and fill the gaps
            jobs[str(id)] = terms.retest(id, generation, elite.genome, models[elite.id])
        return jobs

    def _select(
        self, children: Mapping[int, Child], elites: Mapping[int, Candidate], outcomes: Mapping[int, Outcome]
    ) -> None:
        """An elite keeps its id and its model, and only its new fitness counts."""
        inherited = {parent.id: parent.lineage_steps for parent in self.ranked if self._config.inherit}
        alive = []
        for id, outcome in sorted(outcomes.items()):
            fitness, energy = outcome.fitness, outcome.energy or 0.0
            if fitness is not None and id in elites:
                alive.append(elites[id]._replace(fitness=fitness, energy=energy))
                self._tester_log.info(
                    f"Generation {self.standing.generation}, candidate {elites[id].id} tested again: "
                    f"fitness {fitness:.1f}, was {elites[id].fitness:.1f}"
                )
            elif fitness is not None:
                genome, parents = children[id]
                steps = outcome.steps + (inherited.get(parents[0], 0) if parents else 0)
                alive.append(Candidate(id, genome, fitness, energy, self._area(genome), steps, outcome.stopped))
        ranked = self._strategy.rank(alive)
        if order := [candidate.id for candidate in ranked if candidate.id in children]:
            failed = sorted(children.keys() - set(order))
            self._strategy.tell([children[id].genome for id in order + failed])
        self.ranked = ranked or self.ranked

    def _area(self, genome: Genome) -> float:
        return leg_area(self._space.legs(genome))

    def _write_rows(
        self, children: Mapping[int, Child], elites: Mapping[int, Candidate], outcomes: Mapping[int, Outcome]
    ) -> dict[str, Any]:
        generation, rows = self.standing.generation, []
        for id, outcome in sorted(outcomes.items()):
            genome, parents = children[id] if id in children else (elites[id].genome, (elites[id].id,))
            status = "elite" if id in elites else "stopped" if outcome.stopped else "ok"
            row = {"generation": generation, "candidate": id, "parents": " ".join(map(str, parents))}
            row |= self._space.values(genome) | outcome._asdict()
            row |= {"status": "failed" if outcome.fitness is None else status, "seconds": round(outcome.seconds, 3)}
            legs = " ".join(f"{scale:.10g}" for scale in self._space.legs(genome))
            rows.append(row | {"leg_area": self._area(genome), "legs": legs})
        columns = ("generation", "candidate", "parents", *self._space.names, *MEASURES)
        append_rows(self._run.logs / CANDIDATES, columns, rows)
        row = {"generation": generation, "seconds": round(time.monotonic() - self._clock, 3)}
        fitnesses = [outcome.fitness for _, outcome in sorted(outcomes.items()) if outcome.fitness is not None]
        figures = {"best": max(fitnesses), "mean": fmean(fitnesses), "spread": pstdev(fitnesses)} if fitnesses else {}
        append_rows(self._run.logs / GENERATIONS, GENERATION_COLUMNS, [row | figures])
        shown = "".join(f"{name} {value:.1f}, " for name, value in figures.items())
        self._log.info(f"Generation {generation}: {shown}{len(outcomes) - len(fitnesses)} failed")
        return row | figures

    def _take_stock(self, trained: list[Outcome]) -> None:
        standing = self.standing
        standing.generation += 1
        standing.steps += sum(outcome.steps for outcome in trained)
        standing.seconds, self._clock = self.seconds, time.monotonic()
        if paces := [outcome.seconds / outcome.steps for outcome in trained if outcome.steps]:
            standing.seconds_per_step = median(paces)  # a mean would count the start of each process
        # The bar comes from a finished generation, so it cannot depend on who finishes first.
        # With two objectives there is none: a low fitness may still be on the front.
        halfway = [outcome.halfway for outcome in trained if outcome.halfway is not None]
        if halfway and not isinstance(self._strategy, Nsga2):
            standing.bar = median(halfway) - self._config.stop_margin

    def _save(self) -> None:
        content = {
            "space": self._identity(),
            "standing": asdict(self.standing),
            "ranked": self.ranked,
            "strategy": self._strategy.snapshot(),
            "sizes": {name: (self._run.logs / name).stat().st_size for name in (CANDIDATES, GENERATIONS)},
        }
        archive.save(self._run.checkpoint, KIND, content)
        self._publish_best()
        self.tidy()

    def _publish_best(self) -> None:
        if self.ranked:
            write_atomically(self._run.best_model, self._store.model(self.finalists[0].id))

    def tidy(self) -> None:
        kept = [*self.elites, *self.finalists, *self.front, *(self.parents if self._config.inherit else [])]
        self._store.keep_only([candidate.id for candidate in kept])

    def lineage(self, id: int) -> list[int]:
        """The candidates whose training went into this one's weights, oldest first."""
        rows = read_rows(self._run.logs / CANDIDATES) if self._config.inherit else []
        parent_of = {int(row["candidate"]): int(row["parents"].split()[0]) for row in rows if row["parents"]}
        line = [id]
        while line[-1] in parent_of:
            line.append(parent_of[line[-1]])
        return line[::-1]
