"""Compiles all entry points into one function, which takes a kernel's name and the words of its arguments.

Only the process that fills the cache imports this, and with it Numba.
"""

import inspect
from collections.abc import Callable
from itertools import count
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from walker.learning.kernels import acting, advantages, gradient, matmul, optimiser  # noqa: F401  (they register)
from walker.learning.kernels.binding import ENTRY_POINTS, is_named_tuple, name_code
from walker.physics.compiler import compile_entry
from walker.physics.lanes import kernel


def _numba_type(annotation: Any) -> Any:
    if is_named_tuple(annotation):
        members = [_numba_type(member) for member in inspect.get_annotations(annotation).values()]
        return types.BaseTuple.from_types(members, annotation)
    element, dimensions = annotation.__metadata__
    return types.Array(getattr(types, element), dimensions, "C") if dimensions else getattr(types, element)


def _unpacker(function: Callable[..., None]) -> Any:
    """Return a compiled function from the words that `BoundKernel` wrote to the tuple of `function`'s arguments."""
    parameters = inspect.signature(function).parameters.values()
    arguments = types.Tuple([_numba_type(parameter.annotation) for parameter in parameters])

    def unpack(words: Any) -> Any: ...

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        position = count()

        def next_word(kind: Any) -> Any:
            words = builder.bitcast(values[0], context.get_value_type(kind).as_pointer())
            return builder.load(builder.gep(words, [context.get_constant(types.intp, next(position))]))

        def read(kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [read(member) for member in kind])
            if kind == types.float32:
                return context.cast(builder, next_word(types.float64), types.float64, kind)
            if kind == types.int64:
                return next_word(kind)
            data = next_word(types.CPointer(kind.dtype))
            shape = [next_word(types.int64) for _ in range(kind.ndim)]
            strides = [context.get_constant(types.intp, kind.dtype.bitwidth // 8)]
            for size in shape[:0:-1]:
                strides.insert(0, builder.mul(strides[0], size))
            array = context.make_array(kind)(context, builder)
            context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
            return array._getvalue()

        return read(arguments)

    matmul.compile_as(unpack, emit, arguments)
    return unpack


def _emit_simulator_step(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Call the simulator by its address, for it is compiled apart."""
    step, blocks, block_count = cgutils.unpack_tuple(builder, values[0])
    actions, reports = (context.make_array(signature.args[n])(context, builder, values[n]) for n in (1, 2))
    result = cgutils.alloca_once(builder, step.type, size=2)  # and an exception, by Numba's convention
    pointers = [builder.ptrtoint(pointer, step.type) for pointer in (result, result, actions.data, reports.data)]
    walkers = builder.extract_value(actions.shape, 0)
    arguments = [*pointers[:2], blocks, *pointers[2:], walkers, step.type(0), block_count]
    kind = ir.FunctionType(ir.IntType(32), [step.type] * len(arguments))
    builder.call(builder.inttoptr(step, kind.as_pointer()), arguments)
    return context.get_dummy_value()


matmul.compile_as(acting.step_simulator, _emit_simulator_step)


def _no_kernel(name: int, words: Any) -> None:
    """Ends the chain of dispatchers."""


def _dispatcher(function: Callable[..., None], otherwise: Callable[..., None]) -> Callable[..., None]:
    """Return a function that runs `function` if that is the one named, and else passes the call on."""
    own_name = name_code(function)
    unpack = _unpacker(function)

    def dispatch(name: int, words: Any) -> None:
        if name == own_name:
            function(*unpack(words))
        else:
            otherwise(name, words)

    return dispatch


def compile_learner() -> bytes:
    """Return the machine code of all entry points."""
    dispatch: Callable[..., None] = _no_kernel
    for function in ENTRY_POINTS:
        dispatch = _dispatcher(function, kernel(dispatch))
    return compile_entry(dispatch, (types.intp, types.voidptr))
