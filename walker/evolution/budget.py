"""The budgets of an evolution: whether another generation fits, and how long the rest will take."""

import math
import time

from walker.envs.courses import SOLVED_SCORE
from walker.evolution.job_factory import JobFactory
from walker.evolution.search import Search
from walker.execution.executors import JobExecutor
from walker.execution.gpu_groups import MAX_GROUP_SIZE
from walker.support.observer import Observer, Progress
from walker.training.placement import SECONDS_PER_SCORED_EPISODE

RETEST_SHARE = 0.15  # of a training's time
SECONDS_BETWEEN_REPORTS = 0.25


class Budget:
    """`started` is when this call began, on the monotonic clock."""

    def __init__(self, search: Search, factory: JobFactory, executor: JobExecutor, started: float) -> None:
        self._search, self._factory, self._executor, self._started = search, factory, executor, started
        self._config = factory.config
        self._report_at = 0.0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def _allowed(self) -> float:
        return (self._config.max_seconds or math.inf) - self.elapsed

    def _seconds_per_step(self) -> float:
        """From the last generation, or until there is one, from the candidates that have finished."""
        if known := self._search.state.seconds_per_step:
            return known
        done = self._search.finished.values()
        return sum(outcome.seconds for outcome in done) / max(sum(outcome.steps for outcome in done), 1)

    def _generation_seconds(self, generation: int) -> float:
        config, size = self._config, self._executor.size
        if config.on_gpu:
            size = MAX_GROUP_SIZE * len(config.gpu_ids) * len(self._executor.machines())
        elites = config.elites if generation else 0
        rounds = math.ceil((config.population - elites) / size) + RETEST_SHARE * elites / size
        return rounds * self._factory.steps_in(generation) * self._seconds_per_step()

    def final_evaluation_seconds(self, generations: int, final_steps: int) -> float:
        """After so many generations, for the longest lineage that there could then be."""
        config, size, done = self._config, self._executor.size, self._search.state.generation
        lineage = max((each.lineage_steps for each in self._search.finalists), default=0)
        if config.inherit and generations > done:
            lineage += self._factory.steps_in(done) + (generations - done - 1) * config.steps_per_candidate
        lineage, rounds = max(lineage, config.steps_per_candidate), config.halving_rounds
        fresh = 2 * config.confirm_seeds + len(config.genes) * config.effect_seeds
        steps = lineage + final_steps * (2 if size == 1 else 1)
        steps += sum(math.ceil(2**left / size) for left in range(1, rounds + 1)) * final_steps // (rounds + 1)
        steps += math.ceil(fresh / size) * (config.confirm_steps or lineage + final_steps)
        episodes = 2 * config.test_episodes + fresh * config.confirm_episodes
        tests = 2 * RETEST_SHARE * config.steps_per_candidate
        return (steps + tests) * self._seconds_per_step() + episodes * SECONDS_PER_SCORED_EPISODE / size

    def reason_to_stop(self) -> str | None:
        config, state = self._config, self._search.state
        if state.generation >= config.generations:
            return "generations"
        if config.total_steps is not None and state.steps >= config.total_steps:
            return "total_steps"
        if config.stop_when_solved and any(each.mean_return > SOLVED_SCORE for each in self._search.finalists):
            return "stop_when_solved"
        needed = self._generation_seconds(state.generation)
        needed += self.final_evaluation_seconds(state.generation + 1, config.final_steps)
        return "max_seconds" if state.generation and needed > self._allowed else None

    def final_steps(self) -> int:
        """Fewer than were asked for, if they would run past max_seconds."""
        steps, generation = self._config.final_steps, self._search.state.generation
        least, full = self.final_evaluation_seconds(generation, 0), self.final_evaluation_seconds(generation, steps)
        if full <= self._allowed:
            return steps
        return round(steps * (self._allowed - least) / (full - least)) if self._allowed > least else 0

    def _seconds_left(self) -> float | None:
        config, generation = self._config, self._search.state.generation
        if not self._seconds_per_step():
            return max(self._allowed, 0.0) if config.max_seconds else None
        left = self._generation_seconds(generation) * (1 - len(self._search.finished) / config.population)
        left += (config.generations - generation - 1) * self._generation_seconds(generation + 1)
        return max(
            min(left + self.final_evaluation_seconds(config.generations, config.final_steps), self._allowed), 0.0
        )

    def report(self, observer: Observer) -> None:
        """Seldom enough to cost nothing, though it looks at every candidate of the generation."""
        if self.elapsed >= self._report_at:
            observer.progress(self._progress())
            self._report_at = self.elapsed + SECONDS_BETWEEN_REPORTS

    def _progress(self) -> Progress:
        config, search, left = self._config, self._search, self._seconds_left()
        under_way = f"generation {search.state.generation + 1} of {config.generations}"
        details = [f"{under_way}, {len(search.finished)} of {config.population} candidates"]
        fitnesses = [each.fitness for each in search.breeder.ranked]
        fitnesses += [each.fitness for each in search.finished.values() if each.fitness is not None]
        if fitnesses:
            details.append(f"best fitness {max(fitnesses):.4g}")
        done = 0.0 if left is None else search.seconds / (search.seconds + left)
        return Progress("evolving", done, left, ", ".join(details))


class StageProgress:
    """The progress of jobs outside the generations. Call it as they run."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self.begin("the winner and the baseline")

    def begin(self, stage: str, seconds: float | None = None) -> None:
        self._stage, self._seconds, self._began = stage, seconds, time.monotonic()
        self._share, self._counted = 0.0, ""

    def count(self, finished: int, trainings: int) -> None:
        """Without an estimate of the stage's time, this is its progress."""
        if trainings > 1:
            self._share, self._counted = finished / trainings, f", {finished} of {trainings} trainings"
            self()

    def __call__(self) -> None:
        elapsed = time.monotonic() - self._began
        done = min(elapsed / self._seconds, 1.0) if self._seconds else self._share
        left = max(self._seconds - elapsed, 0.0) if self._seconds else None
        self._observer.progress(Progress("evolving", done, left, self._stage + self._counted))
