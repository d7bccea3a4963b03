"""One evolution from its options to its result: check, search, evaluate the winner, and save."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from walker.config.evolution import RENEWABLE, SCORING, EvolveConfig
from walker.config.genes import PHYSICS_GENES, gene_label
from walker.errors import InputError, RunError
from walker.evolution import resuming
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
from walker.runs.status import Watched
from walker.support.files import write_atomically
from walker.support.machine import check_installed
from walker.support.observer import Observer
from walker.training.loading import loaded_model, with_loaded_options
from walker.training.preflight import make_executor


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
        only_scores = resuming.asks_only_for_scores(run, given)
        result = run.result()
        if result is not None and not changed:
            if _was_mended(run, config) and not given.keys() & SCORING:
                only_scores = False
            elif result["ended_by"] != "max_seconds" and not resuming.has_failed_tests(result):
                _complete_report(run, config, observer)
                return result
        _check_user_code(config)
    if config.logger != "console":
        check_installed(config.logger, config.logger)
    _note_unused_options(given, config, observer)
    for note in config.notes():
        observer.note(note)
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
    observer = Watched(run, observer)
    reason = resuming.reason_to_start_again(run, config, only_scores)
    if reason:
        observer.note(f"{reason}, so the search starts again. Its files so far are in {resuming.set_aside(run)}.")
    check_resumable(run, config, observer)
    if only_scores:
        (run.logs / resuming.ONLY_SCORES).touch()
    else:
        (run.logs / resuming.ONLY_SCORES).unlink(missing_ok=True)
    run.reopen(config.plain())
    busy_before = executor.busy_seconds
    working_since = time.monotonic()
    loaded = _loaded_model(run, config, observer)
    if loaded and not (run.models / resuming.START).exists():
        write_atomically(run.models / resuming.START, pack_model(loaded))
        loaded = _loaded_model(
            run, config, observer
        )  # as a resume will read it, so that its jobs have the same digests
    evolution = Evolution(run, config, JobFactory(config, loaded), executor, observer, StageProgress(observer), started)

    try:
        result = _conclude(evolution, _find(evolution, only_scores))
    except RunError:
        (run.logs / resuming.FAILED).touch()
        raise

    busy = (executor.busy_seconds - busy_before) / (executor.size * (time.monotonic() - working_since))
    result = run.finish(result | {"busy_share": result.get("busy_share", round(min(busy, 1.0), 3))})
    for mark in (resuming.ONLY_SCORES, resuming.FAILED):
        (run.logs / mark).unlink(missing_ok=True)
    closing_report(run, observer, config.network)
    return result


def configure(given: Mapping[str, Any]) -> EvolveConfig:
    """Return the settings of a new evolution, from the options that the user gave."""
    options = with_loaded_options(given)
    # A loaded model's body is where the search starts, so unlike one that the user gives, it is not fixed.
    searched = [name for name in PHYSICS_GENES if name in given.get("genes", {})]
    if given.get("body", "scale") == "scale":
        searched.append("scale_legs")
    for name in searched:
        if name not in given:
            options.pop(name, None)
    config = EvolveConfig.build(options)
    config.check_genes_are_read()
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


def _loaded_model(run: RunFolder, config: EvolveConfig, observer: Observer) -> Model | None:
    """Return the model that the search starts from, if it has one."""
    if config.load is None:
        return None
    copy = run.models / resuming.START
    if copy.exists():
        return load_model(copy, network=config.network)._replace(progress=None)
    if run.checkpoint.exists():
        raise InputError(f"{copy} is missing")
    return loaded_model(config, observer)


def check_resumable(run: RunFolder, config: EvolveConfig, observer: Observer) -> None:
    """Raise InputError if the run cannot go on from its files."""
    with refusing(run):
        space = JobFactory(config, _loaded_model(run, config, observer)).space
    if config.shared_policy:
        check_islands(run, config)
    else:
        check_separate_trainings(run, config, space)
    check_results(run)


def _was_mended(run: RunFolder, config: EvolveConfig) -> bool:
    """Return whether something failed, and the user's code has been edited since."""
    with suppress(InputError):  # a finished run needs neither its journals nor the code
        return resuming.anything_failed(run) and bool(resuming.edited_options(run, config))
    return False


def _complete_report(run: RunFolder, config: EvolveConfig, observer: Observer) -> None:
    """Write a finished run's report, if a kill came between its result and its report."""
    report = run.logs / "report.html"
    if not report.exists() or report.stat().st_mtime < (run.logs / "result.json").stat().st_mtime:
        closing_report(run, observer, config.network)


def _find(evolution: Evolution, only_scores: bool) -> Finding:
    earlier = evolution.run.last_result()
    if only_scores and earlier:
        return earlier_finding(evolution.run, earlier)
    if evolution.config.shared_policy:
        return search_with_shared_policy(evolution)
    return search_by_trainings(evolution)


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
        resuming.keep_earlier_winner(run)
    for name, model in changed.items():
        write_atomically(run.draft(name), model)
    with Log(run.logs / "rank_0.log") as log:
        log.info(result["verdict"])
    return result | {"seconds": round(result["seconds"] + time.monotonic() - began, 3)}
