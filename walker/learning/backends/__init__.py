"""Picks the back end: `Learner`'s stages as compiled kernels on a CPU, or as one CUDA graph on a GPU."""

import torch

from walker.config.training import TrainConfig
from walker.learning.backends.compiled import CompiledLearner
from walker.learning.backends.cuda import CudaLearner
from walker.learning.learner import Learner
from walker.learning.network import ActorCritic
from walker.learning.optimisers import OptimiserState
from walker.learning.simulators import Simulator


def make_learner(
    config: TrainConfig, network: ActorCritic, simulator: Simulator, shared: OptimiserState, generator: torch.Generator
) -> Learner:
    """Return a learner that walks `simulator` with `network`, and steps the `shared` weights."""
    back_end = CudaLearner if config.on_gpu else CompiledLearner
    return back_end(config, network, simulator, shared, generator)
