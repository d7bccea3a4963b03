"""The user's own strategy, with the defaults filled in and each of its answers checked."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from walker.config.evolution import EvolveConfig
from walker.evolution.space import Genome, Space
from walker.evolution.strategies.base import Candidate, Child, Showcase, Strategy
from walker.runs.migrations import current_user_strategy
from walker.runs.user_state import restore_state, state_of

RECORDS = (Candidate, Child)  # in a saved state, these come back as themselves


class UserStrategy(Strategy):
    """Wraps the user's class, which need not inherit from `Strategy`, and whose `ask` may return bare genomes."""

    def __init__(self, space: Space, config: EvolveConfig, error: type[Exception]) -> None:
        super().__init__(space, config)
        self._code = config.strategy
        self._error = error
        own = self._code.load()
        if not isinstance(own, type) or getattr(own, "ask", Strategy.ask) is Strategy.ask:
            raise self._fault("must be a class with a method ask(self, count, parents, seed)")
        with self._code.blamed(error):
            with_defaults = own if issubclass(own, Strategy) else type(own.__name__, (own, Strategy), {})
            self._own = with_defaults(space, config)
            Strategy.__init__(self._own, space, config)  # its own __init__ need not call this
            self.prunes = bool(self._own.prunes)
        self._kept: set[int] = set()  # the ids of those that it kept last

    def _fault(self, problem: str) -> Exception:
        return self._code.fault(problem, self._error)  # type: ignore[no-any-return]

    def _call(self, method: str, *arguments: Any) -> Any:
        with self._code.blamed(self._error):
            return getattr(self._own, method)(*arguments)

    def _genome(self, method: str, value: Any) -> Genome:
        try:
            genome = np.array(value, float)
        except (TypeError, ValueError):
            genome = np.empty(0)
        if genome.shape != (self.space.size,) or not np.isfinite(genome).all():
            shown = " ".join(repr(value).split())
            raise self._fault(f"must give genomes of {self.space.size} finite numbers from {method}, not {shown:.60}")
        return [float(position) for position in genome]

    def _listed(self, method: str, *arguments: Any) -> list[Any]:
        answer = self._call(method, *arguments)
        if not np.iterable(answer):
            raise self._fault(f"must return a list from {method}, not {answer!r:.60}")
        with self._code.blamed(self._error):
            return list(answer)

    def ask(self, count: int, parents: Sequence[Candidate], seed: int) -> list[Child]:
        answers = self._listed("ask", count, [each._replace(genome=list(each.genome)) for each in parents], seed)
        if len(answers) != count:
            raise self._fault(f"was asked for {count} children, and gave {len(answers)}")
        children = [each if isinstance(each, Child) else Child(each) for each in answers]
        known = self._kept | {parent.id for parent in parents}
        for child in children:
            if not isinstance(child.parents, tuple | list) or not all(id in tuple(known) for id in child.parents):
                raise self._fault("must name a child's parents by the ids of its parents or of those that it keeps")
        return [Child(self._genome("ask", each.genome), tuple(map(int, each.parents))) for each in children]

    def _candidates(self, method: str, given: Sequence[Candidate]) -> list[Candidate]:
        answers = self._listed(method, list(given))
        if not all(isinstance(each, Candidate) for each in answers):
            raise self._fault(f"must return candidates from {method}")
        return answers

    def rank(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        ranked = self._candidates("rank", candidates)
        if sorted(each.id for each in ranked) != sorted(each.id for each in candidates):
            raise self._fault("must return each candidate once from rank")
        return ranked

    def tell(self, children: Sequence[Candidate]) -> None:
        self._call("tell", list(children))

    def kept(self, ranked: Sequence[Candidate]) -> list[Candidate]:
        kept = self._candidates("kept", ranked)
        ids = {each.id for each in kept}
        if not ids <= self._kept | {each.id for each in ranked}:
            raise self._fault("can keep only candidates of the latest generation, or those that it kept before")
        self._kept = ids
        return kept

    def showcase(self, kept: Sequence[Candidate]) -> Showcase:
        showcase = self._call("showcase", list(kept))
        if not isinstance(showcase, Showcase) or not set(showcase.cells.values()) <= {each.id for each in kept}:
            raise self._fault("must return a Showcase of the candidates that it keeps")
        return showcase

    def centre(self) -> Genome | None:
        centre = self._call("centre")
        return None if centre is None else self._genome("centre", centre)

    def snapshot(self) -> dict[str, Any]:
        return {"state": state_of(self._own, self._code, self._error, RECORDS), "kept": sorted(self._kept)}

    def restore(self, snapshot: dict[str, Any]) -> None:
        saved = current_user_strategy(snapshot)
        self._kept = set(saved["kept"])
        restore_state(self._own, self._code, saved["state"], self._error, RECORDS)
