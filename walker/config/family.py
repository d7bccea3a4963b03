"""Settings that stand for a family of trainings: an evolution's or a sweep's.

A family keeps what was given for its trainings, and its own copy of the preset. Each training decides its settings
from those two, so it gets the same ones before and after a resume, also under a later release's presets.
"""

from collections.abc import Collection, Mapping
from typing import Any

from walker.config.defaults import choose_preset, decide_training, tuned_values
from walker.config.execution import ExecutorSettings
from walker.config.origins import CHOSEN, COMPUTED, DEFAULT, GIVEN, LOADED, Decision
from walker.config.presets import Preset
from walker.config.tasks import decide_course, decide_episodes
from walker.config.training import TrainConfig
from walker.support.machine import usable_cores

FOR_THE_FAMILY = ("preset", "env", "cap_effort")  # computed once, for all of its trainings


class FamilyConfig(ExecutorSettings, TrainConfig):
    """The options of a training, together with those of the evolution or sweep that runs many such trainings.

    The training options hold the values of the starting training, which is one that no gene or scale has changed.
    """

    @classmethod
    def own_options(cls) -> Collection[str]:
        """Return the training options that here apply to the whole run, and so are not passed on to its trainings."""
        return "workers", "name"

    @classmethod
    def decide_member(
        cls, values: Mapping[str, Any], origins: Mapping[str, str], preset: Preset, options: Mapping[str, Any],
        full_length: bool = True,
    ) -> Decision:  # fmt: skip
        """Decide the settings of one training.

        Its own `options` come first, then what the user chose for the whole family, and then the preset.
        """
        decided = TrainConfig.undecided()
        decided.offer(GIVEN, TrainConfig.read_values(options))
        decided.offer(COMPUTED, {"workers": 1})
        shared = values.keys() - cls.own_options()
        for name in shared:
            if origins.get(name) in (*CHOSEN, LOADED) or name in FOR_THE_FAMILY:
                decided.offer(origins.get(name, DEFAULT), {name: values[name]})
        decide_course(decided)
        decide_training(decided, tuned_values(decided, preset, full_length))
        decided.offer(DEFAULT, {name: values[name] for name in shared if origins.get(name, DEFAULT) == DEFAULT})
        return decided

    @classmethod
    def decide_start(cls, decided: Decision, **options: Any) -> Decision:
        """Decide the starting training with these `options`, copy its settings into `decided`, and return it."""
        start = cls.decide_member(decided, decided.origins, decided.preset, options)
        for name in start.keys() - {*cls.own_options(), *options, "step_test"}:
            decided.offer(start.origins[name], {name: start[name]})
        return start

    @classmethod
    def decide_preset(cls, decided: Decision) -> None:
        """Decide the workers, the course and the preset."""
        decided.offer(COMPUTED, {"workers": usable_cores()})
        decide_course(decided)
        decide_episodes(decided, test_episodes=decided["test_episodes"])
        decided.preset = choose_preset(decided)

    @classmethod
    def restore_unsaved(cls, decided: Decision) -> None:
        cls.decide_start(decided)
        super().restore_unsaved(decided)

    def training(self, **options: Any) -> TrainConfig:
        """Return the settings of the training that has these `options`. By default it has one worker.

        With `full_length=False`, it leaves out the preset's section of that name.
        """
        full_length = options.pop("full_length", True)
        return TrainConfig.of(self.decide_member(vars(self), self._origins, self._preset, options, full_length))

    def following(self, trainings: Collection[TrainConfig]) -> set[str]:
        """Return the names of the defaults whose value in any of these trainings differs from the family's own."""
        names = TrainConfig.model_fields.keys() - self.own_options()
        differing = {name for each in trainings for name in names if getattr(each, name) != getattr(self, name)}
        return {name for name in differing if self.origin(name) not in (*CHOSEN, LOADED)}
