"""After the search: choose the winner on fresh terrains, train it on, train the baseline, and score both."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from walker.config.course import CourseSettings
from walker.errors import RunError
from walker.evaluation.judge import EPISODES_PER_JOB, Episode, play_seeds, summarise
from walker.evaluation.statistics import baseline_verdict
from walker.evolution.job_factory import JobFactory
from walker.evolution.search import Search
from walker.evolution.store import Store
from walker.evolution.strategies import Candidate
from walker.execution.executors import JobExecutor
from walker.execution.supervisor import JobContext, JobResult
from walker.runs.folder import RunFolder
from walker.runs.logs import Log
from walker.support.files import write_atomically

WINNER, BASELINE = "best", "baseline"  # the names of their models


def score_seeds(context: JobContext, model: bytes, course: dict[str, Any], seeds: range) -> list[Episode]:
    return play_seeds(model, course, seeds)


class FinalEvaluation:
    """Its jobs' keys hold all that sets their outcome, so a resumed run repeats none and mistakes none."""

    def __init__(self, run: RunFolder, terms: JobFactory, search: Search, store: Store, executor: JobExecutor) -> None:
        self._run, self._terms, self._search, self._store, self._executor = run, terms, search, store, executor
        self._scoring: dict[tuple[str, int], Future[JobResult]] = {}

    def _choose(self, log: Log) -> Candidate:
        finalists = {f"finalist-{each.id}": each for each in self._search.finalists}
        jobs = {
            key: self._terms.final_test(turn, each.genome, self._store.model(each.id))
            for turn, (key, each) in enumerate(finalists.items())
        }
        tested = []
        for key, outcome in sorted(self._store.outcomes(jobs)):
            if outcome.fitness is not None:
                tested.append(finalists[key]._replace(fitness=outcome.fitness))
                log.info(f"Candidate {finalists[key].id} on fresh terrains: fitness {outcome.fitness:.1f}")
        if not tested:
            raise RunError(f"every candidate failed; the causes are in {self._run.logs / 'rank_0.log'}")
        return max(tested, key=lambda candidate: candidate.fitness)

    def _publish(self, name: str, key: object, body: dict[str, Any]) -> None:
        """Save a model, and start scoring it beside whatever is still training."""
        model, settings = self._store.model(key), self._terms.config.training(**body).plain()
        write_atomically(self._run.models / f"{name}.pt", model)
        course = {option: value for option, value in settings.items() if option in CourseSettings.model_fields}
        seeds = range(self._terms.config.test_episodes)
        for start in seeds[::EPISODES_PER_JOB]:
            chunk = seeds[start : start + EPISODES_PER_JOB]
            self._scoring[name, start] = self._executor.submit(score_seeds, model, course, chunk)

    def _scores(self, tick: Callable[[], None]) -> dict[str, dict[str, Any]]:
        played: dict[str, list[Episode]] = {WINNER: [], BASELINE: []}
        for (name, _), answer in sorted(self._executor.finished(self._scoring, tick)):
            if answer.value is None:
                raise RunError(f"scoring {name}.pt on Box2D failed: {answer.cause}")
            played[name] += answer.value
        return {name: summarise(episodes) for name, episodes in played.items()}

    def run(self, final_steps: int, log: Log, tick: Callable[[], None]) -> dict[str, Any]:
        terms, space, winner = self._terms, self._terms.space, self._choose(log)
        body, fitness, steps = space.body(winner.genome), winner.fitness, self._search.standing.steps
        lineage_steps, final = winner.lineage_steps + final_steps, f"final-{winner.id}-{final_steps}"
        jobs = {f"baseline-{lineage_steps}": terms.baseline(lineage_steps)}
        if final_steps:
            jobs[final] = terms.final_training(winner.genome, self._store.model(winner.id), final_steps)
        else:
            self._publish(WINNER, winner.id, body)
        for key, outcome in self._store.outcomes(jobs):
            steps += outcome.steps
            if outcome.fitness is not None:
                log.info(f"The {key.partition('-')[0]} training, on the same terrains: fitness {outcome.fitness:.1f}")
            if key == final:
                fitness = fitness if outcome.fitness is None else max(fitness, outcome.fitness)
                self._publish(WINNER, final if fitness > winner.fitness else winner.id, body)
            elif outcome.fitness is not None:
                self._publish(BASELINE, key, terms.baseline_body)
        scores = self._scores(tick)
        result = scores[WINNER] | {
            "steps": steps,
            "fitness": fitness,
            "generations": self._search.standing.generation,
            "genes": space.names,
            "best_candidate": winner.id,
            "best_genes": space.values(winner.genome),
            "legs": list(space.legs(winner.genome)),
            "lineage": self._search.lineage(winner.id),
            "lineage_steps": lineage_steps,
            **{f"baseline_{name}": scores[BASELINE][name] for name in ("score", "score_std", "episode_scores")},
            "verdict": baseline_verdict(*(scores[name]["episode_scores"] for name in (WINNER, BASELINE))),
        }
        if front := self._search.front:
            result |= {"objective": terms.config.objective, "pareto_front": [candidate.id for candidate in front]}
        return result
