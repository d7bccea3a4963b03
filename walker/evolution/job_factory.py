"""The terms of each job: its settings, its seeds and its test. All follow from the run's seed, never the clock."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from walker.config.evolution import EvolveConfig
from walker.config.training import TrainConfig
from walker.evolution.jobs import Job
from walker.evolution.space import Space
from walker.physics.body import STOCK_LEGS
from walker.runs.models import Model, pack_model
from walker.training.placement import gpu_in_turn
from walker.training.session import Trial

BREEDING, TERRAINS, TRAINING, FINAL_TERRAINS, FINAL_TRAINING = range(5)  # purposes, which keep seeds apart
CHECKS = 4
GENERATION_MULTIPLE, FINAL_MULTIPLE = 2, 8  # of tester_episodes
WITHOUT_LEGS = {"legs": "none", "both": "terrain"}


class JobFactory:
    """`loaded` is the model that seeds the search, if one does."""

    def __init__(self, config: EvolveConfig, loaded: Model | None) -> None:
        self.config, self.space = config, Space(config, loaded.settings if loaded else None)
        self._loaded = pack_model(loaded) if loaded else None
        stock = {"scale_legs": 1.0, "legs": STOCK_LEGS}
        self.baseline_body = {name: loaded.settings[name] for name in stock} if loaded else stock

    def seed(self, *purpose: int) -> int:
        return int(np.random.SeedSequence([self.config.seed, *purpose]).generate_state(1)[0])

    def steps_in(self, generation: int) -> int:
        return (generation == 0 and self.config.first_steps) or self.config.steps_per_candidate

    def _training(self, options: dict[str, Any], steps: int, seed: int, turn: int, grown: bool) -> TrainConfig:
        options = options | {"total_steps": steps, "seed": seed, "gpu_ids": gpu_in_turn(self.config.gpu_ids, turn)}
        curriculum = options.get("curriculum", self.config.curriculum)
        if grown and curriculum in WITHOUT_LEGS and self.config.scale_range is None:
            options["curriculum"] = WITHOUT_LEGS[curriculum]  # these weights have already grown their legs
        return self.config.training(**options)

    def _job(
        self,
        training: TrainConfig | None,
        model: bytes | None,
        body: dict[str, Any],
        trial: Trial,
        turn: int,
        size: int,
    ) -> Job:
        test = self.config.training(**body, gpu_ids=gpu_in_turn(self.config.gpu_ids, turn))
        return Job(training.plain() if training else None, model, trial, test.plain(), size * test.tester_episodes)

    def candidate(self, id: int, generation: int, genome: Sequence[float], parent: bytes | None, bar: float) -> Job:
        steps, options = self.steps_in(generation), self.space.options(genome)
        training = self._training(options, steps, self.seed(TRAINING, id), id, parent is not None)
        stride = training.num_envs * training.num_steps
        between = self.config.step_test or max(steps // (CHECKS * stride), 1)
        training = training.model_copy(update={"step_test": between})
        halfway = max(steps // (2 * between * stride), 1) * between * stride  # at a check
        trial = Trial(self.seed(TERRAINS, generation), bar, halfway)
        return self._job(training, parent or self._loaded, self.space.body(genome), trial, id, GENERATION_MULTIPLE)

    def retest(self, id: int, generation: int, genome: Sequence[float], model: bytes) -> Job:
        trial = Trial(self.seed(TERRAINS, generation))
        return self._job(None, model, self.space.body(genome), trial, id, GENERATION_MULTIPLE)

    def final_test(self, turn: int, genome: Sequence[float], model: bytes) -> Job:
        return self._job(None, model, self.space.body(genome), self._final_trial(), turn, FINAL_MULTIPLE)

    def final_training(self, genome: Sequence[float], model: bytes, steps: int) -> Job:
        training = self._training(self.space.options(genome), steps, self.seed(FINAL_TRAINING), 0, True)
        return self._job(training, model, self.space.body(genome), self._final_trial(), 0, FINAL_MULTIPLE)

    def baseline(self, steps: int) -> Job:
        training = self._training(self.baseline_body, steps, self.config.seed, 1, False)
        return self._job(training, self._loaded, self.baseline_body, self._final_trial(), 1, FINAL_MULTIPLE)

    def _final_trial(self) -> Trial:
        return Trial(self.seed(FINAL_TERRAINS, 0))
