"""The compiled forms of the matrix products in `layers.py`: vector instructions that keep their sums in registers.

Matrices are row-major, and `columns` is a multiple of 32. A block of rows that would run past a matrix's
end repeats the last row, which saves separate code for the remainder.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin

from walker.learning.kernels import layers
from walker.physics.simd import declare

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
WIDTH = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4  # floats in a register
INDEX, FLOAT = ir.IntType(64), ir.FloatType()
REGISTER = ir.VectorType(FLOAT, WIDTH)
ZEROS = ir.Constant(REGISTER, None)
# Twelve sums and four operands fill the 16 registers of the smallest processors.
PRODUCT_ROWS, PRODUCT_REGISTERS = 6, 2
OUTER_ROWS, OUTER_COLUMNS = 4, 3


class _Emitter:
    """Writes LLVM instructions on registers of WIDTH floats."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    @contextmanager
    def loop(self, stop: Any, step: int = 1) -> Iterator[Any]:
        with cgutils.for_range_slice(self.builder, INDEX(0), stop, INDEX(step)) as (index, _):
            yield index

    def at(self, pointer: Any, row: Any, stride: Any = None) -> Any:
        """Return the pointer to an element, or with a `stride` to the start of a row."""
        return self.builder.gep(pointer, [row if stride is None else self.builder.mul(row, stride)])

    def rows(self, first: Any, count: int, total: Any) -> list[Any]:
        """Return the indices of `count` rows from `first`, with the last row in place of any past the end."""
        builder = self.builder
        rows = [builder.add(first, INDEX(n)) for n in range(count)]
        last = builder.sub(total, INDEX(1))
        return [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]

    def load(self, pointer: Any) -> Any:
        return self.builder.load(self.builder.bitcast(pointer, REGISTER.as_pointer()), align=4)

    def store(self, register: Any, pointer: Any) -> None:
        self.builder.store(register, self.builder.bitcast(pointer, REGISTER.as_pointer()), align=4)

    def repeat(self, scalar: Any) -> Any:
        """Return a register that is full of one number."""
        first = self.builder.insert_element(ZEROS, scalar, INDEX(0))
        return self.builder.shuffle_vector(first, ZEROS, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None))

    def sums(self, rows: int, columns: int) -> list[list[Any]]:
        return [[cgutils.alloca_once_value(self.builder, ZEROS) for _ in range(columns)] for _ in range(rows)]

    def add_products(self, sums: Sequence[Any], left: Any, rights: Sequence[Any]) -> None:
        builder = self.builder
        for total, right in zip(sums, rights, strict=True):
            product = builder.fmul(left, right, flags=("contract",))
            builder.store(builder.fadd(builder.load(total), product, flags=("contract",)), total)

    def total(self, register: Any) -> Any:
        """Return the sum of a register's numbers."""
        kind = ir.FunctionType(FLOAT, [FLOAT, REGISTER])
        name = f"llvm.vector.reduce.fadd.v{WIDTH}f32"
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, [FLOAT(-0.0), register], fastmath=("reassoc",))

    def product(self, out: Any, left: Any, strides: Any, right: Any, sizes: Any, finish: Callable[..., Any]) -> None:
        """Write finish(left × right) to `out`. `strides` are those of left's rows and columns."""
        builder = self.builder
        height, depth, columns = sizes
        with self.loop(columns, PRODUCT_REGISTERS * WIDTH) as column, self.loop(height, PRODUCT_ROWS) as first:
            rows = self.rows(first, PRODUCT_ROWS, height)
            sums = self.sums(PRODUCT_ROWS, PRODUCT_REGISTERS)
            starts = [builder.add(column, INDEX(n * WIDTH)) for n in range(PRODUCT_REGISTERS)]
            with self.loop(depth) as inner:
                rights = [self.load(self.at(self.at(right, inner, columns), start)) for start in starts]
                for row, row_sums in zip(rows, sums, strict=True):
                    factor = builder.load(self.at(self.at(left, row, strides[0]), inner, strides[1]))
                    self.add_products(row_sums, self.repeat(factor), rights)
            for row, row_sums in zip(rows, sums, strict=True):
                for start, total in zip(starts, row_sums, strict=True):
                    place = builder.add(builder.mul(row, columns), start)
                    self.store(finish(builder.load(total), row, place), self.at(out, place))


