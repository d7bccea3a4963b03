"""One evolution from its options to its result."""

import itertools
import time
from collections.abc import Mapping
from typing import Any

from walker.config.evolution import BUDGETS, RENEWABLE, SCORING, EvolveConfig
from walker.config.genes import PHYSICS_GENES, gene_label
from walker.errors import InputError
from walker.evolution.breeder import check_strategy
from walker.evolution.budget import StageProgress
from walker.evolution.context import Evolution
from walker.evolution.final_evaluation import FinalEvaluation
from walker.evolution.finding import BASELINE, WINNER, Finding, earlier_finding
from walker.evolution.job_factory import JobFactory
from walker.evolution.jobs import evaluator_in_this_process
from walker.evolution.resuming import check_results, check_search, refusing
from walker.evolution.scorer import Scorer
from walker.evolution.separate_trainings import search_by_trainings
from walker.evolution.shared_policy.islands import check_islands
from walker.evolution.shared_policy.search import search_with_shared_policy
from walker.evolution.space import Space
from walker.execution.executors import JobExecutor
from walker.reporting.report import closing_report
from walker.runs.folder import RunFolder, create_run
from walker.runs.lifecycle import reopen_run, running
from walker.runs.logs import Log
from walker.runs.models import Model, check_not_hidden, load_model, pack_model
from walker.support.extras import check_installed
from walker.support.files import write_atomically
from walker.support.observer import Observer
from walker.training.placement import make_executor
from walker.training.train import with_loaded_model

START = "start.pt"


def _check_user_code(config: EvolveConfig) -> None:
    """Reading the files lets the code go along to the workers. What a training uses is tried by `make_executor`."""
    for code in config.user_code:
        code.load()
    if config.strategy in config.user_code:
        check_strategy(Space(config), config)


def configure(given: Mapping[str, Any]) -> EvolveConfig:
    """A loaded model's body is where the search starts, so unlike one that the user gives, it is not fixed."""
    options, _ = with_loaded_model(given)
    searched = [name for name in PHYSICS_GENES if name in given.get("genes", {})]
    for name in [*searched, *(["scale_legs"] if given.get("body", "scale") == "scale" else [])]:
        if name not in given:
            options.pop(name, None)
    config = EvolveConfig.build(options)
    _check_user_code(config)
    return config


def _seed_model(run: RunFolder, config: EvolveConfig) -> Model | None:
    """The run keeps its own copy, for the original may change before it is resumed."""
    if config.load is None:
        return None
    copy = run.models / START
    if run.checkpoint.exists() and not copy.exists():
        raise InputError(f"{copy} is missing")
    model = load_model(copy if copy.exists() else config.load, config.model_dir, config.log_dir, config.network)
    return model._replace(progress=None)


def check_resumable(run: RunFolder, config: EvolveConfig) -> None:
    """It changes nothing."""
    with refusing(run):
        factory = JobFactory(config, _seed_model(run, config))
    if config.shared_policy:
        check_islands(run, config)
    else:
        check_search(run, config, factory.space)
    check_results(run)


def _keep_earlier_winner(run: RunFolder) -> None:
    """In the first folder of earlier/1, earlier/2, … that is free, or that holds this winner already."""
    files = [path for path in (run.logs / "result.json", run.models / BASELINE, run.best_model) if path.exists()]
    for number in itertools.count(1):
        folder = run.models / "earlier" / str(number)
        if not (folder / WINNER).exists() or (folder / WINNER).read_bytes() == run.best_model.read_bytes():
            folder.mkdir(parents=True, exist_ok=True)
            for path in files:
                write_atomically(folder / path.name, path.read_bytes())
            return


def _conclude(evolution: Evolution, finding: Finding) -> dict[str, Any]:
    run, began = evolution.run, time.monotonic()
    with evolution.final_store() as (store, tester_log):
        final = FinalEvaluation(evolution.factory, store, Scorer(run, evolution.config, evolution.executor), finding)
        result = final.run(tester_log, evolution.progress, evaluator_in_this_process(evolution.observer))
    models = {WINNER: final.winner.model, BASELINE: final.baseline}
    saved = {name: (run.models / name).read_bytes() for name in models if (run.models / name).exists()}
    changed = {name: model for name, model in models.items() if model and model != saved.get(name)}
    if run.last_result() and changed.keys() & saved.keys():
        _keep_earlier_winner(run)
    for name, model in changed.items():
        write_atomically(run.draft(name), model)
    with Log(run.logs / "rank_0.log") as log:
        log.info(result["verdict"])
    return result | {"seconds": round(result["seconds"] + time.monotonic() - began, 3)}


def evolve_in(
    run: RunFolder,
    config: EvolveConfig,
    executor: JobExecutor,
    observer: Observer,
    started: float,
    only_scores: bool = False,
) -> dict[str, Any]:
    """Search, score, and write result.json, in a folder that the caller holds."""
    check_resumable(run, config)
    run.reopen(config.plain())
    loaded, busy_before, working_since = _seed_model(run, config), executor.busy_seconds, time.monotonic()
    if loaded and not (run.models / START).exists():
        write_atomically(run.models / START, pack_model(loaded))
    evolution = Evolution(run, config, JobFactory(config, loaded), executor, observer, StageProgress(observer), started)
    if only_scores and (earlier := run.last_result()):
        finding = earlier_finding(run, earlier)
    else:
        finding = (search_with_shared_policy if config.shared_policy else search_by_trainings)(evolution)
    result = _conclude(evolution, finding)
    busy = (executor.busy_seconds - busy_before) / (executor.size * (time.monotonic() - working_since))
    result = run.finish({"busy_share": round(min(busy, 1.0), 3)} | result)
    closing_report(run, observer, config.network)
    return result


def evolve(given: Mapping[str, Any], observer: Observer, resume: str | None = None) -> dict[str, Any]:
    """`given` holds the options that the user chose, each already read by its kind."""
    started, run, only_scores = time.monotonic(), None, False
    if resume is None:
        config = configure(given)
        check_not_hidden(config.load, config.name)
    else:
        run, config, changed = reopen_run(EvolveConfig, "evolve", resume, given, RENEWABLE)
        if (result := run.result()) is not None:
            if not changed and result["ended_by"] != "max_seconds":
                return result
            saved = run.settings()
            only_scores = bool(given.keys() & SCORING) and all(
                given[name] == saved.get(name) for name in given.keys() & BUDGETS
            )
        _check_user_code(config)
    if config.logger != "console":
        check_installed(config.logger, config.logger)
    for name in given.get("genes", {}).keys() - config.genes.keys() - {"legs"}:
        observer.note(f"{name} is fixed by an option or by the loaded model, so it is not searched.")
    if config.shared_policy and "total_steps" in given and given.keys() & {"steps_per_candidate", "final_steps"}:
        observer.note("A shared policy's budget is total_steps, so steps_per_candidate and final_steps are not used.")
    strategy = getattr(config.strategy, "name", config.strategy)
    with make_executor(config, [config.training()], observer) as executor:
        run = run or create_run("evolve", config.plain(), f"evolve-{strategy if strategy.isidentifier() else 'own'}")
        with running(run), executor.working_in(run.models):
            genes = ", ".join(gene_label(name, config.genes) for name in config.genes)
            observer.note(f"Evolving {run.name}: {strategy} over {genes}; workers {executor.size}. Logs: {run.logs}")
            return evolve_in(run, config, executor, observer, started, only_scores)
