"""Everything that an evolution can be told. What it does not search passes through to each training."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from pydantic import PrivateAttr

from walker.config.course import with_implied_env
from walker.config.defaults import LongSearch, long_search_defaults
from walker.config.execution import PLACEMENT, ExecutorSettings
from walker.config.fields import FILES, Choice, Name, Number, Several, Switch, option, whole
from walker.config.genes import (
    LEG_GENES,
    Gene,
    GeneTable,
    Table,
    body_genes,
    body_options,
    default_genes,
    unread_options,
)
from walker.config.training import NETWORK_SHAPE, RUN, TESTING, TUNED, TrainConfig
from walker.config.user_code import Spec, UserCode
from walker.envs.courses import COURSES
from walker.errors import InputError

SEARCH, SHARED, PROOF = "search", "shared policy", "confirmation"
STRATEGIES = ("ga", "cma", "nsga2", "map_elites", "random")  # made in evolution/strategies/__init__.py
MEASURE = Choice("leg_length", "leg_area", "speed", "energy")
# What `--resume` lets a user change: the tests of the winner, the budgets of the search, and where it runs.
SCORING = {"test_episodes", "confirm_seeds", "confirm_steps", "confirm_episodes", "effect_seeds"}
BUDGETS = {"generations", "total_steps", "max_seconds", "stop_when_solved", "final_steps"}
RENEWABLE = PLACEMENT | SCORING | BUDGETS | {"logger"}
# Options that mean nothing without another, which has to have this value.
NEEDS: dict[str, tuple[str, Any]] = {
    "objective": ("strategy", "nsga2"),
    **dict.fromkeys(("measures", "bins"), ("strategy", "map_elites")),
    **dict.fromkeys(
        ("warmup_share", "search_share", "candidate_episodes", "centre_rate", "islands"), ("shared_policy", True)
    ),
}
# Options of training that here speak of the whole run.
WHOLE_RUN = {"total_steps", "max_seconds", "stop_when_solved", "workers", "test_episodes", "name", "load", "logger"}
CANDIDATE_SHARE = 0.2  # of a usual training's steps, where a whole one would be slow
FINAL_MULTIPLE = 4  # of a shortened candidate's steps, for the winner's final training
MOST_STEPS = 10**13
# The defaults of a shared policy. Its steps are a multiple of a usual training's.
SHARED_ON_GRASS = {
    "warmup_share": 0.1, "search_share": 0.7, "candidate_episodes": 1, "centre_rate": 1.0, "body_spread": 0.25,
    "steps_multiple": 3, "generation_steps": 250_000,
}  # fmt: skip
SHARED_ON_HARDCORE = {
    "warmup_share": 0.08, "search_share": 0.45, "candidate_episodes": 3, "centre_rate": 0.5, "body_spread": 0.2,
    "steps_multiple": 1, "generation_steps": 600_000,
}  # fmt: skip
SHARED_ON_LEVELS = SHARED_ON_HARDCORE | {"warmup_share": 0.05, "candidate_episodes": 8}
# The best legs for levels are far from the stock ones. With few generations, only long strides get there.
SHORT_SEARCH_STEPS = 50_000_000
SHORT_ON_LEVELS = {
    "search_share": 0.35, "centre_rate": 1.0, "body_spread": 0.35, "body_mutation": 0.2, "generation_steps": 400_000,
}  # fmt: skip
SHARED_POPULATION = 32
FEWEST_SHARED_GENERATIONS = 4
MOST_SHARED_GENERATIONS = 100


class Breeding(NamedTuple):
    """How genomes are varied. What suits a search depends on what its candidates cost."""

    # Clip a gene at its bounds, where it can then settle. Mirroring spends no trainings on the same few bounds.
    clips: bool
    # On a log scale, take body_spread and body_mutation as shares of a gene's value.
    relative_steps: bool
    # Hold CMA-ES's spread open. A policy favours the bodies that it knows best, so it would close too soon.
    steady: bool


def _candidate_and_final_steps(chosen: Mapping[str, Any], usual_steps: int) -> tuple[int, int]:
    """Return the default steps of each candidate, and of the winner's final training.

    Where a training takes seconds, each candidate gets a whole one: short trainings select for the settings that
    learn soonest, which are not those that end best.
    """
    is_quick = chosen["sim"] == "fast" and chosen["gpu_ids"][0] < 0 and not COURSES[chosen["env"]].hardcore
    if is_quick and not any(chosen[name] for name in ("steps_per_candidate", "inherit", "halving_rounds")):
        return usual_steps, 0
    steps = chosen["steps_per_candidate"] or round(CANDIDATE_SHARE * usual_steps)
    return steps, min(FINAL_MULTIPLE * steps, MOST_STEPS)


def _shared_policy_defaults(
    given: Mapping[str, Any], chosen: Mapping[str, Any], training: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the defaults that a shared policy has in place of the usual ones. `training` holds a training's."""
    course = COURSES[chosen["env"]]
    tuned = dict(SHARED_ON_LEVELS if course.level_space else SHARED_ON_HARDCORE if course.hardcore else SHARED_ON_GRASS)
    steps = tuned.pop("steps_multiple") * training["total_steps"]
    if "steps_per_candidate" in given:  # what the other kind of search would have spent
        steps = chosen["population"] * chosen["generations"] * given["steps_per_candidate"]
        steps += given.get("final_steps", 0)
    steps = given.get("total_steps", min(steps, MOST_STEPS))
    if course.level_space and steps <= SHORT_SEARCH_STEPS and not chosen["load"]:
        tuned |= SHORT_ON_LEVELS
    generation_steps = tuned.pop("generation_steps")
    share = given.get("search_share", tuned["search_share"]) - given.get("warmup_share", tuned["warmup_share"])
    generations = min(max(round(share * steps / generation_steps), FEWEST_SHARED_GENERATIONS), MOST_SHARED_GENERATIONS)
    return tuned | long_search_defaults({**chosen, "total_steps": steps}).for_training(steps) | {
        "total_steps": steps,
        "generations": generations,
        "population": SHARED_POPULATION,
        "strategy": "cma",
    }  # fmt: skip


