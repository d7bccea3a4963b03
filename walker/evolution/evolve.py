"""One evolution from its options to its result."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Any

from walker.config.evolution import RENEWABLE, EvolveConfig
from walker.config.training import TrainConfig
from walker.errors import InputError
from walker.evolution.budget import Budget
from walker.evolution.final_evaluation import FinalEvaluation
from walker.evolution.job_factory import JobFactory
from walker.evolution.jobs import evaluator
from walker.evolution.search import Search
from walker.evolution.store import Store
from walker.execution.executors import JobExecutor
from walker.reporting.report import closing_report
from walker.runs.folder import RunFolder, create_run
from walker.runs.lifecycle import reopen_run, running
from walker.runs.logs import Log
from walker.runs.models import Model, check_not_hidden, load_model, pack_model
from walker.support.extras import check_installed
from walker.support.files import write_atomically
from walker.support.interrupts import stop_if_interrupted
from walker.support.observer import Observer
from walker.training.dashboards import open_dashboard
from walker.training.placement import make_executor
from walker.training.train import with_loaded_model


def configure(given: Mapping[str, Any]) -> EvolveConfig:
    """A loaded model's scale is where the search starts, so unlike one that the user gives, it is not fixed."""
    options, _ = with_loaded_model(given)
    if "scale_legs" not in given and given.get("body", "scale") == "scale":
        options.pop("scale_legs", None)
    return EvolveConfig.build(options)


def _seed_model(run: RunFolder, config: EvolveConfig) -> Model | None:
    """The run keeps its own copy, for the original may change before it is resumed."""
    if config.load is None:
        return None
    copy = run.models / "start.pt"
    if not copy.exists():
        model = load_model(config.load, config.model_dir, config.log_dir)
        write_atomically(copy, pack_model(model._replace(progress=None)))
    return load_model(copy)


def _logged_training(config: EvolveConfig) -> TrainConfig:
    return config.training(logger=config.logger)


def evolve_in(
    run: RunFolder, config: EvolveConfig, executor: JobExecutor, observer: Observer, started: float
) -> dict[str, Any]:
    """Search, score, and write result.json, in a folder that the caller holds."""

    def tick() -> None:
        pace.report(observer)

    terms, busy_before, working_since = (
        JobFactory(config, _seed_model(run, config)),
        executor.busy_seconds,
        time.monotonic(),
    )
    with ExitStack() as stack:
        log, tester_log = (stack.enter_context(Log(run.logs / name)) for name in ("rank_0.log", "tester.log"))
        store = Store(run, evaluator(executor, tick), log)
        search = Search(run, terms, store, log, tester_log)
        pace = Budget(search, terms, executor, started)
        dashboard = stack.enter_context(closing(open_dashboard(_logged_training(config), run, search.standing.steps)))
        log.info(f"Searching {', '.join(terms.space.names)} from generation {search.standing.generation}")
        while not (reason := pace.reason_to_stop()):
            row = search.advance()
            dashboard.scalars(row | {"steps": search.standing.steps})
            if "best" not in row:
                observer.note(f"Warning: all of generation {row['generation']} failed; see {run.logs / 'rank_0.log'}")
            stop_if_interrupted()
        final_steps = pace.final_steps()
        log.info(f"The search ends by {reason}; the winner gets {final_steps:,} more steps")
        if final_steps < config.final_steps:
            observer.note(f"To keep near max_seconds, the winner's final training is cut to {final_steps:,} steps.")
        pace.begin_final_evaluation(final_steps)
        result = FinalEvaluation(run, terms, search, store, executor).run(final_steps, tester_log, tick)
        log.info(result["verdict"])
    busy = (executor.busy_seconds - busy_before) / (executor.size * (time.monotonic() - working_since))
    result = run.finish(
        result | {"ended_by": reason, "seconds": round(search.seconds, 3), "busy_share": round(min(busy, 1.0), 3)}
    )
    search.tidy()
    closing_report(run, observer)
    return result


def evolve(given: Mapping[str, Any], observer: Observer, resume: str | None = None) -> dict[str, Any]:
    """`given` holds the options that the user chose, each already read by its kind."""
    started, run = time.monotonic(), None
    if resume is None:
        config = configure(given)
        check_not_hidden(config.load, config.name)
    else:
        run, config, changed = reopen_run(EvolveConfig, "evolve", resume, given, RENEWABLE)
        if (result := run.result()) is not None:
            if not changed and result["ended_by"] != "max_seconds":
                return result
            if not run.checkpoint.exists():
                raise InputError(f"cannot resume {run.name}: {run.checkpoint} is missing")
    if config.logger != "console":
        check_installed(config.logger, config.logger)
    for name in given.get("genes", {}).keys() - config.genes.keys() - {"legs"}:
        observer.note(f"{name} is fixed by an option or by the loaded model, so it is not searched.")
    with make_executor(config, [config.training()], observer) as executor:
        run = run or create_run("evolve", config.plain(), f"evolve-{config.strategy}")
        with running(run), executor.working_in(run.models):
            run.reopen(config.plain())
            observer.note(
                f"Evolving {run.name}: {config.strategy} over {', '.join(config.genes)}; "
                f"workers {executor.size}. Logs: {run.logs}"
            )
            return evolve_in(run, config, executor, observer, started)
