"""Plays one episode for each walker of a simulator, with no action noise.

These episodes are played on the CPU, even in a training on a GPU. A GPU needs half a millisecond or more for a
step, however few the walkers are, and in that time the CPU steps several hundred.
"""

from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from operator import call

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from walker.config.training import TrainConfig
from walker.envs.courses import COURSES
from walker.execution.gpu_groups import gpu_lock_released
from walker.learning.gaussian import mean_action, motor_commands
from walker.learning.kernels.acting import STEPS_PER_CALL, Simulation, play_without_noise
from walker.learning.kernels.binding import BoundKernel
from walker.learning.kernels.views import is_compilable, simulation_of, stacks_of, statistics_of
from walker.learning.layers import normalise
from walker.learning.network import ActorCritic, push_frame
from walker.learning.simulators import Simulator, make_simulator
from walker.physics.batch import terrain_rows
from walker.physics.body import Body
from walker.physics.lanes import LANES
from walker.physics.rules import RUNNING
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE, REPORT_WIDTH, STATUS, TERRAIN_WIDTH
from walker.support.interrupts import stop_if_interrupted
from walker.support.machine import usable_cores
from walker.tasks.course import Course, body_of, ground_of
from walker.tasks.sets import courses_in_turn


class BatchedPolicy:
    """Acts for `count` walkers whose episodes start together. A shared policy needs each one's row of `contexts`."""

    def __init__(self, network: ActorCritic, count: int, contexts: Tensor | None = None) -> None:
        self._network = network
        self._contexts = contexts
        self._scale, self._offset = network.observations.affine()
        self._frames = self._scale.new_zeros(count, OBSERVATION_SIZE * network.shape.stack_frames)
        self._memory = self._scale.new_zeros(count, 2 * network.shape.lstm_size)

    @torch.no_grad()
    def act(self, observations: Tensor) -> Tensor:
        """Return the motors' commands, with no noise, for each row of raw `observations`."""
        inputs = self._frames = push_frame(self._frames, normalise(observations, self._scale, self._offset))
        if self._contexts is not None:
            inputs = torch.cat((inputs, self._contexts), dim=1)
        head, self._memory = self._network(inputs, self._memory)
        return motor_commands(mean_action(head), self._network.shape.dead_zone)


