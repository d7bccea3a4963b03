"""Plays one episode for each walker of a simulator, with no action noise."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from walker.agent.batched import BatchedPolicy
from walker.agent.network import ActorCritic
from walker.agent.rollout import STEPS_PER_CALL, Simulator, as_buffer, compiled_simulation
from walker.agent.stacks import stacks_of
from walker.compiled.interface import PLAY, Simulation, pack, run
from walker.execution.cuda_graph import CudaGraph
from walker.physics.rules import RUNNING
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE, REPORT_WIDTH, STATUS
from walker.support.interrupts import stop_if_interrupted

STEPS_BETWEEN_LOOKS = 25  # at whether every episode has ended


def _compiled_player(
    network: ActorCritic, simulation: Simulation, contexts: Tensor, last: np.ndarray
) -> Callable[[], None]:
    count, widths = len(last), (network.shape.inputs, ACTION_SIZE, REPORT_WIDTH)
    buffers, policy = [np.zeros((count, width), np.float32) for width in widths], stacks_of(network)[0]
    seen, steps = network.observations.statistics(), max(STEPS_PER_CALL // count, 1)
    return lambda: run(PLAY, pack(policy, seen, contexts, *buffers, last, simulation, steps))


def _torch_player(
    network: ActorCritic, simulator: Simulator, contexts: Tensor, last: np.ndarray, as_graph: bool
) -> Callable[[], None]:
    count = len(last)
    actions, reports = (
        contexts.new_zeros(count, ACTION_SIZE),
        contexts.new_zeros(STEPS_BETWEEN_LOOKS, count, REPORT_WIDTH),
    )
    action_buffer, report_buffers = as_buffer(actions), [as_buffer(row) for row in reports]
    observations = reports[..., :OBSERVATION_SIZE].unbind()
    policy = BatchedPolicy(network, count, contexts if network.shape.context_size else None)
    graph = CudaGraph[Tensor](contexts.device) if as_graph else None

    def walk() -> Tensor:
        with policy.in_place():
            for buffer, seen in zip(report_buffers, observations, strict=True):
                simulator.step(action_buffer, buffer)
                actions.copy_(policy.act(seen))
                stop_if_interrupted()
        return reports

    def advance() -> None:
        steps = (graph(walk) if graph else walk()).cpu().numpy()
        for step, walker in np.argwhere(steps[..., STATUS] > RUNNING):
            if last[walker, STATUS] == RUNNING:
                last[walker] = steps[step, walker]

    return advance


def play_episodes(
    network: ActorCritic, simulator: Simulator, contexts: ArrayLike | None = None, as_graph: bool = False
) -> np.ndarray:
    """The last report of each walker's first episode. `as_graph` is for a GPU."""
    last = np.zeros((simulator.count, REPORT_WIDTH), np.float32)
    rows = np.zeros((simulator.count, network.shape.context_size), np.float32)
    if contexts is not None:
        rows[:] = contexts
    told = torch.from_numpy(rows).to(network.observations.mean.device)
    if simulation := compiled_simulation(network, simulator):
        advance = _compiled_player(network, simulation, told, last)
    else:
        advance = _torch_player(network, simulator, told, last, as_graph)
    while (last[:, STATUS] == RUNNING).any():
        stop_if_interrupted()
        advance()
    return last
