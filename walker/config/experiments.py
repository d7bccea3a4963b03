"""The settings of `sweep`, `batch` and `compare`, which each make a group of ordinary runs."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Self

from pydantic import PrivateAttr

from walker.config.course import BODY, MAX_SEED, SCALE
from walker.config.execution import PLACEMENT, ExecutorSettings
from walker.config.fields import FILES, Name, Number, Roots, Several, Switch, option, whole
from walker.config.training import RUN, TrainConfig
from walker.errors import InputError

MOST_MEMBERS = 10_000
MOST_SCALES = 100


class Member(NamedTuple):
    """One run of a group. `kind` is train or evolve, and `options` are those that were given for it.

    In a comparison, `label` names the side that it trains for. `model_digest` is a hash of the model it loads.
    """

    name: str
    kind: str
    options: dict[str, Any]
    label: str | None = None
    model_digest: str | None = None


class BatchConfig(Roots, ExecutorSettings):
    """What holds for a whole group: its name, its folders, and where its jobs run."""

    gpu_ids: tuple[int, ...] = option(
        (-1,), TrainConfig.kind_of("gpu_ids"), RUN, "GPUs, which the trainings take in turn; -1 for the CPU"
    )
    name: str | None = option(None, Name(), FILES, "the batch's name (default: that of the plan's file)")

    def check(self) -> None:
        if -1 in self.gpu_ids and len(self.gpu_ids) > 1:
            raise InputError("gpu_ids takes either -1, for the CPU, or GPUs")


class SeededTrainings(ExecutorSettings, TrainConfig):
    """One-worker trainings, each repeated over the same seeds."""

    seeds: int = option(3, whole(1, 100), RUN, "trainings of each; their seeds count up from seed")

    @classmethod
    def tuned_defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        single = {name: value for name, value in given.items() if name != "scale_legs"} | {"workers": 1}
        return TrainConfig.tuned_defaults(single) | ExecutorSettings.tuned_defaults(given)

    @property
    def seed_range(self) -> range:
        return range(self.seed, self.seed + self.seeds)

    @property
    def as_batch(self) -> BatchConfig:
        return BatchConfig.build({name: getattr(self, name) for name in BatchConfig.model_fields})

    def check(self) -> None:
        if self.seed_range[-1] > MAX_SEED:
            raise InputError(f"seed plus seeds must not pass {MAX_SEED + 1:,}")


def _defaults_at(scale: float, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the tuned defaults of a one-worker training at this leg scale."""
    return TrainConfig.tuned_defaults({**given, "scale_legs": scale, "workers": 1})


class SweepConfig(SeededTrainings):
    """A training's options, with several leg scales in place of one."""

    scale_legs: tuple[float, ...] = option(  # type: ignore[assignment]
        (0.8, 1.0, 1.2), Several(SCALE, 1, MOST_SCALES), BODY, "the leg scales to compare"
    )
    max_seconds: float | None = option(None, Number(0.001, 1e9), RUN, "seconds of each training")
    name: str | None = option(None, Name(), FILES, "the sweep's name (default: one that follows from its settings)")

    _chosen: frozenset[str] = PrivateAttr(default=frozenset())

    @classmethod
    def tuned_defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the defaults for stock legs, with the largest budget that any of the scales has by default."""
        scales = given.get("scale_legs", cls.model_fields["scale_legs"].default)
        steps = {"total_steps": max(_defaults_at(scale, given)["total_steps"] for scale in scales)}
        return super().tuned_defaults(steps | dict(given)) | steps

    def chosen_by_user(self, names: Collection[str]) -> Self:
        """Record which options the user chose, and return this config. Those hold at every scale."""
        self._chosen = frozenset(names)
        return self

    def member(self, scale: float, seed: int) -> Member:
        """Return the training at this scale and seed.

        An option that the user did not choose is left out if this scale has its own tuned default for it.
        """
        shared = {name: value for name, value in self.plain().items() if name not in {*PLACEMENT, "name", "seeds"}}
        for_stock = _defaults_at(1.0, dict(self))
        for name, default in _defaults_at(scale, dict(self)).items():
            if default != for_stock.get(name) and name not in {*self._chosen, "total_steps"}:
                shared.pop(name, None)
        return Member(f"legs{scale:.10g}-seed{seed}", "train", shared | {"scale_legs": scale, "seed": seed})

    @property
    def members(self) -> list[Member]:
        """Every training, seed by seed, so that a sweep which is cut short has something for every scale."""
        return [self.member(scale, seed) for seed in self.seed_range for scale in self.scale_legs]

    def check(self) -> None:
        super().check()
        if len({f"{scale:.10g}" for scale in self.scale_legs}) < len(self.scale_legs):
            raise InputError("scale_legs lists a scale twice")
        for scale in self.scale_legs:
            TrainConfig.build(self.member(scale, self.seed).options | {"workers": self.local_workers})


class CompareConfig(SeededTrainings):
    """The options of `compare`. Only the training options that are given count: each replaces that of every side."""

    seeds: int = option(5, whole(1, 100), RUN, "trainings of each side; their seeds count up from seed")
    cross: bool = option(False, Switch(), RUN, "train each body of a batch, and the stock one, in each of its worlds")
    name: str | None = option(None, Name(), FILES, "the comparison's name (default: one that follows from its sides)")
