"""NSGA-II: fitness against a second objective, which is to be low."""

from collections.abc import Sequence

from deap import base, tools

from walker.evolution.strategies.base import Candidate, Showcase
from walker.evolution.strategies.genetic import Genetic
from walker.evolution.strategies.operators import Individual


class _TwoObjectives(base.Fitness):  # type: ignore[misc]
    weights = (1.0, -1.0)


class Nsga2(Genetic):
    """Ranks by Pareto front and then by crowding, which makes the tournaments NSGA-II's crowded ones."""

    prunes = False  # a low fitness may still be on the front

    def _fronts(self, candidates: Sequence[Candidate]) -> list[list[Candidate]]:
        pool = [
            Individual(each.genome, _TwoObjectives((each.fitness, getattr(each, self.config.objective))), each)
            for each in super().rank(candidates)
        ]
        fronts = tools.sortNondominated(pool, len(pool))
        for front in fronts:
            tools.emo.assignCrowdingDist(front)
            front.sort(key=lambda each: (-each.fitness.crowding_dist, -each.candidate.fitness))
        return [[each.candidate for each in front] for front in fronts]

    def rank(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        return [candidate for front in self._fronts(candidates) for candidate in front]

    def kept(self, ranked: Sequence[Candidate]) -> list[Candidate]:
        """The Pareto front, fittest first."""
        return sorted(self._fronts(ranked)[0], key=lambda candidate: -candidate.fitness) if ranked else []

    def showcase(self, kept: Sequence[Candidate]) -> Showcase:
        return Showcase({"objective": self.config.objective, "pareto_front": [each.id for each in self.kept(kept)]})
