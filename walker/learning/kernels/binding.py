"""Calls a compiled kernel by its name. Arguments are checked once, when they are bound.

    step = BoundKernel(optimiser_step, gradient=gradient, ...)  # raises if a type or shape is wrong
    step(lr=0.001)  # arrays stay bound, and numbers may change at each call

Arguments reach the machine code as 8-byte words: a number, or an array's address and then its shape.
"""

import ctypes
import inspect
import numbers
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import numpy as np

from walker.physics.cpu import MachineCode, machine_code_path
from walker.physics.lanes import Function, kernel
from walker.support.compile_cache import Compiled

# The types of kernels' arguments: an element type, and a number of dimensions.
Number: TypeAlias = Annotated[Any, "float32", 0]
Integer: TypeAlias = Annotated[Any, "int64", 0]
Vector: TypeAlias = Annotated[Any, "float32", 1]
Matrix: TypeAlias = Annotated[Any, "float32", 2]
Cube: TypeAlias = Annotated[Any, "float32", 3]
Doubles: TypeAlias = Annotated[Any, "float64", 1]
Indices: TypeAlias = Annotated[Any, "int64", 1]
Table: TypeAlias = Annotated[Any, "int64", 2]

# A size is a number, or a name that must stand for one number in all of a kernel's arguments, or a sum such as
# "name + 1". A name that is added must have been met in an earlier argument.
Shapes: TypeAlias = Mapping[str, tuple[int | str, ...]]
ENTRY_POINTS: dict[Callable[..., None], Shapes] = {}


def entry_point(shapes: Shapes) -> Callable[[Function], Function]:
    """Mark a kernel that Python may bind. `shapes` gives its arrays' shapes; `policy.places` names a member."""

    def mark(function: Function) -> Function:
        ENTRY_POINTS[function] = shapes
        return kernel(function)

    return mark


def name_code(function: Callable[..., None]) -> int:
    """Return a kernel's name as the number by which the machine code knows it."""
    return zlib.crc32(function.__name__.encode())


def is_named_tuple(annotation: Any) -> bool:
    return hasattr(annotation, "_fields")


@cache
def learner_code() -> Compiled:
    """Return the cached file of machine code that holds all entry points."""
    package = Path(__file__).parents[2]
    sources = [*package.glob("learning/kernels/*.py"), package / "learning/constants.py", *package.glob("physics/*.py")]
    return Compiled(machine_code_path("learner", sources), "walker.learning.kernels.compiler:compile_learner")


@cache
def _machine_code() -> MachineCode:
    return MachineCode(learner_code().read(), (ctypes.c_ssize_t, ctypes.c_void_p))


@cache
def _annotations_of(owner: Any) -> dict[str, Any]:
    return inspect.get_annotations(owner)


def _leaves(owner: Any, values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Yield the name, annotation and value of each number and array, in order, looking inside named tuples."""
    annotations = {name: each for name, each in _annotations_of(owner).items() if name != "return"}
    if annotations.keys() != values.keys():
        raise TypeError(f"{owner.__name__} takes {', '.join(annotations)}, not {', '.join(values)}")
    for name, annotation in annotations.items():
        value = values[name]
        if not is_named_tuple(annotation):
            yield prefix + name, annotation, value
        elif isinstance(value, annotation):
            yield from _leaves(annotation, value._asdict(), f"{prefix}{name}.")
        else:
            raise TypeError(f"{owner.__name__}: {name} must be a {annotation.__name__}")


def _check_shape(label: str, shape: tuple[int, ...], wanted: tuple[int | str, ...], sizes: dict[str, int]) -> None:
    """Raise ValueError unless `shape` is as wanted. A named size that is met for the first time joins `sizes`."""
    for found, size in zip(shape, wanted, strict=True):
        if isinstance(size, str):
            name, _, addend = size.partition(" + ")
            extra = sizes[addend] if addend in sizes else int(addend or 0)
            size = sizes.setdefault(name, found - extra) + extra
        if found != size:
            raise ValueError(f"{label} has shape {shape}, not {wanted} with {sizes}")


class BoundKernel:
    """An entry point with its arguments in place. Arrays and CPU tensors are shared with it, not copied."""

    def __init__(self, function: Callable[..., None], /, **arguments: Any) -> None:
        self._code = _machine_code()
        self._name_code = name_code(function)
        self._arrays: list[np.ndarray] = []  # so that their memory outlives the addresses in `_words`
        self._places: dict[str, int] = {}  # of the floats
        shapes = ENTRY_POINTS[function]
        sizes: dict[str, int] = {}
        words: list[int] = []
        floats = {}
        for name, annotation, value in _leaves(function, arguments):
            label = f"{function.__name__}: {name}"
            element, dimensions = annotation.__metadata__
            if dimensions:
                array = self._checked_array(label, value, element, dimensions)
                _check_shape(label, array.shape, shapes.get(name, array.shape), sizes)
                words += [array.ctypes.data, *array.shape]
            elif element == "int64" and isinstance(value, numbers.Integral):
                words.append(int(value))
            elif element == "float32" and isinstance(value, numbers.Real):
                self._places[name] = len(words)
                floats[len(words)] = float(value)
                words.append(0)
            else:
                raise TypeError(f"{label} must be one {element}, not {type(value).__name__}")
        self._words = np.array(words, np.int64)
        self._address = self._words.ctypes.data
        self._floats = self._words.view(np.float64)
        self._floats[list(floats)] = list(floats.values())

    def _checked_array(self, label: str, value: Any, element: str, dimensions: int) -> np.ndarray:
        array = value.detach().numpy() if hasattr(value, "detach") else value
        is_right = isinstance(array, np.ndarray) and array.dtype == element and array.ndim == dimensions
        if not is_right or not array.flags.c_contiguous:
            raise TypeError(f"{label} must be a contiguous {element} array of {dimensions} dimensions")
        self._arrays.append(array)
        return self._arrays[-1]

    def __call__(self, **floats: float) -> None:
        """Run the kernel, with new values for these of its `Number` arguments."""
        for name, value in floats.items():
            self._floats[self._places[name]] = value
        self._code(self._name_code, self._address)
