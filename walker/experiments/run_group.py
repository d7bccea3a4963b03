"""Works through the members of a sweep or a batch. Each is an ordinary run, in the folder `runs`."""

import json
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from walker.config.evolution import EvolveConfig
from walker.config.experiments import BatchConfig, Member
from walker.config.training import TrainConfig
from walker.errors import InputError, RunError
from walker.evaluation.judge import summarise
from walker.evolution.evolve import configure, evolve_in
from walker.execution.supervisor import JobResult
from walker.experiments import member_jobs
from walker.runs.folder import RunFolder, create_run, is_run, open_run, read_json, write_json
from walker.runs.lifecycle import running
from walker.runs.logs import Log
from walker.runs.models import check_not_hidden, load_model, pack_model
from walker.runs.tables import format_rows
from walker.support.files import expanded, write_atomically
from walker.support.interrupts import stop_if_interrupted
from walker.support.observer import Observer, Progress
from walker.training.placement import SECONDS_PER_SCORED_EPISODE, gpu_in_turn, make_executor
from walker.training.train import with_loaded_model

COLUMNS = ("name", "kind", "state", "scale_legs", "seed", "score", "score_std", "steps", "seconds", "error")


def earlier_run(kind: str, config: BatchConfig, name: str) -> RunFolder | None:
    """The same command, given again, goes on with its run."""
    if not is_run(expanded(config.log_dir) / name):
        return None
    run = open_run(name, config.log_dir)
    if run.kind != kind:
        raise InputError(f"the run {name} already exists, and was made by {run.kind}: choose another --name")
    return run


