"""Teaches Numba vectors over some of a block's lanes, so that the stages become vector instructions.

LLVM splits each vector into the widest registers that the processor has. Spelling the vectors out
also covers the loops that its auto-vectoriser gives up on: collision, lidar and position passes.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

from walker.physics import lanes

INT = ir.IntType(32)


def _lanes_in_a_vector() -> int:
    """Return two registers' worth of lanes. One would wait on its own last result; more would crowd the registers."""
    features = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    return 32 if "+avx512f" in features else 16 if "+avx" in features else 8


WIDTH = _lanes_in_a_vector()


class Vector(types.Type):  # type: ignore[misc]
    """One element for each lane. A scalar converts to it by repetition."""

    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(name=f"{element}x{WIDTH}")

    def can_convert_from(self, context: Any, other: Any) -> Any:
        scalars = types.Boolean if self.element == types.boolean else types.Number
        return context.can_convert(other, other) if isinstance(other, scalars) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if self.can_convert_from(context, other) else None


class Span(types.Type):  # type: ignore[misc]
    """The index that selects WIDTH lanes of a block. Its value is the first of them."""


REAL, MASK, SPAN = Vector(types.float32), Vector(types.boolean), Span("span")


@register_model(Span)
class SpanModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Span) -> None:
        super().__init__(manager, kind, cgutils.intp_t)


@intrinsic
def lanes_from(typing: Any, first: Any) -> Any:
    return SPAN(types.intp), lambda context, builder, call, values: values[0]


@register_model(Vector)
class VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, WIDTH))


def _repeat(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, WIDTH), ir.Undefined)
    first = builder.insert_element(empty, scalar, INT(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(INT, WIDTH), None))


@lower_cast(types.Number, Vector)
@lower_cast(types.Boolean, Vector)
def _broadcast(context: Any, builder: Any, source: Any, target: Vector, value: Any) -> Any:
    return _repeat(builder, context.cast(builder, value, source, target.element))


def declare(function: Any, choose: Callable[..., Any]) -> None:
    """Type calls of `function` by `choose`, which gives a signature or None."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return choose(*arguments)

    infer_global(function, types.Function(Template))


def _define(function: Any, result: Any, parameters: tuple[Any, ...], emit: Any) -> None:
    """Give `function` a vector form, used when any of its arguments is a vector."""
    wide = signature(result, *parameters)
    declare(function, lambda *given: wide if any(isinstance(t, Vector) for t in given) else None)
    lower_builtin(function, *parameters)(lambda context, builder, _, values: emit(builder, *values))


def _arithmetic(name: str) -> Any:
    return lambda builder, *values: getattr(builder, name)(*values, flags=("contract",))


def _comparison(symbol: str) -> Any:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


def _pick(symbol: str) -> Any:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _intrinsic(name: str) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(value.type, [value.type])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
        return builder.call(function, [value])

    return emit


def _any(builder: Any, mask: Any) -> Any:
    bits = ir.IntType(WIDTH)
    return builder.icmp_unsigned("!=", builder.bitcast(mask, bits), bits(0))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _form in (_name, f"i{_name}"):
        _define(getattr(operator, _form), REAL, (REAL, REAL), _arithmetic(_instruction))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), MASK, (REAL, REAL), _comparison(_symbol))
for _function in (operator.and_, operator.iand):
    _define(_function, MASK, (MASK, MASK), ir.IRBuilder.and_)
for _function in (operator.or_, operator.ior):
    _define(_function, MASK, (MASK, MASK), ir.IRBuilder.or_)
_define(operator.xor, MASK, (MASK, MASK), ir.IRBuilder.xor)
_define(operator.neg, REAL, (REAL,), _arithmetic("fneg"))
_define(abs, REAL, (REAL,), _intrinsic("fabs"))
_define(lanes.sqrt, REAL, (REAL,), _intrinsic("sqrt"))
_define(lanes.floor, REAL, (REAL,), _intrinsic("floor"))
_define(lanes.minimum, REAL, (REAL, REAL), _pick("<"))
_define(lanes.maximum, REAL, (REAL, REAL), _pick(">"))
_define(lanes.where, REAL, (MASK, REAL, REAL), ir.IRBuilder.select)
_define(lanes.unless, MASK, (MASK,), ir.IRBuilder.not_)
_define(lanes.any_lane, types.boolean, (MASK,), _any)


def _for_span(function: Any, result: Any, *rest: Any) -> Any:
    """Register a lowering of `function(field, span, *rest)`."""
    declare(
        function,
        lambda field, lane, *_: signature(result, field, lane, *rest) if lane == SPAN else None,
    )
    return lower_builtin(function, types.Array, SPAN, *rest)


def _data(context: Any, builder: Any, call: Any, values: Any, row: int = 1) -> Any:
    """Return the address of the span's first lane."""
    data = context.make_array(call.args[0])(context, builder, values[0]).data
    return builder.gep(data, [builder.mul(values[1], values[1].type(row))], inbounds=True)


@_for_span(operator.getitem, REAL)
def _load(context: Any, builder: Any, call: Any, values: Any) -> Any:
    kind = context.get_value_type(REAL)
    address = builder.bitcast(_data(context, builder, call, values), kind.as_pointer())
    return builder.load(address, align=4)


@_for_span(operator.setitem, types.none, REAL)
def _store(context: Any, builder: Any, call: Any, values: Any) -> Any:
    address = _data(context, builder, call, values)
    builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=4)
    return context.get_dummy_value()


@_for_span(lanes.lookup, REAL, REAL)
def _gather(context: Any, builder: Any, call: Any, values: Any) -> Any:
    row, result = call.args[0].shape[1], values[2]
    table = _data(context, builder, call, values, row)
    index = _pick(">")(builder, result, _repeat(builder, ir.FloatType()(0)))
    index = _pick("<")(builder, index, _repeat(builder, ir.FloatType()(row - 1)))
    index = builder.fptosi(index, ir.VectorType(INT, WIDTH))
    for lane in range(WIDTH):
        column = builder.extract_element(index, INT(lane))
        entry = builder.load(builder.gep(table, [builder.add(column, INT(lane * row))]))
        result = builder.insert_element(result, entry, INT(lane))
    return result


def _each_in_turn(context: Any, builder: Any, call: Any, values: Any) -> Any:
    counted, first = signature(call.return_type, types.intp, types.intp), values[0]
    return context.get_function(range, counted)(builder, [first, builder.add(first, first.type(WIDTH))])


declare(lanes.each_lane, lambda lane: signature(types.range_state64_type, lane) if lane == SPAN else None)
lower_builtin(lanes.each_lane, SPAN)(_each_in_turn)

BUILT_IN = {
    lanes.sqrt, lanes.floor, lanes.minimum, lanes.maximum, lanes.where, lanes.unless,
    lanes.any_lane, lanes.lookup, lanes.each_lane,
}  # fmt: skip


def has_vector_form(function: Any, arguments: tuple[Any, ...]) -> bool:
    return function in BUILT_IN and any(isinstance(kind, Vector) or kind == SPAN for kind in arguments)
