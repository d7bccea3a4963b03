"""What an evolution keeps of each job: its log, its model, and a line in a journal that a resumed run reads."""

import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from walker.errors import InputError
from walker.evolution.jobs import Evaluate, Job, Outcome, settled
from walker.runs.folder import FORMAT_VERSION, RunFolder
from walker.runs.logs import Log
from walker.support.files import cut_back, write_atomically


class Store:
    """A job's key names its files. The journal holds only the jobs since the last checkpoint."""

    def __init__(self, run: RunFolder, evaluate: Evaluate, log: Log) -> None:
        self._evaluate, self._log = evaluate, log
        self._logs, self._models = run.logs / "candidates", run.models / "candidates"
        self._journal = run.models / "journal.jsonl"
        for folder in (self._logs, self._models):
            folder.mkdir(exist_ok=True)

    def model_path(self, key: object) -> Path:
        return self._models / f"{key}.pt"

    def model(self, key: object) -> bytes:
        try:
            return self.model_path(key).read_bytes()
        except FileNotFoundError:
            raise InputError(f"{self.model_path(key)} is missing, and the run cannot go on without it") from None

    def _recorded(self) -> dict[str, Outcome]:
        cut_back(self._journal)
        lines = self._journal.read_bytes().splitlines() if self._journal.exists() else []
        try:
            return {entry["key"]: Outcome(**entry["outcome"]) for entry in map(json.loads, lines)}
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self._journal} is damaged; delete it to repeat the unfinished generation") from None

    def outcomes(self, jobs: Mapping[str, Job]) -> Iterator[tuple[str, Outcome]]:
        """Those already in the journal, and then the rest as they finish. Their models are left on disk."""
        recorded = self._recorded()
        fresh = self._evaluate({key: job for key, job in jobs.items() if key not in recorded})
        yield from ((key, recorded[key]) for key in jobs if key in recorded)
        for key, outcome in fresh:
            yield key, self._record(key, settled(outcome))

    def _record(self, key: str, outcome: Outcome) -> Outcome:
        if outcome.model is not None:
            write_atomically(self.model_path(key), outcome.model)
        path = self._logs / f"{key}.log"
        path.write_text(outcome.log, encoding="utf-8")
        with Log(path) as log:
            for trouble in outcome.troubles:
                log.warning(trouble)
                self._log.warning(f"Candidate {key}: {trouble.splitlines()[-1]}")
            log.info("Failed" if outcome.fitness is None else f"Fitness {outcome.fitness:.1f}")
        outcome = outcome._replace(model=None, log="")
        with self._journal.open("a", encoding="utf-8") as journal:
            entry = {"format_version": FORMAT_VERSION, "key": key, "outcome": outcome._asdict()}
            journal.write(json.dumps(entry) + "\n")
        return outcome

    def keep_only(self, ids: Collection[int]) -> None:
        """Call after a checkpoint, which makes the journal and all other models needless."""
        self._journal.unlink(missing_ok=True)
        for path in set(self._models.glob("*.pt")) - {self.model_path(each) for each in ids}:
            path.unlink()