class RunGroup:
    """Making one checks every member's settings, so that a bad one is refused before any work starts."""

    def __init__(self, config: BatchConfig, members: Sequence[Member], observer: Observer) -> None:
        self._config, self._members, self._observer = config, members, observer
        self._configs = {member.name: self._configure(member, turn) for turn, member in enumerate(members)}
        self._errors: dict[str, str] = {}
        self._rows: dict[str, dict[str, Any]] = {}

    def _configure(self, member: Member, turn: int) -> TrainConfig:
        config = self._config
        options = member.options | {"log_dir": config.log_dir, "model_dir": config.model_dir}
        try:
            check_not_hidden(options.get("load"), config.name)
            if member.kind == "evolve":
                return configure(options | config.model_dump(exclude={"name"}))
            placed = {"workers": 1, "gpu_ids": gpu_in_turn(config.gpu_ids, turn)}
            return TrainConfig.build(with_loaded_model(options | placed)[0])
        except InputError as error:
            raise InputError(f"run {member.name}: {error}") from None

    def folder(self, member: Member) -> RunFolder:
        return RunFolder(self.run.logs / "runs" / member.name, self.run.models / "runs" / member.name, member.kind)

    @contextmanager
    def opened(self, kind: str, run: RunFolder | None, settings: dict[str, Any]) -> Iterator[None]:
        """Take hold of `run`, or of a new one, with workers ready."""
        trainings = (
            config.training(logger=config.logger) if isinstance(config, EvolveConfig) else config
            for config in self._configs.values()
        )
        with make_executor(self._config, trainings, self._observer) as self._executor:
            self.run = run or create_run(kind, settings, kind)
            with running(self.run), self._executor.working_in(self.run.models):
                for member in self._members:
                    self._check_unchanged(member)
                self.run.reopen(settings)
                with Log(self.run.logs / "rank_0.log") as self._log:
                    yield

    def _identity(self, member: Member) -> dict[str, Any]:
        return {"kind": member.kind, "options": json.loads(json.dumps(member.options))}

    def _check_unchanged(self, member: Member) -> None:
        path = self.folder(member).logs / "options.json"
        if not path.exists():
            return
        saved, now = read_json(path), self._identity(member)
        # A sweep spells out every option, so a later release's new ones must not count as changes.
        known = {name: value for name, value in now["options"].items() if name in saved["options"]}
        if saved["kind"] != now["kind"] or saved["options"] != (known if self.run.kind == "sweep" else now["options"]):
            raise InputError(
                f"{path.parent} was started with other options: rename that run, or give this {self.run.kind} "
                "another --name"
            )

    def _prepare(self, member: Member) -> RunFolder:
        folder, settings = self.folder(member), self._configs[member.name].plain()
        if (folder.logs / "options.json").exists():
            folder.save_settings(settings)
            return folder
        for path in (folder.logs, folder.models):  # a kill came while they were being made
            shutil.rmtree(path, ignore_errors=True)
        place = {"name": member.name, "log_dir": str(folder.logs.parent), "model_dir": str(folder.models.parent)}
        create_run(member.kind, settings | place, member.name).save_settings(settings)
        write_json(folder.logs / "options.json", self._identity(member))
        return folder

    def work(self) -> None:
        """The trainings go side by side. Then each evolution in turn has all the workers."""
        waiting = [member for member in self._members if self.folder(member).result() is None]
        self._observer.note(
            f"{self.run.kind.capitalize()} {self.run.name}: {len(waiting)} of {len(self._members)} runs to do; "
            f"workers {self._executor.size}. Logs: {self.run.logs}"
        )
        self._write_summary(self._members)
        if trainings := [member for member in waiting if member.kind == "train"]:
            self._train(trainings)
        for member in (member for member in waiting if member.kind == "evolve"):
            self._evolve(member)

    def _estimate(self, members: Sequence[Member]) -> float | None:
        """Each step is taken to cost what it does in the first member."""
        configs = [self._configs[member.name] for member in members]
        probe = {0: self._executor.submit(member_jobs.estimate_seconds, configs[0].plain())}
        ((_, answer),) = self._executor.finished(probe, lambda: None)
        if answer.value is None:
            return None
        each = [
            answer.value * config.total_steps / configs[0].total_steps
            + config.test_episodes * SECONDS_PER_SCORED_EPISODE
            for config in configs
        ]
        seconds = float(max(*each, sum(each) / self._executor.size))
        self._observer.note(f"Estimated time for the trainings: {timedelta(seconds=round(seconds))}.")
        return seconds

    def _submit(self, member: Member) -> Future[JobResult]:
        stop_if_interrupted()
        folder, config = self._prepare(member), self._configs[member.name]
        start = load_model(config.load, config.model_dir, config.log_dir) if config.load else None
        model = pack_model(start._replace(progress=None)) if start else None
        if self._executor.shares_disk:
            return self._executor.submit(member_jobs.train_here, folder, config.plain(), model)
        run_archive = member_jobs.pack_run(folder)
        return self._executor.submit(member_jobs.train_away, member.name, run_archive, config.plain(), model)

    def _ticker(self, count: int, estimate: float | None, done: list[Member]) -> Callable[[], None]:
        began, ends_at, seen = time.monotonic(), estimate, 0

        def tick() -> None:
            nonlocal ends_at, seen
            elapsed = time.monotonic() - began
            if len(done) > seen and len(done) % self._executor.size == 0:  # a whole round tells the true pace
                ends_at, seen = elapsed * count / len(done), len(done)
            left = None if ends_at is None else max(ends_at - elapsed, 0.0)
            self._observer.progress(Progress(self.run.kind, len(done) / count, left, f"{len(done)} of {count} runs"))

        return tick

    def _train(self, members: Sequence[Member]) -> None:
        done: list[Member] = []
        tick = self._ticker(len(members), self._estimate(members), done)
        for turn, answer in self._executor.finished(dict(enumerate(map(self._submit, members))), tick):
            done.append(member := members[turn])
            if isinstance(answer.value, member_jobs.RunArchive):
                member_jobs.unpack_run(answer.value, self.folder(member))
            for trouble in answer.troubles:
                self._log.warning(f"{member.name}: {trouble}")
            self._record(member, answer.cause if answer.value is None else None)

    def _evolve(self, member: Member) -> None:
        folder, config, error = self._prepare(member), self._configs[member.name], None
        assert isinstance(config, EvolveConfig)
        self._observer.note(f"Evolving {member.name}.")
        try:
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
            config, result = self._configs[member.name], self.folder(member).result()
            state = "finished" if result else "failed" if member.name in self._errors else "waiting"
            row = {name: (result or {}).get(name) for name in COLUMNS}
            row |= {"name": member.name, "kind": member.kind, "state": state, "seed": config.seed}
            searched = isinstance(config, EvolveConfig) and "scale_legs" in config.genes
            found = result["best_genes"]["scale_legs"] if searched and result else None
            row |= {"scale_legs": found if searched else config.scale_legs, "error": self._errors.get(member.name)}
            self._rows[member.name] = row
        write_atomically(self.run.logs / "summary.csv", format_rows(COLUMNS, self._rows.values()))

    def result(self) -> dict[str, Any]:
        """The series' own model and score are those of its best member."""

        def standing(result: dict[str, Any]) -> tuple[bool, float]:
            return (False, result["fitness"]) if result["score"] is None else (True, result["score"])

        finished = [(folder, found) for folder in map(self.folder, self._members) if (found := folder.result())]
        result = summarise([]) | {"best_run": None}
        if finished:
            folder, best = max(finished, key=lambda pair: standing(pair[1]))
            write_atomically(self.run.best_model, folder.best_model.read_bytes())
            result = {name: best.get(name) for name in result} | {"best_run": folder.name}
        return result | {
            "steps": sum(found["steps"] for _, found in finished),
            "seconds": round(sum(found["seconds"] for _, found in finished), 3),
            "runs": list(self._rows.values()),
            "failed": list(self._errors),
        }
