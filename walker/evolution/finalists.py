"""Chooses the winner among trained candidates: on fresh terrains, or by successive halving."""

from collections.abc import Mapping, Sequence

from walker.errors import RunError
from walker.evolution.finding import Winner
from walker.evolution.job_factory import JobFactory
from walker.evolution.jobs import Job
from walker.evolution.outcome import Outcome
from walker.evolution.search import Search
from walker.evolution.store import Store
from walker.runs.logs import Log


def trained_on(winner: Winner, outcome: Outcome, store: Store, key: str, steps: int) -> Winner:
    """The better of before and after a further training."""
    winner = winner._replace(lineage_steps=winner.lineage_steps + steps)
    if outcome.fitness is None or outcome.merit <= winner.merit:
        return winner
    return winner._replace(model=store.model(key), fitness=outcome.fitness, merit=outcome.merit)


def _best_first(field: Sequence[Winner]) -> list[Winner]:
    return sorted(field, key=lambda each: (-each.merit, each.id))


def _outcomes(store: Store, jobs: Mapping[str, Job]) -> list[tuple[str, Outcome]]:
    outcomes = dict(store.outcomes(jobs))
    return [(key, outcomes[key]) for key in jobs]


def _tested(search: Search, factory: JobFactory, store: Store, log: Log) -> list[Winner]:
    space, finalists, field = factory.space, search.finalists, []
    jobs = {
        f"finalist-{each.id}": factory.final_test(turn, space.options(each.genome), search.store.model(each.id))
        for turn, each in enumerate(finalists)
    }
    for each, (_, outcome) in zip(finalists, _outcomes(store, jobs), strict=True):
        if outcome.fitness is not None:
            log.info(f"Candidate {each.id} on fresh terrains: fitness {outcome.fitness:.4g}")
            genes, model, lineage = space.values(each.genome), search.store.model(each.id), search.lineage(each.id)
            field.append(Winner(each.id, genes, model, outcome.fitness, lineage, each.lineage_steps, outcome.merit))
    return _best_first(field)


def choose_winner(search: Search, factory: JobFactory, store: Store, log: Log, final_steps: int) -> tuple[Winner, int]:
    """Also the steps that were spent on it. Each round of halving takes an equal part of `final_steps`."""
    field, rounds, spent = _tested(search, factory, store, log), factory.config.halving_rounds, 0
    if not field:
        cause = store.last_trouble or search.store.last_trouble
        raise RunError(
            f"every candidate failed; the causes are in {search.log_path}" + (cause and f". The last: {cause}")
        )
    steps = final_steps // (rounds + 1)
    for left in range(rounds if steps else 0, 0, -1):
        field = field[: 2**left]
        jobs = {
            f"round{left}-{each.id}-{steps}": factory.final_training(
                turn, factory.space.options_for(each.genes), each.model, steps, left
            )
            for turn, each in enumerate(field)
        }
        outcomes = _outcomes(store, jobs)
        spent += sum(outcome.steps for _, outcome in outcomes)
        pairs = zip(field, outcomes, strict=True)
        field = _best_first([trained_on(each, outcome, store, key, steps) for each, (key, outcome) in pairs])
        log.info("After a round of halving: " + ", ".join(f"candidate {each.id} {each.fitness:.4g}" for each in field))
    return field[0], spent
