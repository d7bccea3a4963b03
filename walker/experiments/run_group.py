"""Works through the members of a sweep, a batch or a comparison. Each is an ordinary run, in the folder `runs`."""

import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Any

from walker.config.evolution import EvolveConfig
from walker.config.experiments import BatchConfig, Member
from walker.errors import InputError, RunError
from walker.evolution.evolve import evolve_in
from walker.execution.supervisor import JobResult
from walker.experiments import member_jobs
from walker.experiments.estimate import estimate_seconds, progress_reporter
from walker.experiments.member_folders import OPTIONS_FILE, check_member, member_folder, prepare_member
from walker.experiments.member_settings import MemberSettings
from walker.experiments.summary import Finished, differing_settings, group_result, summary_row
from walker.runs.folder import RunFolder, create_run, is_run, open_run, read_json, write_json
from walker.runs.identity import check_owner
from walker.runs.lifecycle import resumable, under_way
from walker.runs.logs import Log
from walker.runs.models import load_model, pack_model
from walker.runs.tables import write_table
from walker.support.files import expanded
from walker.support.interrupts import stop_if_interrupted
from walker.support.observer import Observer
from walker.training.placement import make_executor
from walker.training.resume import checkpoint_of


def earlier_run(kind: str, config: BatchConfig, given: Mapping[str, Any]) -> RunFolder | None:
    """The same command, given again, goes on with its run."""
    if not is_run(expanded(config.log_dir) / str(config.name)):
        return None
    run = open_run(str(config.name), config.log_dir, given.get("model_dir"))
    if not run.models.is_dir():
        run = open_run(str(config.name), config.log_dir)
    if run.kind != kind:
        raise InputError(f"the run {config.name} already exists, and was made by {run.kind}: choose another --name")
    check_owner(run.logs, run.models)
    return run


def origin_of(run: RunFolder | None) -> dict[str, Any]:
    """What the group was started from, by which the same command is known again. Format 1 did not record it."""
    return read_json(run.logs / OPTIONS_FILE) if run and (run.logs / OPTIONS_FILE).exists() else {}


