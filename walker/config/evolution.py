"""The options of `evolve`. Any training option that is not a gene is passed on to each training."""

import math
from collections.abc import Collection
from typing import Any

from walker.config.defaults import MOST_DEFAULT_WORKERS, tuned_values
from walker.config.family import FamilyConfig
from walker.config.fields import TUNED, Choice, Name, Needs, Number, Several, Spec, Switch, option, whole
from walker.config.genes import Gene, GeneTable, Table, body_options
from walker.config.origins import COMPUTED, GIVEN, Decision
from walker.config.search_defaults import FEWEST_SHARED_GENERATIONS, MOST_STEPS, decide_search, genes_for
from walker.config.settings import FILES
from walker.config.training import BUDGET, NETWORK_SHAPE, RUN, TEST, TESTING, TrainConfig
from walker.envs.parameters import Part, names_of
from walker.errors import InputError
from walker.support.user_code import UserCode

SEARCH, SHARED, PROOF = "search", "shared policy", "confirmation"
STRATEGIES = ("ga", "cma", "nsga2", "map_elites", "random")  # made in evolution/strategies/__init__.py
MEASURE = Choice("leg_length", "leg_area", "speed", "energy")

NSGA2 = Needs(lambda config: config.strategy == "nsga2", "--strategy nsga2", is_refused=True)
MAP_ELITES = Needs(lambda config: config.strategy == "map_elites", "--strategy map_elites", is_refused=True)
SHARING = Needs(lambda config: config.shared_policy, "--shared_policy", is_refused=True)
INHERITING = Needs(lambda config: config.inherit, "--inherit", is_refused=True)
SEGMENTS = Needs(lambda config: config.body == "segments", "--body segments", is_refused=True)
CENTRE = Needs(lambda config: config.shared_policy and config.strategy == "cma", "--shared_policy and --strategy cma")
FRESH_TRAININGS = Needs(lambda config: config.fresh_trainings, "--confirm_seeds or --effect_seeds")
FINAL_STEPS = Needs(lambda config: config.final_steps, "final_steps above 0")
OWN_STEPS = Needs(lambda config: config.counts_candidate_steps, "a training for each candidate, not a shared policy")
PRUNING = Needs(
    lambda config: not config.shared_policy and config.strategy not in ("nsga2", "map_elites"),
    "a training for each candidate, and a strategy other than nsga2 and map_elites",
)
SPREAD = Needs(
    lambda config: config.breeds_bodies_by("body_spread"),
    "a gene of the body, and a strategy that draws bodies with this spread",
)
MUTATION = Needs(
    lambda config: config.breeds_bodies_by("body_mutation"), "a gene of the body, and a strategy that mutates bodies"
)