def _compiled_player(
    network: ActorCritic, simulation: Simulation, contexts: Tensor, endings: np.ndarray
) -> Callable[[], None]:
    """Return a function that plays on for a while in machine code, and notes the episodes that end in `endings`."""
    count = len(endings)
    return BoundKernel(
        play_without_noise, policy=stacks_of(network)[0], observations=statistics_of(network.observations),
        contexts=contexts, frames=torch.zeros(count, network.shape.inputs), commands=torch.zeros(count, ACTION_SIZE),
        reports=np.zeros_like(endings), endings=endings, simulation=simulation, steps=max(STEPS_PER_CALL // count, 1),
        dead_zone=network.shape.dead_zone,
    )  # fmt: skip


def _torch_player(
    network: ActorCritic, simulator: Simulator, contexts: Tensor, endings: np.ndarray
) -> Callable[[], None]:
    """Return a function that plays one more step in torch, and notes the episodes that end in `endings`."""
    count = len(endings)
    actions = np.zeros((count, ACTION_SIZE), np.float32)
    reports = np.zeros_like(endings)
    observations = torch.from_numpy(reports)[:, :OBSERVATION_SIZE]
    policy = BatchedPolicy(network, count, contexts if network.shape.context_size else None)

    def play_on() -> None:
        simulator.step(actions, reports)
        actions[:] = policy.act(observations).numpy()
        has_just_ended = (reports[:, STATUS] > RUNNING) & (endings[:, STATUS] == RUNNING)
        endings[has_just_ended] = reports[has_just_ended]

    return play_on


def _context_rows(network: ActorCritic, count: int, contexts: ArrayLike | None) -> np.ndarray:
    """Return a row for each of `count` walkers, from one row or one each. With no `contexts`, they are zeros."""
    rows = np.zeros((count, network.shape.context_size), np.float32)
    if contexts is not None:
        rows[:] = contexts
    return rows


def _player(network: ActorCritic, simulator: Simulator, contexts: ArrayLike | None) -> Callable[[], np.ndarray]:
    """Return a function that does `play_to_the_end`, with all that it needs set up. The network must be on the CPU."""
    endings = np.zeros((simulator.count, REPORT_WIDTH), np.float32)
    told = torch.from_numpy(_context_rows(network, simulator.count, contexts))
    if simulation := simulation_of(network, simulator):
        play_on = _compiled_player(network, simulation, told, endings)
    else:
        play_on = _torch_player(network, simulator, told, endings)

    def play() -> np.ndarray:
        # `simulator` is named here to keep it alive, because the compiled player holds only its address.
        while np.count_nonzero(endings[:, STATUS] > RUNNING) < simulator.count:
            stop_if_interrupted()
            play_on()
        return endings

    return play


def play_to_the_end(network: ActorCritic, simulator: Simulator, contexts: ArrayLike | None = None) -> np.ndarray:
    """Return the last report of each walker's first episode. `contexts` tell a shared policy the bodies."""
    return _player(network.on_cpu(), simulator, contexts)()


def _play_in_threads(players: Sequence[Callable[[], np.ndarray]]) -> list[np.ndarray]:
    """Call the players on all cores, and return what each returns."""
    results = []
    # A ThreadPoolExecutor would refuse the work in a training that outlives the main thread.
    with gpu_lock_released(), ThreadPool(min(usable_cores(), len(players))) as threads:
        for endings in threads.imap(call, players):
            stop_if_interrupted()  # the other threads do not hear of an interrupt
            results.append(endings)
    return results


def _turns(seeds: Sequence[int], task_count: int) -> np.ndarray:
    """Return the index of each seed's task. Equal seeds get the same one, and different ones spread evenly over all."""
    distinct, ranks = np.unique(np.array(seeds, np.uint64), return_inverse=True)
    return (ranks + int(distinct[0]) % task_count) % task_count


def _in_tasks(bodies: ArrayLike, config: TrainConfig, courses: Sequence[Course], turns: np.ndarray) -> np.ndarray:
    """Return a body's row for each turn: that of `bodies`, but for the numbers that the turn's task changes."""
    task_bodies = np.array([body_of(course) for course in courses])[turns]
    return np.where(task_bodies == np.asarray(config.walker_body), bodies, task_bodies)


def bodies_played(config: TrainConfig, seeds: Sequence[int], body: Body) -> list[Body]:
    """Return the body that `play_on_course` gives each seed in place of `body`, since a task may change it."""
    courses = courses_in_turn(vars(config), config.test_tasks)
    rows = _in_tasks(np.asarray(body), config, courses, _turns(seeds, len(courses)))
    return [Body.from_row(row) for row in rows.tolist()]


def play_on_course(
    network: ActorCritic,
    config: TrainConfig,
    seeds: Sequence[int],
    bodies: ArrayLike | None = None,
    contexts: ArrayLike | None = None,
    terrain: ArrayLike | None = None,
) -> np.ndarray:
    """Return the last report of an episode for each seed, on the course and the simulator of `config`.

    `bodies` has one row, or one for each seed; by default it is the body of `config`. `terrain` replaces its ground.
    Otherwise, if `config` has a test set, the seeds take its tasks in turn.
    """
    courses = courses_in_turn(vars(config), config.test_tasks if terrain is None else [])
    turns = _turns(seeds, len(courses))
    bodies = _in_tasks(config.walker_body if bodies is None else bodies, config, courses, turns)
    if terrain is None:
        terrain = np.array([terrain_rows(ground_of(course)) for course in courses])[turns]
    limits = np.array([COURSES[course["env"]].max_steps for course in courses])[turns]
    grounds = np.broadcast_to(terrain_rows(terrain), (len(seeds), TERRAIN_WIDTH))
    told = _context_rows(network, len(seeds), contexts)
    network = network.on_cpu()

    # The tasks' envs may differ in their time limit, and a simulator has only one.
    batches = [np.flatnonzero(limits == limit) for limit in np.unique(limits)]
    # A training on a GPU leaves the cores idle, so each can take a block of walkers.
    uses_all_cores = config.on_gpu and is_compilable(network)
    if uses_all_cores:
        batches = [batch[first : first + LANES] for batch in batches for first in range(0, len(batch), LANES)]

    players = []
    for batch in batches:
        own_seeds = [seeds[index] for index in batch.tolist()]
        simulator = make_simulator(config, own_seeds, bodies[batch], grounds[batch], int(limits[batch[0]]))
        players.append(_player(network, simulator, told[batch]))
    played = _play_in_threads(players) if uses_all_cores else [play() for play in players]
    endings = np.zeros((len(seeds), REPORT_WIDTH), np.float32)
    endings[np.concatenate(batches)] = np.concatenate(played)
    return endings
