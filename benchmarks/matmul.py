"""The learner's own matrix product against BLAS, on one core:  python -m benchmarks.matmul

Both pass the same samples through a critic. BLAS is reached through torch, with the whole batch in each call.
"""

import timeit
from collections.abc import Callable
from functools import partial

import torch

from walker.config.shape import Shape
from walker.learning.kernels.advantages import estimate_values
from walker.learning.kernels.binding import BoundKernel
from walker.learning.kernels.views import stacks_of
from walker.learning.network import ActorCritic

CASES = ((64, 32), (64, 512), (128, 128), (128, 1024))  # hidden units and samples: acting, then learning


def microseconds(call: Callable[[], None]) -> float:
    return min(timeit.repeat(call, number=200, repeat=7)) / 200 * 1e6


def through_blas(layers: list[tuple[torch.Tensor, torch.Tensor, torch.Tensor]], inputs: torch.Tensor) -> None:
    for weight, bias, outputs in layers:
        inputs = torch.addmm(bias, inputs, weight, out=outputs).relu_()


def main() -> None:
    torch.set_num_threads(1)
    print("| hidden units | samples | own µs | BLAS µs | BLAS ÷ own |\n|---|---|---|---|---|")
    for hidden_size, samples in CASES:
        shape = Shape("MLP", 1, hidden_size, 0)
        network = ActorCritic(shape)
        network.flatten()
        frames = torch.randn(samples, shape.inputs)
        own = BoundKernel(estimate_values, critic=stacks_of(network)[1], frames=frames, values=torch.zeros(samples))
        sizes = ((shape.inputs, hidden_size), (hidden_size, hidden_size), (hidden_size, 1))
        layers = [(torch.randn(size), torch.randn(size[1]), torch.zeros(samples, size[1])) for size in sizes]
        ours = microseconds(own)
        theirs = microseconds(partial(through_blas, layers, frames))
        print(f"| {hidden_size} | {samples} | {ours:.0f} | {theirs:.0f} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    main()
