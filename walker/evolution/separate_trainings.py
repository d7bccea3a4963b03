"""The default search, from its first generation to its winner: each candidate is a training of its own."""

from contextlib import ExitStack, closing
from typing import Any

from walker.evolution.budget import Budget
from walker.evolution.context import Evolution
from walker.evolution.finalists import choose_winner
from walker.evolution.finding import Finding, earlier_finding
from walker.evolution.jobs import evaluator
from walker.evolution.search import Search
from walker.evolution.store import Store
from walker.runs.logs import Log
from walker.support.interrupts import stop_if_interrupted
from walker.training.dashboards import open_dashboard


def _stands(earlier: dict[str, Any], search: Search, final_steps: int, wanted: int) -> bool:
    """Whether the search is where it was, and its winner has had the final steps that it could now get."""
    had = [
        earlier["lineage_steps"] - each.lineage_steps
        for each in search.finalists
        if each.id == earlier["best_candidate"]
    ]
    return earlier["generations"] == search.state.generation and any(final_steps <= steps <= wanted for steps in had)


def search_by_trainings(evolution: Evolution) -> Finding:
    run, config, factory, observer = evolution.run, evolution.config, evolution.factory, evolution.observer
    with ExitStack() as stack:
        log, tester_log = (stack.enter_context(Log(run.logs / name)) for name in ("rank_0.log", "tester.log"))
        store = Store(run, evaluator(evolution.executor, lambda: budget.report(observer)), log)
        search = Search(run, factory, store, log, tester_log)
        budget: Budget = Budget(search, factory, evolution.executor, evolution.started)
        dashboard = open_dashboard(config.training(logger=config.logger), run, search.state.steps)
        stack.enter_context(closing(dashboard))
        log.info(f"Searching {', '.join(factory.space.names)} from generation {search.state.generation}")
        while not (reason := budget.reason_to_stop()):
            row = search.advance()
            dashboard.scalars(row)
            if "best" not in row:
                observer.note(f"Warning: all of generation {row['generation']} failed; see {search.log_path}")
            stop_if_interrupted()
        final_steps = budget.final_steps()
        if (earlier := run.last_result()) and _stands(earlier, search, final_steps, config.final_steps):
            return earlier_finding(run, earlier | {"ended_by": reason})
        log.info(f"The search ends by {reason}; the winner gets {final_steps:,} more steps")
    if final_steps < config.final_steps:
        observer.note(f"To keep near max_seconds, the winner's final training is cut to {final_steps:,} steps.")
    state, rounds = search.state, config.halving_rounds
    facts = {"generations": state.generation, "ended_by": reason, **search.breeder.showcase().result}
    evolution.progress.begin(
        "the winner and the baseline", budget.final_evaluation_seconds(state.generation, final_steps)
    )
    with evolution.final_store() as (final_store, tester_log):
        winner, spent = choose_winner(search, factory, final_store, tester_log, final_steps)
    facts |= {"steps": state.steps + spent, "seconds": search.seconds}
    return Finding(winner, facts, final_steps - rounds * (final_steps // (rounds + 1)))
