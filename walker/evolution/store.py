"""Keeps finished work in journals, so that a resumed run repeats no job."""

import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from walker.errors import InputError, RunError
from walker.evolution.jobs import Job, RunJobs
from walker.evolution.outcome import Outcome, OutOfTime, failed_unless_finite
from walker.execution.supervisor import JobResult
from walker.runs.folder import UNFINISHED, RunFolder
from walker.runs.formats import append_entry, read_entries
from walker.runs.job_logs import write_job_log
from walker.runs.logs import Log
from walker.runs.migrations import current_outcome, is_job_of_an_older_entry
from walker.runs.models import unpack_model
from walker.support.children import OUT_OF_MEMORY
from walker.support.files import cut_back, write_atomically


class Place(NamedTuple):
    """The names of a folder of models and of its journal, in a run's model folder."""

    folder: str
    journal: str


SEARCH = Place("candidates", "journal.jsonl")  # its journal holds only the generation under way
FINAL = Place("final", "final.jsonl")  # the jobs that follow the search


class Entry(NamedTuple):
    """A finished job in a journal, with the job's digest if that was saved."""

    digest: str | None
    outcome: Outcome


def read_journal(path: Path) -> dict[str, Entry]:
    """Return the latest entry under each key."""
    try:
        return {
            entry["key"]: Entry(entry.get("job"), Outcome(**current_outcome(entry["outcome"])))
            for entry in read_entries(path)
        }
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged; delete it to repeat the jobs that it lists") from None


class Store:
    """Runs jobs, and keeps each one's log, model and outcome under the job's key.

    A key only names the files. An outcome is used again only if the job's digest is the same too.
    """

    def __init__(
        self, run: RunFolder, run_jobs: RunJobs, log: Log, place: Place = SEARCH, has_checkpoints: bool = False
    ) -> None:
        """Open the store. With `has_checkpoints`, a training that is stopped later goes on where it was."""
        self._unfinished = run.models.resolve() / UNFINISHED if has_checkpoints else None
        self._run_jobs = run_jobs
        self._log = log
        self._logs = run.logs / "candidates"
        self._models = run.models / place.folder
        self._journal = run.models / place.journal
        self._retries_failures = place == FINAL  # its journal stays, so a failure would outlast its cause
        self._digests: dict[str, str] = {}  # of the jobs under way
        self.last_trouble = ""

    def model_path(self, key: object) -> Path:
        return self._models / f"{key}.pt"

    def model(self, key: object) -> bytes:
        """Return the model that a job trained."""
        try:
            return self.model_path(key).read_bytes()
        except FileNotFoundError:
            raise InputError(f"{self.model_path(key)} is missing, and the run cannot go on without it") from None

    def outcomes(self, jobs: Mapping[str, Job], run_jobs: RunJobs | None = None) -> Iterator[tuple[str, Outcome]]:
        """Give each job's key and outcome: first those in the journal, then the rest as they finish.

        The models stay on disk. `run_jobs` takes the place of the store's own way of running them.
        If any job was cut off by the time limit, OutOfTime is raised once the others are kept.
        """
        cut_back(self._journal)
        journal = read_journal(self._journal)
        self._digests = {key: job.digest() for key, job in jobs.items()}
        done = {
            key: journal[key].outcome for key in jobs if key in journal and self._is_done(key, jobs[key], journal[key])
        }
        yield from done.items()
        waiting = {
            key: job._replace(folder=self._unfinished and self._unfinished / f"{key}-{self._digests[key]}")
            for key, job in jobs.items()
            if key not in done
        }
        for key, job in waiting.items():
            job.trial.name = job.trial.name or f"{'Candidate' if key.isdecimal() else 'Job'} {key}"
        was_cut_off = False
        for key, outcome in (run_jobs or self._run_jobs)(waiting):
            if outcome.fitness is None and OUT_OF_MEMORY in "".join(outcome.troubles[-1:]):
                # That is the machine's fault, so to rank it last would steer the search by the memory that is free.
                raise RunError(f"the job {key} {OUT_OF_MEMORY}: resume with fewer --workers, or with more memory")
            outcome = failed_unless_finite(outcome)
            write_job_log(self._logs / f"{key}.log", jobs[key].trial.name or key, jobs[key].genes or {}, outcome)
            was_cut_off |= outcome.is_cut_off
            if not outcome.is_cut_off:
                recorded = self._record(key, outcome)
                if folder := waiting[key].folder:
                    shutil.rmtree(folder, ignore_errors=True)
                yield key, recorded
        if was_cut_off:
            raise OutOfTime

    def _is_done(self, key: str, job: Job, entry: Entry) -> bool:
        """Return whether a journal's entry is the outcome of this very job, so that the job need not run again."""
        failed = entry.outcome.fitness is None
        if failed and self._retries_failures:
            return False
        if entry.digest is not None:
            return entry.digest == self._digests[key]
        return is_job_of_an_older_entry(job.training, failed, lambda: unpack_model(self.model(key)).settings)

    def _record(self, key: str, outcome: Outcome) -> Outcome:
        if outcome.model is not None:
            self._models.mkdir(exist_ok=True)
            write_atomically(self.model_path(key), outcome.model)
        for trouble in outcome.troubles:
            self.last_trouble = JobResult(None, troubles=(trouble,)).cause
            self._log.warning(f"Candidate {key}: {self.last_trouble}")
        outcome = outcome._replace(model=None, log="")
        append_entry(self._journal, {"key": key, "job": self._digests[key], "outcome": outcome._asdict()})
        return outcome

    def keep_only(self, ids: Collection[int]) -> None:
        """Delete the journal, and the models of all candidates but these. Save a checkpoint before calling this."""
        self._journal.unlink(missing_ok=True)
        for path in set(self._models.glob("*.pt")) - {self.model_path(each) for each in ids}:
            path.unlink()