class EvolveConfig(FamilyConfig):
    """The options of `evolve`. `training` makes the settings of one of its trainings."""

    population: int = option(8, whole(2, 10_000), SEARCH, "candidates in each generation")
    generations: int = option(3, whole(1, 10**6), SEARCH, "the most generations to run", BUDGET)
    steps_per_candidate: int = option(
        TUNED, whole(1, MOST_STEPS), SEARCH, "environment steps that each candidate trains for", needs=OWN_STEPS
    )
    first_steps: int | None = option(
        None, whole(1, MOST_STEPS), SEARCH,
        "with --inherit: environment steps that each candidate of the first generation trains for, since it has no "
        "parent's weights to start from (default: --steps_per_candidate)",
        needs=INHERITING,
    )  # fmt: skip
    final_steps: int = option(
        TUNED, whole(0, MOST_STEPS), SEARCH,
        "further environment steps that the winner trains for after the search",
        BUDGET, OWN_STEPS,
    )  # fmt: skip
    halving_rounds: int = option(
        0, whole(0, 6), SEARCH,
        "rounds of successive halving among the finalists. With N rounds, the best 2^N candidates train further, and "
        "the worse half drops out after each round",
        needs=FINAL_STEPS,
    )  # fmt: skip
    strategy: Any = option("ga", Spec(*STRATEGIES), SEARCH, "the search algorithm")
    objective: str = option(
        "leg_area", Choice("leg_area", "energy"), SEARCH,
        "with --strategy nsga2: the second objective, which is minimised while fitness is maximised",
        needs=NSGA2,
    )  # fmt: skip
    measures: tuple[str, ...] = option(
        ("leg_length", "leg_area"), Several(MEASURE, 2, 2), SEARCH,
        "with --strategy map_elites: the two measures of a walker that form the axes of the archive's grid",
        needs=MAP_ELITES,
    )  # fmt: skip
    bins: int = option(
        8, whole(1, 50), SEARCH,
        "with --strategy map_elites: the number of cells along each axis of the archive's grid",
        needs=MAP_ELITES,
    )  # fmt: skip
    elites: int = option(
        TUNED, whole(0, 9_999), SEARCH,
        "how many of the best candidates stay in the next generation, where they are tested again on new terrains. "
        "They count towards --population",
    )  # fmt: skip
    inherit: bool = option(
        False, Switch(), SEARCH,
        "start each child's training from the weights of a parent, instead of from scratch",
    )  # fmt: skip
    body: str = option(
        "scale", Choice("scale", "segments"), SEARCH,
        "search one scale for all the legs, or each segment's width and length",
    )  # fmt: skip
    symmetric: bool = option(
        False, Switch(), SEARCH,
        "with --body segments: keep both legs alike, so that there are 4 leg genes instead of 8",
        needs=SEGMENTS,
    )  # fmt: skip
    body_spread: float = option(
        TUNED, Number(0, 3), SEARCH,
        "how much the first generation's bodies differ from the starting body, as the standard deviation of each leg "
        "scale",
        needs=SPREAD,
    )  # fmt: skip
    body_mutation: float = option(
        TUNED, Number(0, 3), SEARCH,
        "how much a mutation changes a body, as the standard deviation of the change in a leg scale. With "
        "--shared_policy and --strategy cma, it is the smallest standard deviation that the search can shrink to",
        needs=MUTATION,
    )  # fmt: skip
    stop_margin: float = option(
        100.0, Number(0, 1e6), SEARCH,
        "stop a candidate halfway through its training if it trails the better half of the previous generation by "
        "more than this many points of return",
        needs=PRUNING,
    )  # fmt: skip
    genes: Table = option(TUNED, GeneTable(), SEARCH, "the options to search, with the bounds or the choices of each")

    shared_policy: bool = option(
        False, Switch(), SHARED, "train one policy for all bodies, instead of one for each candidate"
    )
    warmup_share: float | None = option(
        None, Number(0, 1), SHARED,
        "with --shared_policy: the share of --total_steps in which the policy learns to walk before the search "
        "starts",
        needs=SHARING,
    )  # fmt: skip
    search_share: float | None = option(
        None, Number(0, 1), SHARED,
        "with --shared_policy: the share of --total_steps at which the search ends. The remaining steps train the "
        "policy on the winning body",
        needs=SHARING,
    )  # fmt: skip
    candidate_episodes: int | None = option(
        None, whole(1, 64), SHARED,
        "with --shared_policy: the episodes that are played to measure each candidate's fitness",
        needs=SHARING,
    )  # fmt: skip
    centre_rate: float | None = option(
        None, Number(0.01, 1), SHARED,
        "with --shared_policy and --strategy cma: the learning rate for the centre (the mean) of the search "
        "distribution. 1 takes CMA-ES's whole step in each generation",
        needs=CENTRE,
    )  # fmt: skip
    islands: int | None = option(
        None, whole(1, 1000), SHARED,
        "with --shared_policy: run this many independent searches, on one worker each, and keep the best winner "
        "(default: 1, or on a Dask cluster one for each thread)",
        needs=SHARING,
    )  # fmt: skip

    confirm_seeds: int = option(
        0, whole(0, 1000), PROOF,
        "test the gain by training the winner and the baseline from scratch, on this many seeds each",
        TEST,
    )  # fmt: skip
    confirm_steps: int | None = option(
        None, whole(1, MOST_STEPS), PROOF,
        "environment steps of each training that --confirm_seeds or --effect_seeds asks for (default: as many as the "
        "winner had)",
        TEST, FRESH_TRAININGS,
    )  # fmt: skip
    confirm_episodes: int = option(
        50, whole(1, 10**6), PROOF,
        "episodes on Box2D that score each training that --confirm_seeds or --effect_seeds asks for",
        TEST, FRESH_TRAININGS,
    )  # fmt: skip
    effect_seeds: int = option(
        0, whole(0, 1000), PROOF,
        "measure what each gene is worth: train the winner this many times with that one gene put back to its stock "
        "value, and report the score that is lost",
        TEST,
    )  # fmt: skip

    total_steps: int | None = option(  # type: ignore[assignment]
        None, whole(1, MOST_STEPS), RUN,
        "start no new generation once the candidates have trained for this many environment steps in all. With "
        "--shared_policy, the steps that the one policy trains for",
        BUDGET,
    )  # fmt: skip
    max_seconds: float | None = option(
        None, Number(0.001, 1e9), RUN, "seconds for the whole command; default step budgets shrink to fit", BUDGET
    )
    stop_when_solved: bool = option(
        False, Switch(), RUN, "start no new generation once a candidate's mean return is above 300", BUDGET
    )
    step_test: int | None = option(  # type: ignore[assignment]
        None, whole(1, 1e9), TESTING,
        "iterations between checks of a policy's fitness during its training. An iteration is one rollout and its "
        "updates (default: enough for four checks of each candidate)",
    )  # fmt: skip
    name: str | None = option(None, Name(), FILES, "the run's name (default: from the strategy, date and time)")

    @classmethod
    def own_options(cls) -> Collection[str]:
        return "total_steps", "max_seconds", "stop_when_solved", "workers", "test_episodes", "name", "load", "logger"

    @classmethod
    def decide(cls, decided: Decision) -> None:
        cls.decide_preset(decided)
        if "final_effort_weight" in decided.get("genes", {}):
            decided.offer(COMPUTED, {"cap_effort": False})
        start = cls.decide_start(decided)
        decide_search(decided, tuned_values(start, decided.preset))

    def as_saved(self, name: str, value: Any) -> Any:
        return genes_for(value, vars(self), self._origins) if name == "genes" else value

    def with_steps_cut_to(self, share: float) -> "EvolveConfig":
        """Return the settings with each default budget of steps multiplied by `share`. Given budgets stay."""
        if share >= 1:
            return self
        names = ["total_steps"] if self.shared_policy else ["steps_per_candidate", "final_steps"]
        cut = {name: math.ceil(share * getattr(self, name)) for name in names if self.origin(name) == COMPUTED}
        if self.shared_policy and self.origin("generations") == COMPUTED:
            cut["generations"] = max(round(share * self.generations), FEWEST_SHARED_GENERATIONS)
        return self.renewed(cut, f"{COMPUTED} from max_seconds")

    @property
    def counts_candidate_steps(self) -> bool:
        """Whether steps_per_candidate has any effect.

        With a shared policy, it has one only if it was given and total_steps was not. It then decides total_steps.
        """
        return not self.shared_policy or self.origin("steps_per_candidate") == GIVEN != self.origin("total_steps")

    def breeds_bodies_by(self, name: str) -> bool:
        """Return whether the search uses the option `name`, which is "body_spread" or "body_mutation"."""
        if self.strategy == "cma" and not self.shared_policy and self.inherit != (name == "body_mutation"):
            return False
        return self.strategy != "random" and any(gene.is_body for gene in self.gene_list)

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
    def fresh_trainings(self) -> int:
        """About how many trainings confirm_seeds and effect_seeds ask for."""
        return 2 * self.confirm_seeds + len(self.genes) * self.effect_seeds

    @property
    def placement(self) -> dict[str, Any]:
        """The `workers` option for a training that has this whole machine to itself."""
        if self.on_gpu:
            return {"workers": len(self.gpu_ids)}
        return {"workers": self.workers if self.origin("workers") == GIVEN else min(self.workers, MOST_DEFAULT_WORKERS)}

    def training(self, **options: Any) -> TrainConfig:
        """Return the settings of the training that has these `options`, with no final test."""
        return super().training(**{"test_episodes": 0} | options)

    def _extreme_trainings(self) -> list[TrainConfig]:
        """Return the most extreme trainings that the search could run, so that they can be checked in advance.

        There is one for each bound of each gene. One more has every number at its most demanding value, because two
        genes may clash, or need too much memory, only when both are large.
        """
        middle = {gene.name: gene.value_at(0.5) for gene in self.gene_list}
        changes = [{gene.name: value} for gene in self.gene_list for value in gene.extremes]
        numbers = [gene for gene in self.gene_list if all(isinstance(value, int | float) for value in gene.extremes)]
        changes.append({gene.name: (min if gene.name == "torque" else max)(gene.extremes) for gene in numbers})
        return [self.training(**body_options(middle | change), workers=self.local_workers) for change in changes]

    def unread(self) -> dict[str, str]:
        """Return the options that neither the search nor any of its trainings reads."""
        trainings = [training.unread() for training in self._extreme_trainings()]
        unread = {name: words for name, words in super().unread().items() if name not in TrainConfig.model_fields}
        return unread | {name: words for name, words in trainings[0].items() if all(name in each for each in trainings)}

    def unsaved(self) -> set[str]:
        """Return the settings that config.toml leaves out.

        These include the genes, and any default that depends on a gene and so differs between candidates.
        """
        following = set() if self.shared_policy else self.following(self._extreme_trainings())
        return super().unsaved() | self.genes.keys() | following - {"legs", "step_test"}

    def check(self) -> None:
        if not self.genes:
            raise InputError("there is nothing to search: every gene is fixed by an option")
        if self.elites >= self.population:
            raise InputError(f"elites must be fewer than the population of {self.population}")
        self.refuse_unread()
        if len(set(self.measures)) < 2:
            raise InputError("measures takes two different measures, one for each axis of the archive")
        tested = {name for task in self.test_tasks for name in task}
        for name in tested & self.genes.keys():
            raise InputError(f"{name} is a gene, but the test tasks also set it: leave it out of vary and test_on")
        if self.shared_policy:
            self._check_shared_policy({*tested, *self.varied})
        for name in NETWORK_SHAPE:
            if self.inherit and name in self.genes:
                raise InputError(f"{name} cannot be a gene with --inherit: weights fit only one shape of network")
        for training in (self.training(), *self._extreme_trainings()):
            training.check()

    def _check_shared_policy(self, set_by_tasks: set[str]) -> None:
        for gene in self.gene_list:
            if not gene.is_body:
                raise InputError(
                    f"{gene.name} cannot be a gene with --shared_policy: all candidates share one training, "
                    "so only the body can differ between them"
                )
        for name in ("inherit", "network", "halving_rounds"):
            if getattr(self, name):
                raise InputError(f"{name} cannot be used with --shared_policy")
        for name in set_by_tasks & {*names_of(Part.LEGS, Part.PHYSICS)}:
            raise InputError(f"{name} cannot be in vary or test_on with --shared_policy, which chooses the bodies")
        if (self.warmup_share or 0) > (self.search_share or 0):
            raise InputError(f"warmup_share must not be above search_share, which is {self.search_share:g}")