class RunGroup:
    """Making one checks every member, and changes nothing. `earlier` is the run that it goes on with, if any."""

    def __init__(
        self, config: BatchConfig, earlier: RunFolder | None, members: Sequence[Member], observer: Observer
    ) -> None:
        self._config, self._earlier, self._members, self._observer = config, earlier, members, observer
        self._tuned_for = config.gpu_ids
        if earlier:
            self._tuned_for = origin_of(earlier).get("gpu_ids") or earlier.settings().get("gpu_ids", config.gpu_ids)
            for member in members:
                check_member(earlier, member)
        settings = MemberSettings(config, earlier, members, self._tuned_for)
        self._configs = {member.name: settings.of(member, turn) for turn, member in enumerate(members)}
        self._differing = differing_settings(list(self._configs.values()))
        self._errors: dict[str, str] = {}
        self._rows: dict[str, dict[str, Any]] = {}

    @property
    def networks(self) -> list[Any]:
        """The user's own, without which the report could not open their models."""
        return list(dict.fromkeys(config.network for config in self._configs.values() if config.network))

    def folder(self, member: Member) -> RunFolder:
        return member_folder(self.run, member)

    def _waiting(self, run: RunFolder | None) -> list[Member]:
        return [member for member in self._members if not (run and member_folder(run, member).is_finished)]

    @contextmanager
    def opened(self, kind: str, settings: dict[str, Any], origin: Mapping[str, Any]) -> Iterator[None]:
        """Take hold of the earlier run, or of a new one, with workers ready."""
        configs = (self._configs[member.name] for member in self._waiting(self._earlier))
        trainings = (each.training(logger=each.logger) if isinstance(each, EvolveConfig) else each for each in configs)
        with ExitStack() as stack:
            self._executor = stack.enter_context(make_executor(self._config, trainings, self._observer))
            self.run = self._earlier or create_run(kind, settings, kind)
            stack.enter_context(self.run.held())
            stack.enter_context(resumable(self.run))
            stack.enter_context(under_way())
            write_json(self.run.logs / OPTIONS_FILE, dict(origin) | {"gpu_ids": list(self._tuned_for)})
            self.run.reopen(settings)
            stack.enter_context(self._executor.working_in(self.run.models))
            self._log = stack.enter_context(Log(self.run.logs / "rank_0.log"))
            yield

    def work(self) -> None:
        """The trainings go side by side. Then each evolution in turn has all the workers."""
        waiting = self._waiting(self.run)
        self._observer.note(
            f"{self.run.kind.capitalize()} {self.run.name}: {len(waiting)} of {len(self._members)} runs to do; "
            f"workers {self._executor.size}. Logs: {self.run.logs}"
        )
        self._write_summary(self._members)
        if trainings := [member for member in waiting if member.kind == "train"]:
            self._train(trainings)
        for member in (member for member in waiting if member.kind == "evolve"):
            self._evolve(member)

    def _prepare(self, member: Member) -> RunFolder:
        return prepare_member(self.run, member, self._configs[member.name].plain(), self._observer)

    def _submit(self, member: Member) -> Future[JobResult]:
        folder, config, model = self._prepare(member), self._configs[member.name], None
        if config.load and not folder.checkpoint.exists():
            model = pack_model(load_model(config.load, config.model_dir, config.log_dir)._replace(progress=None))
        if self._executor.shares_disk:
            return self._executor.submit(member_jobs.train_in_place, folder, config.plain(), model)
        with folder.held():
            checkpoint_of(folder, config)  # so that a refusal names the files here, and not their copies
            folder.reopen(config.plain())
            run_archive = member_jobs.pack_run(folder)
        return self._executor.submit(member_jobs.train_on_copy, member.name, run_archive, config.plain(), model)

    def _submit_all(self, members: Sequence[Member]) -> Iterator[tuple[int, Future[JobResult]]]:
        for turn, member in enumerate(members):
            stop_if_interrupted()
            try:
                yield turn, self._submit(member)
            except InputError as refusal:
                self._log.warning(f"{member.name}: {refusal}")
                self._record(member, str(refusal))

    def _train(self, members: Sequence[Member]) -> None:
        estimate = estimate_seconds([self._configs[member.name] for member in members], self._executor)
        if estimate is not None:
            self._observer.note(f"Estimated time for the trainings: {timedelta(seconds=round(estimate))}.")
        done: list[Member] = []
        tick = progress_reporter(self.run.kind, done, len(members), self._executor.size, estimate, self._observer)
        for turn, result in self._executor.finished(dict(self._submit_all(members)), tick):
            done.append(member := members[turn])
            if isinstance(result.value, member_jobs.RunArchive):
                member_jobs.unpack_run(result.value, self.folder(member))
            for trouble in result.troubles:
                self._log.warning(f"{member.name}: {trouble}")
            self._record(member, result.cause if result.value is None else None)

    def _evolve(self, member: Member) -> None:
        config, error = self._configs[member.name], None
        assert isinstance(config, EvolveConfig)
        self._observer.note(f"Evolving {member.name}.")
        try:
            folder = self._prepare(member)
            with folder.held():
                evolve_in(folder, config, self._executor, self._observer, time.monotonic())
        except (InputError, RunError) as failure:
            self._executor.check()  # with no workers, the rest would fail too
            self._log.warning(f"{member.name}: {failure}")
            error = str(failure)
        self._record(member, error)

    def _record(self, member: Member, error: str | None) -> None:
        if error is None:
            self._log.info(f"{member.name} finished")
        else:
            self._errors[member.name] = error
            self._observer.note(f"Warning: {member.name} failed: {error}")
        self._write_summary([member])

    def _write_summary(self, changed: Sequence[Member]) -> None:
        for member in changed:
            config, result, error = (
                self._configs[member.name],
                self.folder(member).result(),
                self._errors.get(member.name),
            )
            self._rows[member.name] = summary_row(member, config, result, error, self._differing)
        path, rows = self.run.logs / "summary.csv", list(self._rows.values())
        if (written := write_table(path, list(rows[0]), rows)) != path:
            self._observer.note(f"Warning: another program has {path} open, so the table is in {written}.")

    def finished(self) -> list[Finished]:
        folders = ((member, self.folder(member)) for member in self._members)
        return [
            Finished(member, self._configs[member.name], folder, result)
            for member, folder in folders
            if (result := folder.result())
        ]

    def finish(self, findings: Mapping[str, Any]) -> dict[str, Any]:
        for each in self.finished():
            if not each.folder.best_model.is_file():
                self._observer.note(f"Warning: {each.folder.best_model} is missing, so that run cannot be the best.")
        members = {"runs": list(self._rows.values()), "failed": list(self._errors)}
        return self.run.finish(group_result(self.run, self.finished()) | members | dict(findings))
