"""What an evolution keeps of each job: its log, its model, and a line in a journal that a resumed run reads."""

import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from walker.errors import InputError
from walker.evolution.jobs import Evaluate, Job
from walker.evolution.outcome import Outcome, settled
from walker.execution.supervisor import JobResult
from walker.runs.folder import FORMAT_VERSION, RunFolder
from walker.runs.logs import Log
from walker.support.files import cut_back, write_atomically

# A folder of models and its journal. The search's hold the generation under way; the final evaluation's stay.
SEARCH, FINAL = ("candidates", "journal.jsonl"), ("final", "final.jsonl")


def journal_entries(path: Path) -> list[dict[str, Any]]:
    """A last line that a kill has torn is left out."""
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]] if path.exists() else []


def append_entry(path: Path, entry: dict[str, Any]) -> None:
    with path.open("a", encoding="utf-8") as journal:
        journal.write(json.dumps({"format_version": FORMAT_VERSION} | entry) + "\n")


def read_journal(path: Path) -> dict[str, Outcome]:
    try:
        return {entry["key"]: Outcome(**entry["outcome"]) for entry in journal_entries(path)}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged; delete it to repeat the jobs that it lists") from None


class Store:
    """A job's key names its files, and holds all that sets its outcome, so none is repeated or mistaken."""

    def __init__(self, run: RunFolder, evaluate: Evaluate, log: Log, place: tuple[str, str] = SEARCH) -> None:
        self._evaluate, self._log, self._logs = evaluate, log, run.logs / "candidates"
        self._models, self._journal = (run.models / name for name in place)
        self.last_trouble, self._retries = "", place == FINAL  # or one failure would outlast its cause

    def model_path(self, key: object) -> Path:
        return self._models / f"{key}.pt"

    def model(self, key: object) -> bytes:
        try:
            return self.model_path(key).read_bytes()
        except FileNotFoundError:
            raise InputError(f"{self.model_path(key)} is missing, and the run cannot go on without it") from None

    def save_model(self, key: object, model: bytes) -> None:
        self._models.mkdir(exist_ok=True)
        write_atomically(self.model_path(key), model)

    def outcomes(self, jobs: Mapping[str, Job], evaluate: Evaluate | None = None) -> Iterator[tuple[str, Outcome]]:
        """Those already in the journal, and then the rest as they finish. Their models are left on disk."""
        cut_back(self._journal)
        recorded = read_journal(self._journal)
        if self._retries:
            recorded = {key: outcome for key, outcome in recorded.items() if outcome.fitness is not None}
        fresh = (evaluate or self._evaluate)({key: job for key, job in jobs.items() if key not in recorded})
        yield from ((key, recorded[key]) for key in jobs if key in recorded)
        for key, outcome in fresh:
            yield key, self._record(key, settled(outcome))

    def _record(self, key: str, outcome: Outcome) -> Outcome:
        if outcome.model is not None:
            self.save_model(key, outcome.model)
        self._logs.mkdir(exist_ok=True)
        path = self._logs / f"{key}.log"
        path.write_text(outcome.log, encoding="utf-8")
        with Log(path) as log:
            for trouble in outcome.troubles:
                log.warning(trouble)
                self.last_trouble = JobResult(None, troubles=(trouble,)).cause
                self._log.warning(f"Candidate {key}: {self.last_trouble}")
            log.info("Failed" if outcome.fitness is None else f"Fitness {outcome.fitness:.4g}")
        outcome = outcome._replace(model=None, log="")
        append_entry(self._journal, {"key": key, "outcome": outcome._asdict()})
        return outcome

    def keep_only(self, ids: Collection[int]) -> None:
        """Call after a checkpoint, which makes the journal and all other models needless."""
        self._journal.unlink(missing_ok=True)
        for path in set(self._models.glob("*.pt")) - {self.model_path(each) for each in ids}:
            path.unlink()
