"""The budgets of a search by separate trainings: whether another generation fits, and how long the rest will take."""

import math
import time

from walker.envs.courses import SOLVED_SCORE
from walker.evolution.separate_trainings import SeparateTrainings
from walker.evolution.stages import NOT_WALKING, STEPS_TO_WALK, Evolution
from walker.evolution.timing import comparison_steps, has_time_for, scoring_seconds, seconds_left
from walker.execution.gpu_groups import MAX_GROUP_SIZE
from walker.runs.status import steps_under_way

GENERATIONS_TO_FIND_A_WALKER = 2
RETEST_SHARE = 0.15  # testing an elite again takes about this share of a training's time
SECONDS_BETWEEN_REPORTS = 0.25


class Budget:
    """Decides when the search must stop. It estimates times from the speed of the trainings so far."""

    def __init__(self, evolution: Evolution, trainings: SeparateTrainings) -> None:
        self._evolution = evolution
        self._config = evolution.config
        self._trainings = trainings
        self._search = trainings.search
        self._report_at = 0.0

    def reason_to_stop(self) -> str | None:
        """Return what ends the search now, or None if another generation is to start."""
        config = self._config
        generations = self._search.generations
        if generations >= config.generations:
            return "generations"
        if config.total_steps is not None and self._trainings.steps >= config.total_steps:
            return "total_steps"
        if config.stop_when_solved and any(each.mean_return > SOLVED_SCORE for each in self._trainings.finalists):
            return "stop_when_solved"
        if self._nothing_walks():
            return NOT_WALKING
        needed = self._generation_seconds(generations)
        needed += self.final_evaluation_seconds(generations + 1, config.final_steps)
        return "max_seconds" if generations and needed > self._seconds_allowed() else None

    def _nothing_walks(self) -> bool:
        return (
            self._config.steps_per_candidate >= STEPS_TO_WALK
            and self._trainings.generations_without_walker >= GENERATIONS_TO_FIND_A_WALKER
            and not any(each.walks for each in self._trainings.finalists)
        )

    def final_steps(self) -> int:
        """Return the steps of the winner's final training: fewer than asked for, if they would pass max_seconds."""
        steps = self._config.final_steps
        allowed = self._seconds_allowed()
        least = self.final_evaluation_seconds(self._search.generations, 0)
        full = self.final_evaluation_seconds(self._search.generations, steps)
        if full <= allowed:
            return steps
        return round(steps * (allowed - least) / (full - least)) if allowed > least else 0

    def final_evaluation_seconds(self, generations: int, final_steps: int) -> float:
        """Estimate the seconds of all that follows the search, if the search ends after these `generations`.

        The baseline trains for as many steps as the winner had. This assumes the most that a winner could have had.
        """
        config = self._config
        workers = self._evolution.executor.size
        done = self._search.generations
        lineage = max((each.lineage_steps for each in self._trainings.finalists), default=0)
        if config.inherit and generations > done:
            lineage += self._evolution.factory.steps_in(done) + (generations - done - 1) * config.steps_per_candidate
        lineage = max(lineage, config.steps_per_candidate)

        steps = comparison_steps(config, workers, lineage + final_steps)
        if workers == 1:  # otherwise the winner trains beside it
            steps += final_steps
        rounds = config.halving_rounds
        steps += sum(math.ceil(2**left / workers) for left in range(1, rounds + 1)) * final_steps // (rounds + 1)
        steps += 2 * RETEST_SHARE * config.steps_per_candidate
        return steps * self._seconds_per_step() + scoring_seconds(config, workers)

    def has_time_to_compare(self, lineage_steps: int) -> bool:
        """Return whether a baseline and a confirmation of so many steps fit into this call."""
        steps = comparison_steps(self._config, self._evolution.executor.size, lineage_steps)
        return has_time_for(steps * self._seconds_per_step(), self._config, self._evolution.started)

    def _seconds_allowed(self) -> float:
        return seconds_left(self._config, self._evolution.started)

    def _seconds_per_step(self) -> float:
        """Return the seconds that a step took in the last generation. In the first, use the finished candidates."""
        if self._trainings.seconds_per_step:
            return self._trainings.seconds_per_step
        done = self._trainings.finished.values()
        return sum(outcome.seconds for outcome in done) / max(sum(outcome.steps for outcome in done), 1)

    def _generation_seconds(self, generation: int) -> float:
        config = self._config
        executor = self._evolution.executor
        at_once = MAX_GROUP_SIZE * len(config.gpu_ids) * len(executor.machines()) if config.on_gpu else executor.size
        elites = config.elites if generation else 0
        rounds = math.ceil((config.population - elites) / at_once) + RETEST_SHARE * elites / at_once
        return rounds * self._evolution.factory.steps_in(generation) * self._seconds_per_step()

    def _seconds_left(self) -> float | None:
        config = self._config
        generation = self._search.generations
        if not self._seconds_per_step():
            return max(self._seconds_allowed(), 0.0) if config.max_seconds else None
        left = self._generation_seconds(generation) * (1 - len(self._trainings.finished) / config.population)
        left += (config.generations - generation - 1) * self._generation_seconds(generation + 1)
        left += self.final_evaluation_seconds(config.generations, config.final_steps)
        return max(min(left, self._seconds_allowed()), 0.0)

    def report(self) -> None:
        """Show the search's progress. That looks at every candidate of the generation, so most calls do nothing."""
        if time.monotonic() < self._report_at:
            return
        config = self._config
        finished = self._trainings.finished.values()
        detail = f"generation {self._search.generations + 1} of {config.generations}"
        detail += f", {len(finished)} of {config.population} candidates"
        fitnesses = [each.fitness for each in self._search.ranked if each.walks]
        fitnesses += [each.fitness for each in finished if each.fitness is not None and each.walks]
        if fitnesses:
            detail += f", best fitness {max(fitnesses):.4g}"
        spent = self._trainings.seconds
        left = self._seconds_left()
        if left is None:  # no training has ended yet, so their speed is unknown
            steps = steps_under_way(self._evolution.run)
            done = steps / (config.generations * config.population * self._evolution.factory.steps_in(0))
            done /= 2  # the trainings that follow the search may take as long again, and the share never falls
            detail += f", {steps:,} steps"
        else:
            done = spent / (spent + left)
        self._evolution.progress.show(done, left, detail)
        self._report_at = time.monotonic() + SECONDS_BETWEEN_REPORTS
