"""Works through the members of a sweep, a batch or a comparison. Each is an ordinary run, in the folder `runs`."""

import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from itertools import islice
from typing import Any

from walker.config.evolution import EvolveConfig
from walker.config.experiments import BatchConfig, Member
from walker.config.settings import Settings
from walker.errors import InputError, RunError
from walker.evolution.evolve import evolve_in
from walker.execution.supervisor import JobResult
from walker.experiments.jobs import GroupProgress, estimate_seconds, train_member
from walker.experiments.members import (
    OPTIONS_FILE,
    SET_ASIDE,
    MemberSettings,
    check_member,
    member_folder,
    model_digest,
    outdated_members,
    prepare_member,
    set_aside,
)
from walker.experiments.summary import Finished, differing_settings, group_result, summary_row, unread_notes
from walker.runs.announcing import group_plan
from walker.runs.folder import RunFolder, create_run, is_run, open_run, read_json, write_json
from walker.runs.identity import check_owner
from walker.runs.lifecycle import resumable, under_way
from walker.runs.logs import Log
from walker.runs.models import pack_model
from walker.runs.shipping import bring_back, job_on
from walker.runs.status import share_done
from walker.runs.tables import write_table
from walker.support.files import expanded
from walker.support.interrupts import stop_if_interrupted
from walker.support.observer import Observer
from walker.training.loading import loaded_model
from walker.training.preflight import make_executor
from walker.training.train import checkpoint_of


def earlier_run(kind: str, config: BatchConfig, given: Mapping[str, Any]) -> RunFolder | None:
    """Return the run that already has the config's name, if any: the same command, given again, goes on with it."""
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
    """Return the record of what the group was started from, by which the same command is recognised later.

    A group of format 1 has no such record.
    """
    if run is None or not (run.logs / OPTIONS_FILE).exists():
        return {}
    return {name: value for name, value in read_json(run.logs / OPTIONS_FILE).items() if name != "format_version"}


