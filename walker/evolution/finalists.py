"""Runs a search by separate trainings until a budget ends it, and chooses the winner among its finalists."""

import time
from collections.abc import Iterable

from walker.errors import RunError
from walker.evolution.budget import Budget
from walker.evolution.jobs import JobFactory, evaluator
from walker.evolution.outcome import Outcome, OutOfTime
from walker.evolution.separate_trainings import SeparateTrainings
from walker.evolution.stages import LAST_STAGE, NOT_WALKING, Evolution, Finding, Winner
from walker.evolution.store import Store
from walker.evolution.timing import seconds_left
from walker.runs.logs import Log
from walker.support.interrupts import stop_if_interrupted
from walker.training.dashboards import open_dashboard


def search_by_trainings(evolution: Evolution) -> Finding:
    """Run or resume the search, and return its winner."""
    run, config, factory = evolution.run, evolution.config, evolution.factory
    log_path = run.logs / "rank_0.log"
    with Log(log_path) as log, Log(run.logs / "tester.log") as tester_log:
        store = Store(run, evaluator(evolution.executor, lambda: budget.report()), log)
        trainings = SeparateTrainings(run, factory, store, log, tester_log)
        trainings.deadline = time.time() + seconds_left(config, evolution.started)
        budget: Budget = Budget(evolution, trainings)
        log.info(f"Searching {', '.join(factory.space.names)} from generation {trainings.search.generations}")
        with open_dashboard(config.training(logger=config.logger), run, trainings.steps) as dashboard:
            while (ended_by := budget.reason_to_stop()) is None:
                try:
                    row = trainings.advance()
                except OutOfTime:
                    steps = sum(outcome.steps for outcome in trainings.finished.values())
                    raise OutOfTime(generations=0, steps=steps, seconds=trainings.seconds) from None
                dashboard.scalars(row)
                if "best" not in row:
                    evolution.observer.note(f"Warning: all of generation {row['generation']} failed; see {log_path}")
                stop_if_interrupted()
        final_steps = 0 if ended_by == NOT_WALKING else budget.final_steps()
        log.info(f"The search ends by {ended_by}; the winner gets {final_steps:,} more steps")
    is_final_cut = final_steps < config.final_steps and ended_by != NOT_WALKING
    if is_final_cut:
        evolution.observer.note(
            f"To keep near max_seconds, the winner's final training is cut to {final_steps:,} steps."
        )

    generations = trainings.search.generations
    evolution.progress.begin(LAST_STAGE, 1.0, budget.final_evaluation_seconds(generations, final_steps))
    round_steps = final_steps // (config.halving_rounds + 1)
    with evolution.final_store() as (final_store, tester_log):
        field = _test_finalists(trainings, factory, final_store, tester_log)
        if not field:
            cause = final_store.last_trouble or store.last_trouble
            last = f". The last: {cause}" if cause else ""
            raise RunError(f"every candidate failed; the causes are in {log_path}{last}")
        winner, halving_steps = _halve(field, factory, final_store, tester_log, round_steps)
    facts = {
        "generations": generations,
        "ended_by": ended_by,
        "out_of_time": is_final_cut or ended_by == "max_seconds",
        **trainings.search.showcase().result,
        "steps": trainings.steps + halving_steps,
        "seconds": trainings.seconds,
    }
    final_steps -= config.halving_rounds * round_steps
    return Finding(
        winner, facts, final_steps, is_compared=budget.has_time_to_compare(winner.lineage_steps + final_steps)
    )


def _best_first(field: Iterable[Winner]) -> list[Winner]:
    return sorted(field, key=lambda each: (each.test.merit, -each.id), reverse=True)


def _test_finalists(trainings: SeparateTrainings, factory: JobFactory, store: Store, log: Log) -> list[Winner]:
    """Test the finalists on fresh terrains, and return those that did not fail, best first."""
    space = factory.space
    finalists = {f"finalist-{each.id}": each for each in trainings.finalists}
    jobs = {
        key: factory.final_test(turn, space.options(each.genome), trainings.store.model(each.id))
        for turn, (key, each) in enumerate(finalists.items())
    }
    outcomes = dict(store.outcomes(jobs))
    field = []
    for key, each in finalists.items():
        outcome = outcomes[key]
        if outcome.fitness is not None:
            log.info(f"Candidate {each.id} on fresh terrains: fitness {outcome.fitness:.4g}")
            genes = space.values(each.genome)
            model = trainings.store.model(each.id)
            lineage = trainings.lineage(each.id)
            field.append(Winner(each.id, genes, model, outcome, lineage, each.lineage_steps))
    return _best_first(field)


def _halve(field: list[Winner], factory: JobFactory, store: Store, log: Log, steps: int) -> tuple[Winner, int]:
    """Return the winner of successive halving with `steps` a round, and the steps spent on choosing it."""
    rounds = factory.config.halving_rounds if steps else 0
    spent = 0
    for rounds_left in range(rounds, 0, -1):
        running = {f"round{rounds_left}-{each.id}-{steps}": each for each in field[: 2**rounds_left]}
        jobs = {
            key: factory.final_training(turn, factory.space.options_for(each.genes), each.model, steps, rounds_left)
            for turn, (key, each) in enumerate(running.items())
        }
        outcomes = dict(store.outcomes(jobs))
        spent += sum(outcome.steps for outcome in outcomes.values())
        field = _best_first(trained_on(each, outcomes[key], store, key, steps) for key, each in running.items())
        log.info(
            "After a round of halving: " + ", ".join(f"candidate {each.id} {each.test.fitness:.4g}" for each in field)
        )
    return field[0], spent


def trained_on(winner: Winner, outcome: Outcome, store: Store, key: str, steps: int) -> Winner:
    """Return a finalist as it was before or after its further training, whichever is better.

    That training is the job `key`, and took `steps`.
    """
    winner = winner._replace(lineage_steps=winner.lineage_steps + steps)
    if outcome.merit <= winner.test.merit:
        return winner
    return winner._replace(model=store.model(key), test=outcome)
