"""The settings of `sweep`, `batch` and `compare`, which each make a group of ordinary runs."""

from collections.abc import Collection
from typing import Any, NamedTuple

from walker.config.course import BODY, MAX_SEED, SCALE
from walker.config.execution import ExecutorSettings
from walker.config.family import FamilyConfig
from walker.config.fields import Name, Number, Role, Several, Switch, option, whole
from walker.config.origins import CHOSEN, COMPUTED, DEFAULT, Decision
from walker.config.settings import FILES, Roots
from walker.config.training import BUDGET, PLACE, RUN, TrainConfig
from walker.errors import InputError
from walker.tasks.space import read_ranges

MOST_MEMBERS = 10_000
MOST_SCALES = 100


class Member(NamedTuple):
    """One run of a group. `kind` is "train" or "evolve", and `options` are the options that were given for it.

    In a comparison, `label` names the side that it trains for. `model_digest` is a hash of the model it loads.
    A sweep or a comparison has decided its member's `settings` already.
    """

    name: str
    kind: str
    options: dict[str, Any]
    label: str | None = None
    model_digest: str | None = None
    settings: TrainConfig | None = None


class BatchConfig(Roots, ExecutorSettings):
    """What holds for a whole group: its name, its folders, and where its jobs run."""

    gpu_ids: tuple[int, ...] = option(
        (-1,), TrainConfig.kind_of("gpu_ids"), RUN,
        "the GPUs to train on, by number, which the trainings take in turn; -1 for the CPU",
        PLACE,
    )  # fmt: skip
    name: str | None = option(None, Name(), FILES, "the batch's name (default: the name of the plan's file)")

    def check(self) -> None:
        if -1 in self.gpu_ids and len(self.gpu_ids) > 1:
            raise InputError("gpu_ids takes either -1, for the CPU, or GPUs")


PLACEMENT = BatchConfig.names_of(Role.PLACE)  # none of these changes a member's result


class SeededTrainings(FamilyConfig):
    """One-worker trainings, each repeated over the same seeds."""

    seeds: int = option(
        3, whole(1, 100), RUN, "how many trainings each leg scale gets. Their seeds count up from --seed", BUDGET
    )

    @classmethod
    def renewable(cls) -> set[str]:
        """Return the options that a resume may change.

        A resume may add trainings or move them to other workers. It may not change what any one training does.
        """
        return PLACEMENT | cls.names_of(BUDGET) - TrainConfig.names_of(BUDGET)

    @property
    def seed_range(self) -> range:
        return range(self.seed, self.seed + self.seeds)

    @property
    def as_batch(self) -> BatchConfig:
        return BatchConfig.build({name: getattr(self, name) for name in BatchConfig.model_fields})

    def check(self) -> None:
        if self.seed_range[-1] > MAX_SEED:
            raise InputError(f"seed plus seeds must not pass {MAX_SEED + 1:,}")


class SweepConfig(SeededTrainings):
    """A training's options, with several leg scales in place of one."""

    scale_legs: tuple[float, ...] = option(  # type: ignore[assignment]
        (0.8, 1.0, 1.2), Several(SCALE, 1, MOST_SCALES), BODY,
        "the leg sizes to compare, as multiples of the stock size",
        BUDGET,
    )  # fmt: skip
    max_seconds: float | None = option(
        None, Number(0.001, 1e9), RUN, "stop each training after this many seconds", BUDGET
    )
    name: str | None = option(None, Name(), FILES, "the sweep's name (default: made from its settings)")

    @classmethod
    def own_options(cls) -> Collection[str]:
        return *super().own_options(), "scale_legs"

    @classmethod
    def decide(cls, decided: Decision) -> None:
        """Decide the settings for stock legs, with the largest budget that any of the scales has by default."""
        if "scale_legs" in read_ranges(decided["vary"]):
            raise InputError("a sweep trains each scale_legs by itself, so it cannot also vary scale_legs")
        cls.decide_preset(decided)
        trainings = [
            cls.decide_member(decided, decided.origins, decided.preset, {"scale_legs": scale})
            for scale in decided["scale_legs"]
        ]
        decided.offer(COMPUTED, {"total_steps": max(training["total_steps"] for training in trainings)})
        cls.restore_unsaved(decided)

    @classmethod
    def restore_unsaved(cls, decided: Decision) -> None:
        start = cls.decide_start(decided, total_steps=decided["total_steps"])
        decided.offer(COMPUTED, {"step_test": start["step_test"]})

    def unsaved(self) -> set[str]:
        """Return the settings that config.toml leaves out, which include any default that differs between scales."""
        return super().unsaved() | self.following([self._training_at(scale, self.seed) for scale in self.scale_legs])

    def unread(self) -> dict[str, str]:
        return self._training_at(max(self.scale_legs), self.seed).unread()

    def _training_at(self, scale: float, seed: int) -> TrainConfig:
        return self.training(scale_legs=scale, seed=seed, total_steps=self.total_steps)

    def member(self, scale: float, seed: int) -> Member:
        """Return the training at this scale and seed."""
        training = self._training_at(scale, seed)
        options = {name: value for name, value in training.plain().items() if training.origin(name) in CHOSEN}
        options = {name: value for name, value in options.items() if name not in PLACEMENT}
        return Member(f"legs{scale:.10g}-seed{seed}", "train", options, settings=training)

    @property
    def members(self) -> list[Member]:
        """Every training, seed by seed, so that a sweep which is cut short has something for every scale."""
        return [self.member(scale, seed) for seed in self.seed_range for scale in self.scale_legs]

    def check(self) -> None:
        super().check()
        if len({f"{scale:.10g}" for scale in self.scale_legs}) < len(self.scale_legs):
            raise InputError("scale_legs lists a scale twice")
        for scale in self.scale_legs:
            self._training_at(scale, self.seed).renewed({"workers": self.local_workers}).check()


class CompareConfig(SeededTrainings):
    """The options of `compare`. Only the training options that are given count: each replaces that of every side."""

    seeds: int = option(
        5, whole(1, 100), RUN, "how many times each config or run is trained. The seeds count up from --seed", BUDGET
    )
    cross: bool = option(
        False, Switch(), RUN,
        "compare the bodies of one batch: train each of them, and the stock body, in the world of each of the "
        "batch's runs. A world is the ground, physics and disturbances in which a run is tested",
    )  # fmt: skip
    name: str | None = option(None, Name(), FILES, "the comparison's name (default: made from what it compares)")

    @classmethod
    def restore_unsaved(cls, decided: Decision) -> None:
        """Do nothing: the training options stay undecided here, because each side has its own."""

    def unsaved(self) -> set[str]:
        """Return the settings that config.toml leaves out.

        These include every training option that was not given, because each side has its own value.
        """
        names = TrainConfig.model_fields.keys() - {*PLACEMENT, "seed"}
        return super().unsaved() | {name for name in names if self.origin(name) == DEFAULT}
