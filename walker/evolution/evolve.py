"""One evolution from its options to its result: check, search, evaluate the winner, and save."""

import itertools
import time
from collections.abc import Mapping
from typing import Any

from walker.config.evolution import BUDGETS, RENEWABLE, SCORING, EvolveConfig
from walker.config.genes import PHYSICS_GENES, gene_label
from walker.errors import InputError
from walker.evolution.checkpoint import check_results, refusing
from walker.evolution.final_evaluation import FinalEvaluation
from walker.evolution.finalists import search_by_trainings
from walker.evolution.islands import check_islands, search_with_shared_policy
from walker.evolution.jobs import JobFactory
from walker.evolution.search import check_strategy
from walker.evolution.separate_trainings import check_separate_trainings
from walker.evolution.space import Space
from walker.evolution.stages import BASELINE, WINNER, Evolution, Finding, StageProgress, earlier_finding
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

START = "start.pt"  # the run's own copy of a loaded model, for the original may change before it is resumed


def evolve(given: Mapping[str, Any], observer: Observer, resume: str | None = None) -> dict[str, Any]:
    """Run an evolution, and return the content of its result.json.

    Args:
        given: the options that the user chose, each already read by its kind.
        observer: is told of progress and warnings.
        resume: the name or log folder of a run to go on with.
    """
    started = time.monotonic()
    run = None
    only_scores = False
    if resume is None:
        config = configure(given)
        check_not_hidden(config.load, config.name)
    else:
        run, config, changed = reopen_run(EvolveConfig, "evolve", resume, given, RENEWABLE)
        result = run.result()
        if result is not None:
            if not changed and result["ended_by"] != "max_seconds":
                return result
            saved = run.settings()
            same_budgets = all(given[name] == saved.get(name) for name in given.keys() & BUDGETS)
            only_scores = same_budgets and bool(given.keys() & SCORING)
        _check_user_code(config)
    if config.logger != "console":
        check_installed(config.logger, config.logger)
    _note_unused_options(given, config, observer)
    strategy = config.strategy_name
    with make_executor(config, [config.training()], observer) as executor:
        run = run or create_run("evolve", config.plain(), f"evolve-{strategy if strategy.isidentifier() else 'own'}")
        with running(run), executor.working_in(run.models):
            genes = ", ".join(gene_label(name, config.genes) for name in config.genes)
            observer.note(f"Evolving {run.name}: {strategy} over {genes}; workers {executor.size}. Logs: {run.logs}")
            return evolve_in(run, config, executor, observer, started, only_scores)


def evolve_in(
    run: RunFolder,
    config: EvolveConfig,
    executor: JobExecutor,
    observer: Observer,
    started: float,
    only_scores: bool = False,
) -> dict[str, Any]:
    """Search, score and write result.json, in a folder that the caller holds. Return what was written.

    Args:
        started: when max_seconds began to count, on the monotonic clock.
        only_scores: whether to keep the run's winner, and only add the tests that `config` asks for.
    """
    check_resumable(run, config)
    run.reopen(config.plain())
    busy_before = executor.busy_seconds
    working_since = time.monotonic()
    loaded = _loaded_model(run, config)
    if loaded and not (run.models / START).exists():
        write_atomically(run.models / START, pack_model(loaded))
    evolution = Evolution(run, config, JobFactory(config, loaded), executor, observer, StageProgress(observer), started)

    earlier = run.last_result()
    if only_scores and earlier:
        finding = earlier_finding(run, earlier)
    elif config.shared_policy:
        finding = search_with_shared_policy(evolution)
    else:
        finding = search_by_trainings(evolution)
    result = _conclude(evolution, finding)

    busy = (executor.busy_seconds - busy_before) / (executor.size * (time.monotonic() - working_since))
    result = run.finish(result | {"busy_share": result.get("busy_share", round(min(busy, 1.0), 3))})
    closing_report(run, observer, config.network)
    return result


def configure(given: Mapping[str, Any]) -> EvolveConfig:
    """Return the settings of a new evolution, from the options that the user gave."""
    options, _ = with_loaded_model(given)
    # A loaded model's body is where the search starts, so unlike one that the user gives, it is not fixed.
    searched = [name for name in PHYSICS_GENES if name in given.get("genes", {})]
    if given.get("body", "scale") == "scale":
        searched.append("scale_legs")
    for name in searched:
        if name not in given:
            options.pop(name, None)
    config = EvolveConfig.build(options)
    _check_user_code(config)
    return config


def _check_user_code(config: EvolveConfig) -> None:
    """Read the user's files, so that their code goes along to the workers, and try their strategy."""
    for code in config.user_code:
        code.load()
    if config.strategy in config.user_code:
        check_strategy(Space(config), config)


def _note_unused_options(given: Mapping[str, Any], config: EvolveConfig, observer: Observer) -> None:
    for name in given.get("genes", {}).keys() - config.genes.keys() - {"legs"}:
        observer.note(f"{name} is fixed by an option or by the loaded model, so it is not searched.")
    if config.shared_policy and "total_steps" in given and given.keys() & {"steps_per_candidate", "final_steps"}:
        observer.note("A shared policy's budget is total_steps, so steps_per_candidate and final_steps are not used.")


def _loaded_model(run: RunFolder, config: EvolveConfig) -> Model | None:
    """Return the model that the search starts from, if it has one."""
    if config.load is None:
        return None
    copy = run.models / START
    if run.checkpoint.exists() and not copy.exists():
        raise InputError(f"{copy} is missing")
    model = load_model(copy if copy.exists() else config.load, config.model_dir, config.log_dir, config.network)
    return model._replace(progress=None)


def check_resumable(run: RunFolder, config: EvolveConfig) -> None:
    """Raise InputError if the run cannot go on from its files."""
    with refusing(run):
        space = JobFactory(config, _loaded_model(run, config)).space
    if config.shared_policy:
        check_islands(run, config)
    else:
        check_separate_trainings(run, config, space)
    check_results(run)


def _conclude(evolution: Evolution, finding: Finding) -> dict[str, Any]:
    """Run the final evaluation, write drafts of its two models, and return the result."""
    run = evolution.run
    began = time.monotonic()
    final = FinalEvaluation(evolution, finding)
    result = final.run()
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


def _keep_earlier_winner(run: RunFolder) -> None:
    """Copy the run's result and models to the first of earlier/1, earlier/2, … that is free or holds them already."""
    files = [path for path in (run.logs / "result.json", run.models / BASELINE, run.best_model) if path.exists()]
    for number in itertools.count(1):
        folder = run.models / "earlier" / str(number)
        if not (folder / WINNER).exists() or (folder / WINNER).read_bytes() == run.best_model.read_bytes():
            folder.mkdir(parents=True, exist_ok=True)
            for path in files:
                write_atomically(folder / path.name, path.read_bytes())
            return
