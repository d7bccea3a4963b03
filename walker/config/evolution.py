"""Everything that an evolution can be told. What it does not search passes through to each training."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import PrivateAttr

from walker.config.execution import PLACEMENT, ExecutorSettings
from walker.config.fields import Choice, Name, Number, Switch, option, whole
from walker.config.genes import LEG_GENES, Gene, GeneTable, Table, body_genes, body_options, default_genes
from walker.config.roots import FILES
from walker.config.training import NETWORK_SHAPE, RUN, TESTING, TUNED, TrainConfig
from walker.errors import InputError

SEARCH = "search"
RENEWABLE = PLACEMENT | {
    "generations", "total_steps", "max_seconds", "stop_when_solved", "final_steps", "test_episodes", "logger",
}  # fmt: skip
# Options of training that here speak of the whole run.
WHOLE_RUN = {"total_steps", "max_seconds", "stop_when_solved", "workers", "test_episodes", "name", "load", "logger"}
CANDIDATE_SHARE, FINAL_MULTIPLE, MOST_STEPS = 0.2, 4, 10**13


class EvolveConfig(ExecutorSettings, TrainConfig):
    population: int = option(8, whole(2, 10_000), SEARCH, "candidates in each generation, elites included")
    generations: int = option(4, whole(1, 10**6), SEARCH, "generations, if no other budget ends the search first")
    steps_per_candidate: int = option(TUNED, whole(1, MOST_STEPS), SEARCH, "environment steps of each training")
    first_steps: int | None = option(
        None, whole(1, MOST_STEPS), SEARCH, "with inherit: the same for the first generation, which has no parents"
    )
    final_steps: int = option(TUNED, whole(0, MOST_STEPS), SEARCH, "further steps for the winner, after the search")
    strategy: str = option("ga", Choice("ga", "cma", "nsga2"), SEARCH, "genetic algorithm, CMA-ES or NSGA-II")
    objective: str = option("leg_area", Choice("leg_area", "energy"), SEARCH, "nsga2: what to keep low")
    elites: int = option(TUNED, whole(0, 9_999), SEARCH, "the best, which stay and are tested again on new terrains")
    inherit: bool = option(False, Switch(), SEARCH, "children start from their first parent's weights")
    body: str = option("scale", Choice("scale", "segments"), SEARCH, "search scale_legs, or the 8 scales of legs")
    symmetric: bool = option(False, Switch(), SEARCH, "with body segments: both legs alike, so 4 genes")
    body_spread: float = option(TUNED, Number(0, 3), SEARCH, "standard deviation of the first generation's leg scales")
    body_mutation: float = option(TUNED, Number(0, 3), SEARCH, "standard deviation of a mutation of a leg scale")
    stop_margin: float = option(
        100.0, Number(0, 1e6), SEARCH, "stop a candidate that at halfway is this far under the last generation's median"
    )
    genes: Table = option(TUNED, GeneTable(), SEARCH, "the search space")

    total_steps: int | None = option(  # type: ignore[assignment]
        None, whole(1, MOST_STEPS), RUN, "start no generation once the candidates have had this many steps"
    )
    max_seconds: float | None = option(
        None, Number(0.001, 1e9), RUN, "seconds for this call, with the final training, the baseline and the scoring"
    )
    stop_when_solved: bool = option(False, Switch(), RUN, "start no generation once a fitness is above 300")
    step_test: int | None = option(  # type: ignore[assignment]
        None, whole(1, 1e9), TESTING, "iterations between the tester's checks (default: four checks a candidate)"
    )
    name: str | None = option(None, Name(), FILES, "the run's name (default: evolve, strategy, date and time)")

    _shared: dict[str, Any] = PrivateAttr(default_factory=dict)

    @classmethod
    def tuned_defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        chosen = {name: field.default for name, field in cls.model_fields.items()} | dict(given)
        training = TrainConfig.tuned_defaults(given)
        steps = chosen["steps_per_candidate"] or round(CANDIDATE_SHARE * training["total_steps"])
        population = chosen["population"]
        elites = {"ga": max(population // 4, 1), "cma": min(population - 2, 1), "nsga2": population // 2}
        near_a_body = chosen["body"] == "segments" and "legs" in given
        kept = {name: value for name, value in training.items() if name not in (*WHOLE_RUN, "step_test")}
        return kept | ExecutorSettings.tuned_defaults(given) | {
            "steps_per_candidate": steps,
            "final_steps": min(FINAL_MULTIPLE * steps, MOST_STEPS),
            "elites": elites[chosen["strategy"]],
            # A policy is brittle across bodies, so weights that are handed on need a body like their own.
            "body_spread": 0.04 if "load" in given else 0.1 if near_a_body else 0.25,
            "body_mutation": 0.04 if chosen["inherit"] or "load" in given else 0.1,
        }  # fmt: skip

    @classmethod
    def build(cls, values: Mapping[str, Any]) -> Self:
        """An option that is given is fixed, even where it would be a gene."""
        given = cls.read_values(values)
        chosen = {name: field.default for name, field in cls.model_fields.items()} | cls.tuned_defaults(given) | given
        if chosen["symmetric"] and chosen["body"] != "segments":
            raise InputError("symmetric needs --body segments")
        table = given.get("genes", default_genes(chosen))
        settings = {name: entry for name, entry in table.items() if name not in ("legs", *LEG_GENES)}
        genes = {name: entry for name, entry in (body_genes(table, chosen) | settings).items() if name not in given}
        chosen["genes"] = genes
        config = cls(**chosen)
        config._shared = {name: given[name] for name in given.keys() & TrainConfig.model_fields.keys() - WHOLE_RUN}
        config.check()
        return config

    @property
    def gene_list(self) -> list[Gene]:
        return [Gene(name, **entry) for name, entry in self.genes.items()]

    def training(self, **options: Any) -> TrainConfig:
        """One training, on one worker and with no final test. Tuned defaults follow the options."""
        return TrainConfig.build(self._shared | {"workers": 1, "test_episodes": 0} | options)

    def _extremes(self) -> list[TrainConfig]:
        """A training for each end of each gene. Building them finds a space that holds illegal settings."""
        middle = {gene.name: gene.value_at(0.5) for gene in self.gene_list}
        changes = [{gene.name: value} for gene in self.gene_list for value in gene.extremes]
        return [self.training(**body_options(middle | change), workers=self.local_workers) for change in changes]

    def check(self) -> None:
        if not self.genes:
            raise InputError("there is nothing to search: every gene is fixed by an option")
        if self.elites >= self.population:
            raise InputError(f"elites must be fewer than the population of {self.population}")
        if self.first_steps is not None and not self.inherit:
            raise InputError("first_steps needs --inherit: without it, all candidates must have the same steps")
        if self.objective != "leg_area" and self.strategy != "nsga2":
            raise InputError("objective needs --strategy nsga2")
        for name in self.genes.keys() & set(NETWORK_SHAPE) if self.inherit else ():
            raise InputError(f"{name} cannot be a gene with --inherit: weights fit only one shape of network")
        self.training()
        self._extremes()

    def plain(self) -> dict[str, Any]:
        """Less the genes and the defaults that follow them, which would be fixed if they were read back."""
        usual, extremes = self.training().plain(), [config.plain() for config in self._extremes()]
        varying = {name for name in usual for other in extremes if other.get(name) != usual[name]}
        left_out = self.genes.keys() | varying - {"legs", "workers", *self._shared}
        return {name: value for name, value in super().plain().items() if name not in left_out}