def compile_as(function: Callable[..., Any], emit: Callable[..., Any], result: Any = types.none) -> None:
    """Make compiled code use the instructions that `emit` writes wherever it calls `function`."""
    declare(function, lambda *given: result(*map(types.unliteral, given)))
    lower_builtin(function, types.VarArg(types.Any))(emit)


def _compiled_form_of(function: Callable[..., None]) -> Callable[[Callable[..., None]], None]:
    """Return a decorator for an emitter that takes `function`'s arguments, with each vector as a pointer."""

    def register(emit: Callable[..., None]) -> None:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = []
            for kind, value in zip(signature.args, values, strict=True):
                if isinstance(kind, types.Array):
                    array = context.make_array(kind)(context, builder, value)
                    value = array.data if kind.ndim == 1 else array
                arguments.append(value)
            emit(_Emitter(builder), *arguments)
            return context.get_dummy_value()

        compile_as(function, generate)

    return register


@_compiled_form_of(layers.dense_forward)
def _forward(code: _Emitter, out: Any, weight: Any, bias: Any, given: Any, floor: Any, *sizes: Any) -> None:
    builder = code.builder
    floors = code.repeat(floor)

    def finish(total: Any, row: Any, place: Any) -> Any:
        total = builder.fadd(total, code.repeat(builder.load(code.at(bias, row))))
        return builder.select(builder.fcmp_ordered("<", total, floors), floors, total)

    code.product(out, weight, (sizes[1], INDEX(1)), given, sizes, finish)


@_compiled_form_of(layers.dense_backward)
def _backward(code: _Emitter, out: Any, weight: Any, grad: Any, given: Any, *sizes: Any) -> None:
    builder = code.builder
    outputs, inputs, columns = sizes

    def finish(total: Any, row: Any, place: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", code.load(code.at(given, place)), ZEROS), total, ZEROS)

    code.product(out, weight, (INDEX(1), inputs), grad, (inputs, outputs, columns), finish)


@_compiled_form_of(layers.add_outer)
def _outer(code: _Emitter, out: Any, grads: Any, grad_start: Any, givens: Any, given_start: Any, *sizes: Any) -> None:
    builder = code.builder
    outputs, inputs, columns = sizes
    tiles, tile_stride = cgutils.unpack_tuple(builder, grads.shape)
    grad = code.at(grads.data, grad_start)
    given = code.at(givens.data, given_start)
    with code.loop(inputs, OUTER_COLUMNS) as first_input, code.loop(outputs, OUTER_ROWS) as first_output:
        lefts = [code.at(grad, row, columns) for row in code.rows(first_output, OUTER_ROWS, outputs)]
        rights = [code.at(given, row, columns) for row in code.rows(first_input, OUTER_COLUMNS, inputs)]
        sums = code.sums(OUTER_ROWS, OUTER_COLUMNS)
        with code.loop(tiles) as tile, code.loop(columns, WIDTH) as column:
            place = builder.add(builder.mul(tile, tile_stride), column)
            loaded = [code.load(code.at(right, place)) for right in rights]
            for left, row_sums in zip(lefts, sums, strict=True):
                code.add_products(row_sums, code.load(code.at(left, place)), loaded)
        for down, row_sums in enumerate(sums):
            for across, total in enumerate(row_sums):
                row = builder.add(first_output, INDEX(down))
                column = builder.add(first_input, INDEX(across))
                inside = builder.and_(builder.icmp_signed("<", row, outputs), builder.icmp_signed("<", column, inputs))
                with builder.if_then(inside, likely=True):
                    entry = code.at(code.at(out, row, inputs), column)
                    builder.store(builder.fadd(builder.load(entry), code.total(builder.load(total))), entry)