class RunGroup:
    """A group's members, and the work on them: call `work` and then `finish`, inside `opened`.

    Making one checks every member, and changes nothing. `earlier` is the run that it goes on with, if any.
    """

    def __init__(
        self, config: BatchConfig, earlier: RunFolder | None, members: Sequence[Member], observer: Observer
    ) -> None:
        self._config = config
        self._earlier = earlier
        self._observer = observer
        self._members = [
            member._replace(model_digest=member.model_digest or model_digest(member.options, dict(config)))
            for member in members
        ]
        self._tuned_for = config.gpu_ids
        self._outdated: list[Member] = []
        if earlier:
            self._tuned_for = origin_of(earlier).get("gpu_ids") or earlier.settings().get("gpu_ids", config.gpu_ids)
            for member in self._members:
                check_member(earlier, member)
            self._outdated = outdated_members(earlier, self._members)
        outdated = {member.name for member in self._outdated}
        current = [member for member in self._members if member.name not in outdated]
        settings = MemberSettings(config, earlier, current, self._tuned_for)
        self._configs = {member.name: settings.of(member, turn) for turn, member in enumerate(self._members)}
        self._differing = differing_settings(list(self._configs.values()))
        self._unread_notes = unread_notes(list(self._configs.values()))
        self._errors: dict[str, str] = {}
        self._rows: dict[str, dict[str, Any]] = {}

    @property
    def networks(self) -> list[Any]:
        """The user's own networks, without which the report could not open the members' models."""
        return list(dict.fromkeys(config.network for config in self._configs.values() if config.network))

    def folder(self, member: Member) -> RunFolder:
        return member_folder(self.run, member)

    def _unfinished(self, run: RunFolder | None) -> list[Member]:
        return [member for member in self._members if not (run and member_folder(run, member).is_finished)]

    @contextmanager
    def opened(self, kind: str, settings: Settings, origin: Mapping[str, Any]) -> Iterator[None]:
        """Lock the earlier run or a new one, and get the workers ready. `origin` is saved for `origin_of`."""
        configs = (self._configs[member.name] for member in [*self._unfinished(self._earlier), *self._outdated])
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
        """Run every unfinished member. The trainings go side by side, and then each evolution has all the workers."""
        if self._outdated:
            set_aside(self.run, self._outdated)
            self._observer.note(
                f"Your code has been edited, so the runs that used it start again ({len(self._outdated)}). "
                f"What they had done is kept in {self.run.logs / SET_ASIDE}."
            )
        waiting = self._unfinished(self.run)
        count = len(self._members)
        self._observer.note(
            f"{self.run.kind.capitalize()} {self.run.name}: {len(waiting)} of {count} runs to do; "
            f"workers {self._executor.size}. Logs: {self.run.logs}"
        )
        if waiting:
            self._observer.note(group_plan([self._configs[member.name] for member in waiting]))
        for note in self._unread_notes if waiting else []:
            self._observer.note(f"Warning: {note}")
        self._progress = GroupProgress(self.run.kind, count, count - len(waiting), self._observer)
        self._rows = {member.name: self._row(member) for member in self._members}
        self._write_summary()
        try:
            self._train([member for member in waiting if member.kind == "train"])
            self._evolve([member for member in waiting if member.kind == "evolve"])
        except BaseException:
            with suppress(OSError):  # the first fault is the one to report
                self._set_state([name for name, row in self._rows.items() if row["state"] == "running"], "stopped")
            raise

    def _prepare(self, member: Member) -> RunFolder:
        return prepare_member(self.run, member, self._configs[member.name], self._observer)

    def _submit(self, member: Member) -> Future[JobResult]:
        folder = self._prepare(member)
        config = self._configs[member.name]
        start = None if folder.checkpoint.exists() else loaded_model(config, self._observer)
        model = pack_model(start) if start else None
        with folder.held():
            if not self._executor.shares_disk:
                checkpoint_of(folder, config)  # so that a refusal names the files here, and not their copies
                folder.reopen(config)
            job = job_on(folder, self._executor.shares_disk, train_member, config, model)
        return self._executor.submit(*job)

    def _submit_all(self, members: Sequence[Member]) -> Iterator[tuple[str, Future[JobResult]]]:
        for member in members:
            stop_if_interrupted()
            try:
                yield member.name, self._submit(member)
            except InputError as refusal:
                self._log.warning(f"{member.name}: {refusal}")
                self._record(member, str(refusal))

    def _train(self, members: Sequence[Member]) -> None:
        if not members:
            return
        for note in dict.fromkeys(note for member in members for note in self._configs[member.name].notes()):
            self._observer.note(note)
        estimate = estimate_seconds([self._configs[member.name] for member in members], self._executor)
        if estimate is not None:
            self._observer.note(f"Estimated time for the trainings: {timedelta(seconds=round(estimate))}.")
        self._progress.expect(len(members), self._executor.size, estimate)
        queued = {member.name: member for member in members}
        folders = {member.name: self.folder(member) for member in members}

        def tick() -> None:
            # Workers take the jobs in order, so the first that have not ended are those that are running.
            not_ended = (name for name in queued if name not in self._errors)
            running = list(islice(not_ended, self._executor.size))
            self._set_state(running, "running")
            self._progress.report(sum(share_done(folders[name]) for name in running))

        tick()
        for name, result in self._executor.finished(dict(self._submit_all(members)), tick):
            member = queued.pop(name)
            bring_back(self.folder(member), result.value)
            for trouble in result.troubles:
                self._log.warning(f"{name}: {trouble}")
            self._record(member, result.cause if result.value is None else None)

    def _evolve(self, members: Sequence[Member]) -> None:
        self._progress.expect(len(members), 1, None)
        for member in members:
            config = self._configs[member.name]
            assert isinstance(config, EvolveConfig)
            self._set_state([member.name], "running")
            error = None
            try:
                folder = self._prepare(member)
                with folder.held():
                    evolve_in(folder, config, self._executor, self._progress, time.monotonic())
            except (InputError, RunError) as failure:
                self._executor.check()  # with no workers, the rest would fail too
                self._log.warning(f"{member.name}: {failure}")
                error = str(failure)
            self._record(member, error)

    def _record(self, member: Member, error: str | None) -> None:
        """Note that a member has ended: with this error, or with its result."""
        if error is None:
            self._log.info(f"{member.name} finished")
        else:
            self._errors[member.name] = error
            self._observer.note(f"Warning: {member.name} failed: {error}")
        self._progress.member_ended()
        self._rows[member.name] = self._row(member)
        self._write_summary()

    def _row(self, member: Member) -> dict[str, Any]:
        result = self.folder(member).result()
        return summary_row(member, self._configs[member.name], result, self._errors.get(member.name), self._differing)

    def _set_state(self, names: Sequence[str], state: str) -> None:
        if any(self._rows[name]["state"] != state for name in names):
            for name in names:
                self._rows[name]["state"] = state
            self._write_summary()

    def _write_summary(self) -> None:
        self.write_table("summary.csv", list(self._rows.values()))

    def write_table(self, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Write a CSV file in the group's log folder, or beside it if a spreadsheet has it locked."""
        path = self.run.logs / name
        written = write_table(path, list(rows[0]), rows)
        if written != path:
            self._observer.note(f"Warning: another program has {path} open, so the table is in {written}.")

    def finished(self) -> list[Finished]:
        """Return the members that have a result, in their order."""
        found = []
        for member in self._members:
            folder = self.folder(member)
            if result := folder.result():
                found.append(Finished(member, self._configs[member.name], folder, result))
        return found

    def earlier_looks(self) -> list[str]:
        """Return the record of the statistical tests that were already made on this group. See evaluation/looks.py."""
        return list((self.run.last_result() or {}).get("looks", []))

    def failed(self) -> list[Member]:
        """Return the members that have no result."""
        return [member for member in self._members if not self.folder(member).result()]

    def finish(self, findings: Mapping[str, Any]) -> dict[str, Any]:
        """Write the group's best.pt and result.json, with the command's own `findings`, and return the result."""
        finished = self.finished()
        for each in finished:
            if each.result["fitness"] is not None and not each.folder.best_model.is_file():
                self._observer.note(f"Warning: {each.folder.best_model} is missing, so that run cannot be the best.")
        result = group_result(self.run, finished)
        result["notes"] += self._unread_notes
        members = {"runs": list(self._rows.values()), "failed": list(self._errors)}
        return self.run.finish(result | members | dict(findings))
