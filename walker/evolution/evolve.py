"""One evolution from its options to its result: check, search, evaluate the winner, and save."""

import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from walker.config.evolution import EvolveConfig
from walker.config.genes import PHYSICS_GENES
from walker.errors import InputError, RunError
from walker.evaluation.judge import summarise
from walker.evolution import resuming
from walker.evolution.checkpoint import check_results
from walker.evolution.final_evaluation import FinalEvaluation
from walker.evolution.finalists import search_by_trainings
from walker.evolution.islands import check_islands, search_with_shared_policy
from walker.evolution.jobs import JobFactory
from walker.evolution.outcome import OutOfTime
from walker.evolution.search import check_strategy
from walker.evolution.separate_trainings import check_separate_trainings
from walker.evolution.space import Space
from walker.evolution.stages import (
    BASELINE,
    WINNER,
    Evolution,
    Finding,
    StageProgress,
    Winner,
    earlier_finding,
    result_with_winner,
)
from walker.evolution.timing import fitted_to_time
from walker.execution.executors import JobExecutor
from walker.reporting.answer import write_answer
from walker.reporting.evolution_plan import evolution_plan
from walker.reporting.report import closing_report
from walker.runs.earlier import keep_earlier_models
from walker.runs.folder import UNFINISHED, RunFolder, create_run
from walker.runs.lifecycle import refusing, reopen_run, resume_arguments, running
from walker.runs.logs import Log
from walker.runs.models import Model, check_not_hidden, load_model, pack_model
from walker.runs.status import Watched
from walker.support.files import write_atomically
from walker.support.machine import check_installed
from walker.support.observer import Observer
from walker.support.program import command
from walker.support.user_code import UserCode, code_in
from walker.training.loading import loaded_model, loaded_options
from walker.training.preflight import make_executor

NO_WINNER: dict[str, Any] = {"best_candidate": None, "best_genes": {}, "fitness": None}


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
        run, config, changed = reopen_run(EvolveConfig, "evolve", resume, given)
        resuming.check_budgets(run, config, changed)
        only_scores = resuming.asks_only_for_scores(run, given, changed)
        result = run.result()
        if result is not None and not changed:
            if _was_edited_after_failure(run, config) and resuming.TESTS.isdisjoint(given):
                only_scores = False
            elif only_scores and not resuming.has_failed_tests(result):
                observer.note(f"Nothing to do: the search of {run.name} has ended by {result['ended_by']}.")
                _complete_report(run, config, observer)
                return result
        _check_user_code(config)
    if config.logger != "console":
        check_installed(config.logger, config.logger)
    for name in given.get("genes", {}).keys() - config.genes.keys() - {"legs"}:
        observer.note(f"Warning: {name} is fixed by an option or by the loaded model, so it is not searched.")
    for note in (*config.unread_notes(given), *config.notes()):
        observer.note(note)
    strategy = config.strategy_name
    with make_executor(config, [config.training()], observer) as executor:
        run = run or create_run("evolve", config, f"evolve-{strategy if strategy.isidentifier() else 'own'}")
        with running(run), executor.working_in(run.models):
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
    if not (run.logs / "rank_0.log").exists():  # it has not begun
        config = fitted_to_time(config, executor, started)
    run.reopen(config)
    observer.note(f"Testing the winner of {run.name}." if only_scores else evolution_plan(run, config, executor.size))
    busy_before = executor.busy_seconds
    working_since = time.monotonic()
    loaded = _loaded_model(run, config, observer)
    if loaded and not (run.models / resuming.START).exists():
        write_atomically(run.models / resuming.START, pack_model(loaded))
        loaded = _loaded_model(run, config, observer)  # as a resume will read it, so that its jobs' digests agree
    evolution = Evolution(run, config, JobFactory(config, loaded), executor, observer, StageProgress(observer), started)

    try:
        result = _find_and_conclude(evolution, only_scores)
    except RunError:
        (run.logs / resuming.FAILED).touch()
        raise

    busy = (executor.busy_seconds - busy_before) / (executor.size * (time.monotonic() - working_since))
    result = run.finish(
        result | {"preset": config.preset, "busy_share": result.get("busy_share", round(min(busy, 1.0), 3))}
    )
    for mark in (resuming.ONLY_SCORES, resuming.FAILED):
        (run.logs / mark).unlink(missing_ok=True)
    shutil.rmtree(run.models / UNFINISHED, ignore_errors=True)
    closing_report(run, observer, config.network)
    return result


