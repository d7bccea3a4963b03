"""Teaches a network to act like any policy, by DAgger (Ross and others, 2011).

In each round the student walks on the fast simulator, and the teacher says what it would have done at every step.
The student then learns from all rounds so far. So it also learns to recover from the mistakes that only it makes.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from walker.config.course import CourseSettings
from walker.config.training import NETWORK_SHAPE, TrainConfig
from walker.evaluation.episode import Agent
from walker.learning.constants import SATURATION_COEF
from walker.learning.gaussian import mean_action, saturation_penalty
from walker.learning.network import ActorCritic
from walker.learning.optimisers import CpuOptimiser, OptimiserState
from walker.learning.rollout import Collector
from walker.learning.simulators import Simulator, make_simulator
from walker.physics.body import Body
from walker.physics.rules import RESTARTED, RUNNING
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE, REPORT_WIDTH, STATUS
from walker.physics.terrain import Terrain
from walker.support.interrupts import stop_if_interrupted
from walker.support.observer import Observer, Progress
from walker.support.seeds import Purpose, draw_seeds
from walker.support.torch_state import standard_torch_state
from walker.training.preflight import compile_kernels

STEPS_ON_GRASS = 40_000  # the steps that the teacher labels with its own action
STEPS_ON_OBSTACLES = 160_000
MOST_STEPS = 10_000_000
ROUNDS = 10  # each longer than the last, because the student gets further
WALKERS = 16
ACTION_NOISE = 0.1  # about that of a fine-tuning
WATCHED_STEPS = 3000  # of the teacher's own walking, which set the normaliser
NORMALISER_COUNT = 2e6  # as after a training, so that a fine-tuning's first rollouts do not shift the network's inputs
LSTM_STEPS = 16  # through which an LSTM's gradient flows back
MINIBATCH_SIZE = 256
LABELS_PER_UPDATE = 20
LEARNING_RATE = 8e-3  # at the start; it falls to 0


class Examples(NamedTuple):
    """What the student saw, and the teacher's `actions`, each as [step, stretch of walking, …].

    `carried` is 0 at an episode's last step, after which an LSTM forgets.
    """

    frames: Tensor
    memories: Tensor
    carried: Tensor
    actions: Tensor


def student_settings(options: Mapping[str, Any]) -> TrainConfig:
    """Return the settings of an imitation: the network, body and course in `options`, on the fast simulator."""
    kept = {"preset", *NETWORK_SHAPE, *CourseSettings.model_fields} & options.keys()
    return TrainConfig.build({name: options[name] for name in kept} | {"workers": 1})


def usual_steps(course: CourseSettings) -> int:
    """Return how many steps an imitation takes on this course, unless it is told."""
    is_grass = isinstance(course.terrain, Terrain) and not course.terrain.has_obstacles
    return STEPS_ON_GRASS if is_grass else STEPS_ON_OBSTACLES


@torch.no_grad()
def _ask(teacher: Agent, report: np.ndarray) -> np.ndarray:
    """Return the teacher's action, clipped as the motors clip it.

    The teacher may keep state, so call this with one walker's reports in order.
    """
    stop_if_interrupted()
    if report[STATUS] == RESTARTED:
        teacher.reset()
    return teacher.act(report[:OBSERVATION_SIZE].copy()).clip(-1, 1)


class Student:
    """A new `network` of the shape in `config`, which learns on its course with each of `bodies`."""

    def __init__(self, teacher: Agent, config: TrainConfig, bodies: Sequence[Body], seed: int) -> None:
        self._teacher = teacher
        self._config = config
        self._bodies = bodies
        self._seed = seed
        self._generator = torch.Generator().manual_seed(seed)
        self.network = ActorCritic(config.shape, seed)
        weights = self.network.trainable_weights()
        state = OptimiserState(weights.clone(), torch.zeros(2, len(weights)), np.zeros(1))
        self._optimiser = CpuOptimiser("Muon", state, self.network, config.max_grad_norm)
        self._stretch = LSTM_STEPS if config.lstm_size else 1
        self._rounds: list[Examples] = []

    def _new_walkers(self, count: int) -> Simulator:
        config = self._config
        seeds = draw_seeds(count, self._seed, Purpose.TRAINING_EPISODES, count, len(self._rounds))
        bodies = np.array([self._bodies[walker % len(self._bodies)] for walker in range(count)])
        return make_simulator(config, seeds, bodies, config.training_terrain, config.max_episode_length)

    def watch(self, steps: int) -> None:
        """Let the teacher walk with the first body, and set the observation normaliser from what it observes."""
        simulator = self._new_walkers(1)
        reports = np.zeros((steps, 1, REPORT_WIDTH), np.float32)
        actions = ACTION_NOISE * torch.randn(steps + 1, 1, ACTION_SIZE, generator=self._generator).numpy()
        for step, report in enumerate(reports):
            simulator.step(actions[step], report)
            actions[step + 1] += _ask(self._teacher, report[0])
        self.network.observations.update(torch.from_numpy(reports[:, 0, :OBSERVATION_SIZE]))
        self.network.observations.count.fill_(NORMALISER_COUNT)

    def walk(self, labels: int) -> None:
        """Let the student walk about `labels` steps, and store each with the action that the teacher would take.

        Each call starts new episodes, and shows the teacher one walker after another. So the teacher may keep state,
        and need not accept a batch.
        """
        steps = self._stretch * math.ceil(labels / WALKERS / self._stretch)
        collector = Collector(self.network, self._new_walkers(WALKERS), steps, self._generator)
        collector.draw_noise()
        collector.collect_rollout(ACTION_NOISE)
        frames, memories, _, _, reports, _ = collector.rollout
        actions = np.empty((steps, WALKERS, ACTION_SIZE), np.float32)
        for walker, own_reports in enumerate(reports.numpy().swapaxes(0, 1)):
            actions[:, walker] = [_ask(self._teacher, report) for report in own_reports]
        carried = (reports[..., STATUS] <= RUNNING).float()
        whole = frames[1:], memories[1:], carried, torch.from_numpy(actions)  # each report makes the next frame
        self._rounds.append(Examples._make(torch.cat(torch.split(part, self._stretch), dim=1) for part in whole))

    def learn(self, learning_rates: Sequence[float]) -> None:
        """Take a gradient step at each of these rates, on examples from all rounds so far."""
        examples = Examples._make(torch.cat(parts, dim=1) for parts in zip(*self._rounds, strict=True))
        parameters = list(self.network.parameters())
        trained = [parameter for parameter in parameters if parameter.requires_grad]
        stretches = examples.carried.shape[1]
        for rate in learning_rates:
            stop_if_interrupted()
            chosen = torch.randint(stretches, (MINIBATCH_SIZE // self._stretch,), generator=self._generator)
            batch = Examples._make(part.index_select(1, chosen) for part in examples)
            head = self.network.unroll(batch.frames, batch.memories[0], batch.carried)
            # The target lies past the dead zone, inside which a command has no gradient.
            targets = batch.actions.lerp(batch.actions.sign(), self._config.dead_zone)
            error = (mean_action(head) - targets).square().sum(-1)
            loss = (error + SATURATION_COEF * saturation_penalty(head)).mean()
            grads = iter(torch.autograd.grad(loss, trained, allow_unused=True, materialize_grads=True))
            parts = [next(grads) if each.requires_grad else torch.zeros_like(each) for each in parameters]
            torch.cat([part.flatten() for part in parts], out=self._optimiser.gradient)
            self._optimiser.step(rate)


def imitated_weights(
    teacher: Agent, config: TrainConfig, bodies: Sequence[Body], steps: int, seed: int, observer: Observer
) -> dict[str, Tensor]:
    """Return the weights of a network that acts like `teacher`. Its critic and its action noise are a new network's.

    Args:
        teacher: is asked about one observation at a time, and reset at each episode's start.
        config: from `student_settings`.
        bodies: those to walk with.
        steps: about how many the teacher is asked about.
        seed: of all randomness.
        observer: is told of the progress.
    """
    compile_kernels(config, observer)
    lengths = np.arange(1, ROUNDS + 1)
    learning_rates = np.linspace(LEARNING_RATE, 0, math.ceil(steps / LABELS_PER_UPDATE), endpoint=False)
    with standard_torch_state():
        student = Student(teacher, config, bodies, seed)
        student.watch(min(WATCHED_STEPS, steps))
        for length, rates in zip(lengths, np.array_split(learning_rates, ROUNDS), strict=True):
            student.walk(math.ceil(steps * length / lengths.sum()))
            student.learn(rates.tolist())
            observer.progress(Progress("imitating", float(length / ROUNDS), None, ""))
    return student.network.state_dict()