class EvolveConfig(ExecutorSettings, TrainConfig):
    """The options of `evolve`. `training` makes the settings of one of its trainings."""

    population: int = option(8, whole(2, 10_000), SEARCH, "candidates in each generation, elites included")
    generations: int = option(3, whole(1, 10**6), SEARCH, "generations, if no other budget ends the search first")
    steps_per_candidate: int = option(TUNED, whole(1, MOST_STEPS), SEARCH, "environment steps of each training")
    first_steps: int | None = option(
        None, whole(1, MOST_STEPS), SEARCH, "with inherit: the same for the first generation, which has no parents"
    )
    final_steps: int = option(TUNED, whole(0, MOST_STEPS), SEARCH, "further steps for the winner, after the search")
    halving_rounds: int = option(
        0, whole(0, 6), SEARCH, "successive halving: 2 to this power of finalists start the final steps"
    )
    strategy: Any = option("ga", Spec(*STRATEGIES), SEARCH, "how candidates are bred; cma with shared_policy")
    objective: str = option("leg_area", Choice("leg_area", "energy"), SEARCH, "nsga2: what to keep low")
    measures: tuple[str, ...] = option(
        ("leg_length", "leg_area"), Several(MEASURE, 2, 2), SEARCH, "map_elites: the two sides of the archive"
    )
    bins: int = option(8, whole(1, 50), SEARCH, "map_elites: cells along each side")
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

    shared_policy: bool = option(False, Switch(), SHARED, "one training, of a policy that is told its body")
    warmup_share: float | None = option(None, Number(0, 1), SHARED, "the share of total_steps before the search")
    search_share: float | None = option(None, Number(0, 1), SHARED, "the share of total_steps at which it ends")
    candidate_episodes: int | None = option(None, whole(1, 64), SHARED, "episodes that give a candidate its fitness")
    centre_rate: float | None = option(None, Number(0.01, 1), SHARED, "cma: the share of each move that is made")
    islands: int | None = option(
        None, whole(1, 1000), SHARED, "independent searches, a worker each (default: 1, or on Dask one a thread)"
    )

    confirm_seeds: int = option(0, whole(0, 1000), PROOF, "fresh trainings of each of the winner and the baseline")
    confirm_steps: int | None = option(
        None, whole(1, MOST_STEPS), PROOF, "steps of each (default: as many as the winner had)"
    )
    confirm_episodes: int = option(50, whole(1, 10**6), PROOF, "episodes on Box2D that score each")
    effect_seeds: int = option(0, whole(0, 1000), PROOF, "such trainings for each gene, put back to stock")

    total_steps: int | None = option(  # type: ignore[assignment]
        None, whole(1, MOST_STEPS), RUN, "start no generation after this many steps; a shared policy's whole budget"
    )
    max_seconds: float | None = option(
        None, Number(0.001, 1e9), RUN, "seconds for this call, with the final training, the baseline and the scoring"
    )
    stop_when_solved: bool = option(False, Switch(), RUN, "start no generation once a mean return is above 300")
    step_test: int | None = option(  # type: ignore[assignment]
        None, whole(1, 1e9), TESTING, "iterations between the tester's checks (default: four checks a candidate)"
    )
    name: str | None = option(None, Name(), FILES, "the run's name (default: evolve, strategy, date and time)")

    _fixed: dict[str, Any] = PrivateAttr(default_factory=dict)  # the options of training that the user gave
    _long_search: LongSearch = PrivateAttr(default_factory=LongSearch)

    @classmethod
    def tuned_defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        chosen = {name: field.default for name, field in cls.model_fields.items()} | dict(given)
        training = TrainConfig.tuned_defaults(given)
        shared = _shared_policy_defaults(given, chosen, training) if chosen["shared_policy"] else {}
        chosen = chosen | shared | dict(given)
        steps, final_steps = _candidate_and_final_steps(chosen, training["total_steps"])
        population = chosen["population"]
        elites = {"cma": 0 if shared else min(population - 2, 1), "nsga2": population // 2, "map_elites": 0}
        near_a_body = chosen["body"] == "segments" and "legs" in given
        kept = {name: value for name, value in training.items() if name not in (*WHOLE_RUN, "step_test")}
        return kept | ExecutorSettings.tuned_defaults(given) | {
            "steps_per_candidate": steps,
            "final_steps": final_steps,
            "elites": elites.get(chosen["strategy"], max(population // 4, 1)),
            # A policy is brittle across bodies, so weights that are handed on need a body like their own.
            "body_spread": 0.04 if "load" in given else 0.1 if near_a_body else 0.25,
            "body_mutation": 0.04 if chosen["inherit"] or "load" in given else 0.1,
        } | shared  # fmt: skip

    @classmethod
    def build(cls, values: Mapping[str, Any]) -> Self:
        """Return the settings, with defaults and genes filled in. An option that is given is no gene."""
        given = cls.read_values(with_implied_env(values))
        chosen = {name: field.default for name, field in cls.model_fields.items()} | cls.tuned_defaults(given) | given
        if chosen["symmetric"] and chosen["body"] != "segments":
            raise InputError("symmetric needs --body segments")
        table = given.get("genes", default_genes(chosen))
        settings = {name: entry for name, entry in table.items() if name not in ("legs", *LEG_GENES)}
        genes = {name: entry for name, entry in (body_genes(table, chosen) | settings).items() if name not in given}
        chosen["genes"] = genes
        config = cls(**chosen)
        config._long_search = long_search_defaults(chosen) if config.shared_policy else LongSearch()
        of_training = {name: given[name] for name in given.keys() & TrainConfig.model_fields.keys() - WHOLE_RUN}
        # Saved settings come back as if given, but a long training's defaults must not reach the short confirmations.
        for_long = config._long_search.for_long.items()
        config._fixed = {name: value for name, value in of_training.items() if (name, value) not in for_long}
        config.check()
        return config

    @property
    def gene_list(self) -> list[Gene]:
        return [Gene(name, **entry) for name, entry in self.genes.items()]

    @property
    def identity(self) -> list[Any]:
        """The settings that a checkpoint must agree with."""
        return [self.genes, self.strategy_name, self.population]

    @property
    def strategy_name(self) -> str:
        """The built-in's name, or that of the user's class, wherever its file now is."""
        return self.strategy.name if isinstance(self.strategy, UserCode) else str(self.strategy)

    @property
    def breeding(self) -> Breeding:
        return Breeding(clips=self.shared_policy, relative_steps=self.shared_policy, steady=self.shared_policy)

    @property
    def fresh_trainings(self) -> int:
        """About how many trainings confirm_seeds and effect_seeds ask for."""
        return 2 * self.confirm_seeds + len(self.genes) * self.effect_seeds

    @property
    def user_code(self) -> list[UserCode]:
        return [value for _, value in self if isinstance(value, UserCode)]

    @property
    def placement(self) -> dict[str, Any]:
        """The options of a training that has this whole machine."""
        return {"workers": len(self.gpu_ids) if self.on_gpu else self.workers, "gpu_ids": self.gpu_ids}

    def training(self, **options: Any) -> TrainConfig:
        """Return the settings of one training, on one worker and with no final test. Defaults follow `options`."""
        defaults = self._long_search.for_training(options.get("total_steps", 0))
        return TrainConfig.build(defaults | self._fixed | {"workers": 1, "test_episodes": 0} | options)

    def _extremes(self) -> list[TrainConfig]:
        """Return a training for each end of each gene, or raise InputError if one of them is not legal."""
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
        for name, (other, value) in NEEDS.items():
            if getattr(self, name) != type(self).model_fields[name].default and getattr(self, other) != value:
                raise InputError(f"{name} needs --{other} {value}".removesuffix(" True"))
        if len(set(self.measures)) < 2:
            raise InputError("measures takes two different ones")
        if self.shared_policy:
            self._check_shared_policy()
        for name in NETWORK_SHAPE:
            if self.inherit and name in self.genes:
                raise InputError(f"{name} cannot be a gene with --inherit: weights fit only one shape of network")
        self.training()
        self._extremes()

    def check_genes_are_read(self) -> None:
        """Raise InputError for a gene that no candidate's training would read. A run that has begun is not asked."""
        unread = [unread_options(training) for training in self._extremes()]
        for name in self.genes:
            if all(name in each for each in unread):
                raise InputError(f"{name} cannot be a gene here, for it would change nothing: {unread[0][name]}")

    def _check_shared_policy(self) -> None:
        for gene in self.gene_list:
            if not gene.is_body:
                raise InputError(f"{gene.name} cannot be a gene with --shared_policy: one training has one {gene.name}")
        for name in ("inherit", "network", "halving_rounds", "scale_range"):
            if getattr(self, name):
                raise InputError(f"{name} cannot be used with --shared_policy")
        if (self.warmup_share or 0) > (self.search_share or 0):
            raise InputError(f"warmup_share must not be above search_share, which is {self.search_share:g}")

    def plain(self) -> dict[str, Any]:
        """Return the settings to save, without the genes and the defaults that follow them: reading fixes those."""
        usual = self.training().plain()
        extremes = [config.plain() for config in self._extremes()]
        varying = {name for name in usual for other in extremes if other.get(name) != usual[name]}
        left_out = self.genes.keys() | varying - {"legs", *WHOLE_RUN, *self._fixed, *self._long_search.for_long}
        return {name: value for name, value in super().plain().items() if name not in left_out}
