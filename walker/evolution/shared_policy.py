"""The evaluator of `--shared_policy`: one policy, which is told its body, walks every candidate while it trains."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from walker.config.evolution import EvolveConfig
from walker.config.genes import PHYSICS_GENES
from walker.envs.parameters import SEGMENTS
from walker.errors import RunError
from walker.evaluation.fitness import fitness_function
from walker.evolution.outcome import Outcome, failed_unless_finite, measured
from walker.evolution.search import Search
from walker.evolution.space import Genome, Space
from walker.evolution.stages import STEPS_TO_WALK
from walker.evolution.strategies import Generation
from walker.evolution.tables import CANDIDATES, GENERATIONS, Tables
from walker.physics.body import Body, part_way
from walker.physics.rules import PENALTY
from walker.runs.logs import Log
from walker.runs.migrations import current_evolution
from walker.support.seeds import Purpose, derived_seed, draw_seeds
from walker.training.callbacks import POOL_SIZE, Callbacks, Play, Status

CONTEXT_GAIN = 2.0  # the policy's extra inputs are the logarithms of the body's scales, times this
SETTLING_SHARE = 0.1  # the share of total_steps over which the pool's bodies move to the winner's
SETTLING_STAGES = 20
FINALISTS = 8
GIVE_UP_SHARE = 0.6  # the search gives up if the policy does not walk by this share of total_steps


def _body_rows(space: Space, genomes: Iterable[Genome]) -> np.ndarray:
    return np.array([space.body(genome) for genome in genomes])


@dataclass
class PolicyEvaluator:
    """Gives bodies their fitness with the policy as it stands after `steps`.

    Where a curriculum picks `levels`, bodies are ranked on those. They lie at the edge of what the walker can do,
    whereas most uniform levels are too easy or too hard to tell one body from another.
    """

    space: Space
    config: EvolveConfig
    play: Play
    steps: int
    levels: np.ndarray | None
    log_path: Path  # for the causes of failures

    def evaluate(self, generation: Generation) -> Iterable[tuple[int, Outcome]]:
        members = generation.members
        genomes = [member.genome for member in members.values()]
        tested = self.test(genomes, self.config.candidate_episodes or 1, generation.number)
        outcomes = dict(zip(members, tested, strict=True))
        with Log(self.log_path) as log:
            for id, outcome in outcomes.items():
                for trouble in outcome.troubles:
                    log.warning(f"Candidate {id}: {trouble}")
        return outcomes.items()

    def test(self, genomes: Sequence[Genome], episodes: int, generation: int) -> list[Outcome]:
        """Return each body's outcome over the same `episodes` terrains, which differ with each generation."""
        bodies = _body_rows(self.space, genomes)
        seeds = draw_seeds(episodes, self.config.seed, Purpose.GENERATION_TERRAINS, generation)
        terrain = None
        if self.levels is not None:
            terrain = np.tile(self.levels[np.arange(episodes) % len(self.levels)], (len(bodies), 1))
        reports = self.play(bodies.repeat(episodes, axis=0), seeds * len(bodies), terrain)
        reports = reports.reshape(len(bodies), episodes, -1)
        return [self._outcome(Body.from_row(body), own) for body, own in zip(bodies, reports, strict=True)]

    def _outcome(self, body: Body, last_reports: np.ndarray) -> Outcome:
        try:
            outcome = failed_unless_finite(
                measured(Outcome(), last_reports, body, fitness_function(self.config.fitness))
            )
        except RunError as error:  # the user's fitness has raised, or has given no finite number
            return Outcome(troubles=(str(error),))
        if self.config.fitness != "return" or outcome.fitness is None:
            return outcome
        # Over so few episodes a fall or a stall is mostly luck, so its penalty is given back.
        return outcome._replace(fitness=outcome.fitness - float(PENALTY) * (outcome.falls or 0.0))


def _varying_columns(genes: Sequence[str]) -> list[int]:
    """Return the columns of a body's row that the policy must be told, because these genes change them."""
    if any(name in SEGMENTS for name in genes):
        legs = list(range(len(SEGMENTS)))
    else:
        legs = [0] if "scale_legs" in genes else []
    return legs + [column for column, name in enumerate(PHYSICS_GENES, len(SEGMENTS)) if name in genes]


