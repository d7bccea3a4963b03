"""The one compiled function, which unpacks its arguments by the annotations of the kernel that is asked for."""

import inspect
from collections.abc import Callable
from itertools import count
from typing import Any

from numba import types
from numba.extending import intrinsic

from walker.compiled import interface
from walker.compiled.acting import collect, play
from walker.compiled.advantages import advantages, shape_rewards, update_normaliser, values
from walker.compiled.gradient import divergence, gradient
from walker.compiled.optimiser import optimise
from walker.physics.compiler import compile_entry


def _type_of(annotation: Any) -> Any:
    if annotation is int:
        return types.int64
    if hasattr(annotation, "__metadata__"):
        element, dimensions = annotation.__metadata__
        return types.Array(getattr(types, element), dimensions, "C") if dimensions else getattr(types, element)
    return types.BaseTuple.from_types([*map(_type_of, inspect.get_annotations(annotation).values())], annotation)


def _unpacker(function: Callable[..., None]) -> Any:
    whole = types.Tuple([_type_of(each.annotation) for each in inspect.signature(function).parameters.values()])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        position = count()

        def word(kind: Any) -> Any:
            words = builder.bitcast(values[0], context.get_value_type(kind).as_pointer())
            return builder.load(builder.gep(words, [context.get_constant(types.intp, next(position))]))

        def read(kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [read(member) for member in kind])
            if kind == types.float32:
                return context.cast(builder, word(types.float64), types.float64, kind)
            if kind == types.int64:
                return word(kind)
            array, data = context.make_array(kind)(context, builder), word(types.CPointer(kind.dtype))
            shape = [word(types.int64) for _ in range(kind.ndim)]
            strides = [context.get_constant(types.intp, kind.dtype.bitwidth // 8)]
            for size in shape[:0:-1]:
                strides.insert(0, builder.mul(strides[0], size))
            context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
            return array._getvalue()

        return read(whole)

    return intrinsic(lambda typing, words: (whole(words), emit))


for_collect, for_play, for_rewards = _unpacker(collect), _unpacker(play), _unpacker(shape_rewards)
for_normaliser, for_values, for_advantages = _unpacker(update_normaliser), _unpacker(values), _unpacker(advantages)
for_gradient, for_divergence, for_optimise = _unpacker(gradient), _unpacker(divergence), _unpacker(optimise)


def dispatch(operation: int, words: Any) -> None:
    if operation == interface.COLLECT:
        collect(*for_collect(words))
    elif operation == interface.PLAY:
        play(*for_play(words))
    elif operation == interface.SHAPE_REWARDS:
        shape_rewards(*for_rewards(words))
    elif operation == interface.UPDATE_NORMALISER:
        update_normaliser(*for_normaliser(words))
    elif operation == interface.VALUES:
        values(*for_values(words))
    elif operation == interface.ADVANTAGES:
        advantages(*for_advantages(words))
    elif operation == interface.GRADIENT:
        gradient(*for_gradient(words))
    elif operation == interface.DIVERGENCE:
        divergence(*for_divergence(words))
    elif operation == interface.OPTIMISE:
        optimise(*for_optimise(words))


def compile_learner() -> bytes:
    return compile_entry(dispatch, (types.intp, types.voidptr))