def configure(given: Mapping[str, Any]) -> EvolveConfig:
    """Return the settings of a new evolution, from the options that the user gave."""
    loaded = loaded_options(given)
    # A loaded model's body is where the search starts, so unlike one that the user gives, it is not fixed.
    searched = [name for name in PHYSICS_GENES if name in given.get("genes", {})]
    if given.get("body", "scale") == "scale":
        searched.append("scale_legs")
    config = EvolveConfig.build(given, {name: value for name, value in loaded.items() if name not in searched})
    for name, needs in config.unread().items():
        if name in config.genes:
            raise InputError(f"{name} cannot be a gene here, because it would change nothing: it needs {needs}")
    _check_user_code(config)
    return config


def _check_user_code(config: EvolveConfig) -> None:
    """Read the user's files, so that their code goes along to the workers, and try their strategy."""
    for code in code_in(dict(config)).values():
        code.load()
    if isinstance(config.strategy, UserCode):
        check_strategy(Space(config), config)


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


def _was_edited_after_failure(run: RunFolder, config: EvolveConfig) -> bool:
    """Return whether something in the run failed, and the user has edited their code since."""
    with suppress(InputError):  # a finished run needs neither its journals nor the code
        return resuming.anything_failed(run) and bool(resuming.edited_options(run, config))
    return False


def _complete_report(run: RunFolder, config: EvolveConfig, observer: Observer) -> None:
    """Write a finished run's report, if the process was killed after it saved the result but before the report."""
    report = run.logs / "report.html"
    if not report.exists() or report.stat().st_mtime < (run.logs / "result.json").stat().st_mtime:
        closing_report(run, observer, config.network)


def _find_and_conclude(evolution: Evolution, only_scores: bool) -> dict[str, Any]:
    """Search, evaluate the winner, and return the result. An earlier winner stays unless the new one is fitter."""
    run, config = evolution.run, evolution.config
    earlier = result_with_winner(run)
    kept = earlier_finding(run, earlier) if earlier else None
    if only_scores and kept:
        return _conclude(evolution, *_evaluated(evolution, kept))
    try:
        finding = search_with_shared_policy(evolution) if config.shared_policy else search_by_trainings(evolution)
    except OutOfTime as cut:
        facts = cut.facts | {"ended_by": "max_seconds", "out_of_time": True}
        to_go_on = f"To go on: {command(resume_arguments(run))}"
        if not kept:
            verdict = f"No winner: max_seconds ended the search after {cut.facts['steps']:,} steps. {to_go_on}"
            return summarise([]) | NO_WINNER | facts | {"verdict": verdict}
        why = f"max_seconds ended the search before it had chosen a new winner. {to_go_on}"
    else:
        facts = finding.facts
        if not kept or finding.final_steps or _is_fitter(finding.winner, kept.winner):
            final, result = _evaluated(evolution, finding)
            if not kept or _is_fitter(final.winner, kept.winner):
                return _conclude(evolution, final, result)
        why = "the search has found none that is fitter on the same terrains."
    evolution.observer.note(f"The winner stays as it is, and best.pt is the model that this resume began with: {why}")
    facts = kept.facts | facts | {"steps": max(kept.facts["steps"], facts["steps"])}
    return _conclude(evolution, *_evaluated(evolution, kept._replace(facts=facts)))


def _is_fitter(new: Winner, earlier: Winner) -> bool:
    return (new.test.walks is not False, new.test.fitness) > (earlier.test.walks is not False, earlier.test.fitness)


def _evaluated(evolution: Evolution, finding: Finding) -> tuple[FinalEvaluation, dict[str, Any]]:
    """Run the final evaluation of a finding, and return it with its result."""
    began = time.monotonic()
    final = FinalEvaluation(evolution, finding)
    result = final.run()
    return final, result | {"seconds": round(result["seconds"] + time.monotonic() - began, 3)}


def _conclude(evolution: Evolution, final: FinalEvaluation, result: dict[str, Any]) -> dict[str, Any]:
    """Write drafts of the winner's and the baseline's models, and return the result.

    Any models that the drafts will replace are first copied to the folder earlier/.
    """
    run = evolution.run
    for name, model in ((WINNER, final.winner.model), (BASELINE, final.baseline)):
        if model:
            write_atomically(run.draft(name), model)
    if result_with_winner(run):
        keep_earlier_models(run)
    with Log(run.logs / "rank_0.log") as log:
        log.info(result["verdict"])
    return result | write_answer(run, evolution.config, result)
