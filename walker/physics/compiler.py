"""Compiles the stages into one piece of machine code for this processor.

Left to itself, Numba optimises and assembles each function with all that it calls, at every level
of the call tree, which takes minutes here. So the stages go into one library, finished once.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import lower_builtin

from walker.physics import simd
from walker.physics.collide import collide
from walker.physics.disturbances import add_sensor_noise, delay_action, push_hull
from walker.physics.hull import hull_gap
from walker.physics.impact import may_strike, replay_impacts
from walker.physics.lanes import KERNELS
from walker.physics.positions import solve_positions
from walker.physics.sensors import observe
from walker.physics.spawn import spawn
from walker.physics.survey import survey
from walker.physics.vector_step import step_blocks, swap_walkers
from walker.physics.velocities import solve_velocities

ARGUMENTS = (types.voidptr,) * 3 + (types.intp,) * 3
# LLVM would copy these into each turn of the loops that it unrolls, and its time grows faster than a function's size.
NOT_INLINED = (
    spawn, collide, swap_walkers, solve_velocities, solve_positions, may_strike, replay_impacts, hull_gap, observe,
    delay_action, push_hull, add_sensor_noise, survey,
)  # fmt: skip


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
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.forceinline = function not in NOT_INLINED
    flags.error_model, flags.fastmath = "numpy", {"contract"}
    flags.nrt = False  # no stage allocates, so there is nothing to count references to
    contexts = cpu_target.typing_context, cpu_target.target_context
    compiled = compiler.compile_extra(*contexts, function, arguments, None, flags, {}, library=_library())
    if function in NOT_INLINED:
        _library().get_function(compiled.fndesc.llvm_func_name).add_function_attribute("noinline")
    return compiled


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
    """Compile `entry`, and return a line with its symbol, then its object file. A process can compile just one."""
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
