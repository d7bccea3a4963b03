"""Each job's settings, seeds and test. All follow from the run's seed, never the clock."""

from collections.abc import Mapping
from typing import Any

from walker.config.evolution import EvolveConfig
from walker.config.training import TrainConfig
from walker.evolution.jobs import Job, Trial
from walker.evolution.space import BODY_OPTIONS, Genome, Space
from walker.runs.models import Model, pack_model
from walker.support.seeds import derived_seed
from walker.training.placement import gpu_in_turn

# Purposes, which keep seeds apart.
BREEDING, TERRAINS, TRAINING, FINAL_TERRAINS, FINAL_TRAINING, CONFIRMATION, POOL, ISLANDS = range(8)
CHECKS = 4
GENERATION_MULTIPLE, FINAL_MULTIPLE = 2, 8  # of tester_episodes
# Good walkers differ mostly in rare falls, and beside a long training the episodes that show those cost little.
LONG_TRAINING, LONG_TRAINING_MULTIPLE = 4_000_000, 4
WITHOUT_LEGS = {"legs": "none", "both": "terrain"}
Options = Mapping[str, Any]


class JobFactory:
    """`loaded` is the model that seeds the search, if one does. A job's `turn` picks its GPU."""

    def __init__(self, config: EvolveConfig, loaded: Model | None) -> None:
        self.config, self.space = config, Space(config, loaded.settings if loaded else None)
        self.loaded = pack_model(loaded) if loaded else None

    def _seed(self, *purpose: int) -> int:
        return derived_seed(self.config.seed, *purpose)

    def steps_in(self, generation: int) -> int:
        return (generation == 0 and self.config.first_steps) or self.config.steps_per_candidate

    def _training(self, options: Options, steps: int, seed: int, turn: int, grown: bool) -> TrainConfig:
        options = {"gpu_ids": gpu_in_turn(self.config.gpu_ids, turn), **options, "total_steps": steps, "seed": seed}
        curriculum = options.get("curriculum", self.config.curriculum)
        if grown and curriculum in WITHOUT_LEGS and self.config.scale_range is None:
            options["curriculum"] = WITHOUT_LEGS[curriculum]  # these weights have already grown their legs
        return self.config.training(**options)

    def _job(
        self, training: TrainConfig | None, model: bytes | None, options: Options, trial: Trial, turn: int, size: int
    ) -> Job:
        body = {name: options[name] for name in BODY_OPTIONS}
        test = self.config.training(**body, gpu_ids=gpu_in_turn(self.config.gpu_ids, turn))
        if self.config.steps_per_candidate >= LONG_TRAINING:
            size *= LONG_TRAINING_MULTIPLE
        return Job(training.plain() if training else None, model, trial, test.plain(), size * test.tester_episodes)

    def candidate(self, id: int, generation: int, genome: Genome, parent: bytes | None, prune_threshold: float) -> Job:
        steps, options = self.steps_in(generation), self.space.options(genome)
        training = self._training(options, steps, self._seed(TRAINING, id), id, parent is not None)
        stride = training.num_envs * training.num_steps
        between = self.config.step_test or max(steps // (CHECKS * stride), 1)
        training = training.model_copy(update={"step_test": between})
        halfway = max(steps // (2 * between * stride), 1) * between * stride  # at a check
        trial = Trial(self._seed(TERRAINS, generation), prune_threshold, halfway)
        return self._job(training, parent or self.loaded, options, trial, id, GENERATION_MULTIPLE)

    def retest(self, turn: int, generation: int, options: Options, model: bytes) -> Job:
        return self._job(None, model, options, Trial(self._seed(TERRAINS, generation)), turn, GENERATION_MULTIPLE)

    def final_test(self, turn: int, options: Options, model: bytes) -> Job:
        return self._job(None, model, options, self._final_trial(), turn, FINAL_MULTIPLE)

    def final_training(self, turn: int, options: Options, model: bytes, steps: int, round: int = 0) -> Job:
        training = self._training(options, steps, self._seed(FINAL_TRAINING, round), turn, True)
        return self._job(training, model, options, self._final_trial(), turn, FINAL_MULTIPLE)

    def fresh_training(self, turn: int, options: Options, steps: int, repeat: int = 0) -> Job:
        """The baseline's, or one of the confirmation's. Those of one `repeat` have one seed."""
        seed = self._seed(CONFIRMATION, repeat) if repeat else self.config.seed
        training = self._training(options, steps, seed, turn, False)
        return self._job(training, self.loaded, options, self._final_trial(), turn, GENERATION_MULTIPLE)

    def _final_trial(self) -> Trial:
        return Trial(self._seed(FINAL_TERRAINS, 0))
