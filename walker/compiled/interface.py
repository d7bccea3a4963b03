"""Calls the kernels from Python. Arguments travel as 8-byte words: a number, or an array's address and shape."""

import ctypes
import struct
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from walker.physics.cpu import MachineCode, machine_code_path
from walker.support.compile_cache import Compiled

Number: TypeAlias = Annotated[Any, "float32", 0]
Vector: TypeAlias = Annotated[Any, "float32", 1]
Matrix: TypeAlias = Annotated[Any, "float32", 2]
Cube: TypeAlias = Annotated[Any, "float32", 3]
Doubles: TypeAlias = Annotated[Any, "float64", 1]
Indices: TypeAlias = Annotated[Any, "int64", 1]
Table: TypeAlias = Annotated[Any, "int64", 2]

COLLECT, PLAY, SHAPE_REWARDS, UPDATE_NORMALISER, VALUES, ADVANTAGES, GRADIENT, DIVERGENCE, OPTIMISE = range(9)
TILE = 32  # samples that go through a network together
TILES = 8  # that share one pass over the weights' gradient
# The columns of `Stack.layers`. A layer reads [inputs, columns] at `source` and writes [outputs, columns] at `target`.
LAYER_FIELDS = ("weight", "bias", "inputs", "outputs", "columns", "source", "target")


class Stack(NamedTuple):
    """Dense layers, with ReLU after all but the last, and room for their activations.

    `weights` is the whole network's flat tensor. Each row of `activations` and `grads` holds one tile, as
    [feature, sample]. Input n goes to `places[n]`, and `ones` is the start of a row of ones.
    """

    weights: Vector
    layers: Table
    places: Indices
    activations: Matrix
    grads: Matrix
    ones: int


class Statistics(NamedTuple):
    """A normaliser's."""

    samples: Vector
    mean: Vector
    variance: Vector


class Simulation(NamedTuple):
    """The address of the simulator's compiled step, and the address and count of its blocks."""

    step: int
    blocks: int
    block_count: int


def pack(*arguments: Any) -> bytes:
    """Tensors and arrays must outlive the call, and match the kernel's annotations."""
    words = []
    for each in arguments:
        if isinstance(each, float):
            words.append(struct.pack("d", each))
        elif isinstance(each, int):
            words.append(struct.pack("q", each))
        elif isinstance(each, tuple):
            words.append(pack(*each))
        else:
            is_array = isinstance(each, np.ndarray)
            assert each.flags.c_contiguous if is_array else each.is_contiguous()
            address = each.ctypes.data if is_array else each.data_ptr()
            words.append(struct.pack(f"{1 + each.ndim}q", address, *each.shape))
    return b"".join(words)


@cache
def learner_code() -> Compiled:
    package = Path(__file__).parents[1]
    sources = [*package.glob("compiled/*.py"), *package.glob("physics/*.py")]
    return Compiled(machine_code_path("learner", sources), "walker.compiled.entry:compile_learner")


@cache
def _machine_code() -> MachineCode:
    return MachineCode(learner_code().read(), (ctypes.c_ssize_t, ctypes.c_void_p))


def run(operation: int, arguments: Any) -> None:
    _machine_code()(operation, arguments)