class BodyPopulation(Callbacks):
    """Runs a search inside the shared policy's training.

    The workers train on a pool of bodies: the next generation, and more that are bred like it. Once the policy walks,
    generations are evaluated at even intervals of steps. After the last one, the pool settles, which means that its
    bodies move gradually to the winner's.
    """

    growing_files = (CANDIDATES, GENERATIONS)

    def __init__(self, space: Space, config: EvolveConfig, logs: Path) -> None:
        self._space = space
        self._config = config
        self._total_steps = config.total_steps or 0
        self._tables = Tables(logs, space)
        self._log_path = logs / "rank_0.log"
        self._start_body = np.asarray(space.body(space.start))
        self._columns = _varying_columns(space.names)
        self.context_size = len(self._columns)
        self.search = Search(space, config)
        self._chosen: tuple[int | None, Genome] | None = None
        self._settling = (0, 0)  # the steps at which the pool starts and finishes settling
        self._stage = 0  # how far the pool has settled, from 0 to SETTLING_STAGES
        self._gives_up = False
        self._breed_pool()

    def after_iteration(self, status: Status, play: Play) -> None:
        steps = status.steps
        shortening = self._shortening(status)
        self._gives_up = shortening is None and steps >= GIVE_UP_SHARE * self._total_steps
        if shortening is None:
            return
        evaluator = PolicyEvaluator(self._space, self._config, play, steps, status.levels, self._log_path)
        while not self._chosen and self._generation_is_due(steps, shortening):
            self.search.advance(evaluator, self._tables)
            self._tables.write_archive(self.search.showcase())
            self._breed_pool()
        if not self._chosen and self.search.generations >= self._config.generations:
            self._chosen = self._choose(evaluator)
            self._settling = (steps, steps + max(round(shortening * SETTLING_SHARE * self._total_steps), 1))
        if self._chosen:
            begins, ends = self._settling
            stage = min(SETTLING_STAGES * (steps - begins) // (ends - begins), SETTLING_STAGES)
            if stage != self._stage:
                self._settle(stage)

    def should_stop(self) -> bool:
        return self._gives_up

    def contexts(self, bodies: np.ndarray) -> np.ndarray:
        return np.asarray(CONTEXT_GAIN * np.log(bodies[:, self._columns] / self._start_body[self._columns]))

    def training_bodies(self) -> np.ndarray:
        return self._pool

    def tested_body(self) -> Body:
        return self._space.body(self.leader[1])

    @property
    def leader(self) -> tuple[int | None, Genome]:
        """The id and genome of the winner, or of the best guess so far. A strategy's centre has no id."""
        if self._chosen:
            return self._chosen
        centre = self.search.strategy.centre()
        # Where some bodies have failed, the centre may lie among them.
        some_failed = 0 < len(self.search.ranked) < self._config.population
        if centre is not None and not some_failed:
            return None, centre
        fittest = self.search.fittest(1)
        return (fittest[0].id, fittest[0].genome) if fittest else (None, self._space.start)

    def _shortening(self, status: Status) -> float | None:
        """Return the factor by which the stages after the warm-up are shortened, or None if the search must wait.

        The search waits until the policy walks, because before that the body that falls furthest would win. If the
        policy walks only after the planned warm-up, the later stages are shortened to fit the steps that are left.
        """
        if status.walking_since is None:
            waits = self._total_steps >= STEPS_TO_WALK and self.search.generations == 0
            return None if waits else 1.0
        warmup_steps = (self._config.warmup_share or 0.0) * self._total_steps
        if self._total_steps < STEPS_TO_WALK or not warmup_steps < status.walking_since < self._total_steps:
            return 1.0
        return (self._total_steps - status.walking_since) / (self._total_steps - warmup_steps)

    def _generation_is_due(self, steps: int, shortening: float) -> bool:
        config = self._config
        done = self.search.generations
        first, last = config.warmup_share or 0.0, config.search_share or 0.0
        planned_share = first + (last - first) * (done + 1) / config.generations
        share = 1 - shortening * (1 - planned_share)
        return done < config.generations and steps >= round(share * self._total_steps)

    def _breed_pool(self) -> None:
        seed = derived_seed(self._config.seed, Purpose.POOL_BREEDING, self.search.generations)
        others = self.search.sample(max(POOL_SIZE - self._config.population, 1), seed)
        genomes = [member.genome for member in self.search.ask().members.values()] + others
        self._open_pool = _body_rows(self._space, genomes[:POOL_SIZE])  # the pool before it settles
        self._pool = self._open_pool

    def _choose(self, evaluator: PolicyEvaluator) -> tuple[int | None, Genome]:
        """Return the winner: the strategy's centre, or else the best finalist in a longer test."""
        if not self.search.ranked:
            raise RunError(f"every candidate failed; the causes are in {self._log_path}")
        if self.leader[0] is None:
            return self.leader
        finalists = self.search.fittest(FINALISTS)
        genomes = [each.genome for each in finalists]
        outcomes = evaluator.test(genomes, self._config.tester_episodes, self.search.generations)
        best, _ = max(zip(finalists, outcomes, strict=True), key=lambda pair: pair[1].merit)
        return best.id, best.genome

    def _settle(self, stage: int) -> None:
        """Move the pool's bodies towards the winner's.

        If the strategy keeps other bodies, they fill half of the pool, so that the policy can still walk with them.
        """
        self._stage = stage
        self._pool = part_way(self.tested_body().measurements, self._open_pool, 1 - stage / SETTLING_STAGES)
        kept = self.search.kept
        if kept:
            half = len(self._pool) // 2
            self._pool[:half] = _body_rows(self._space, (kept[row * len(kept) // half].genome for row in range(half)))

    def snapshot(self) -> dict[str, Any]:
        own = {"pool": self._open_pool, "chosen": self._chosen, "settling": self._settling, "stage": self._stage}
        return self.search.checkpoint(own)

    def restore(self, snapshot: dict[str, Any]) -> None:
        own = self.search.restore(current_evolution(snapshot))
        self._open_pool = own["pool"]
        self._pool = self._open_pool
        self._chosen = own["chosen"] and tuple(own["chosen"])
        self._settling = tuple(own["settling"])
        if own["stage"]:
            self._settle(own["stage"])
