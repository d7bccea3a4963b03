"""Compiles the stages into one piece of machine code for this processor.

Left to itself, Numba optimises and assembles each function with all that it calls, at every level
of the call tree, which takes minutes here. So the stages go into one library, finished once.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import from_dtype, types
from numba.core import compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin

from walker.physics import simd
from walker.physics.lanes import KERNELS, LANES
from walker.physics.simd import EVERY_LANE
from walker.physics.state import ACTION_SIZE, BLOCK, REPORT_WIDTH
from walker.physics.step import step

ARGUMENTS = (types.voidptr,) * 3 + (types.intp,) * 3


@intrinsic  # type: ignore[untyped-decorator]
def block_at(typing: Any, address: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return builder.gep(builder.bitcast(values[0], kind), [values[1]])

    return from_dtype(BLOCK)(address, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def rows_at(typing: Any, address: Any, count: Any, width: Any) -> Any:
    """Numba's own `carray` needs the reference counting that is turned off below."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows, size = context.make_array(signature.return_type)(context, builder), values[2].type(4)
        data, strides = builder.bitcast(values[0], rows.data.type), [builder.mul(values[2], size), size]
        context.populate_array(rows, data=data, shape=list(values[1:]), strides=strides, itemsize=size, meminfo=None)
        return rows._getvalue()

    return types.float32[:, ::1](address, types.intp, types.intp), emit


def step_blocks(blocks: Any, actions: Any, reports: Any, count: int, start: int, stop: int) -> None:
    """Steps blocks `start` to `stop` of `count` walkers. The first three arguments are addresses."""
    given, written = rows_at(actions, count, ACTION_SIZE), rows_at(reports, count, REPORT_WIDTH)
    for index in range(start, stop):
        step(block_at(blocks, index), index * LANES, given, written, EVERY_LANE)


@cache
def _library() -> Any:
    library = cpu_target.target_context.codegen().create_library("walker")
    library.enable_object_caching()
    for function in KERNELS:
        _make_callable(function)
    return library


@cache
def _translate(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.forceinline = True
    flags.error_model, flags.fastmath = "numpy", {"contract"}
    flags.nrt = False  # no stage allocates, so there is nothing to count references to
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(*contexts, function, arguments, None, flags, {}, library=_library())


def _make_callable(function: Callable[..., Any]) -> None:
    def choose(*given: Any) -> Any:
        if simd.has_vector_form(function, given):
            return None
        return _translate(function, tuple(map(types.unliteral, given))).signature

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.call_internal(builder, _translate(function, signature.args).fndesc, signature, values)

    simd.declare(function, choose)
    lower_builtin(function, types.VarArg(types.Any))(call)


def compile_entry(entry: Callable[..., None], arguments: tuple[Any, ...] = ARGUMENTS) -> bytes:
    """A line with the function's symbol, and then its object file. A process can compile just one."""
    with global_compiler_lock:
        library = _library()
        cpu_target.target_context.refresh()
        symbol = _translate(entry, arguments).fndesc.llvm_func_name
        for function in library.get_defined_functions():
            if function.name != symbol:
                function.linkage = "internal"
        library.finalize()
        return bytes(symbol.encode() + b"\n" + library._get_compiled_object())


def compile_simulator() -> bytes:
    return compile_entry(step_blocks)
