"""Compiles the stages to WebAssembly, for one walker at a time.

Numba translates them as it does for the CPU. LLVM then takes that translation to a 32-bit target, before it has been
optimised as a whole. The object file that comes out loads as a module, so no linker is needed.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding as llvm
from numba import from_dtype, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from walker.physics.compiler import _library, _translate
from walker.physics.lanes import Record
from walker.physics.spawn import lay_course
from walker.physics.step import step
from walker.physics.wasm.memory import MEMORY

TRIPLE = "wasm32-unknown-unknown"
ARGUMENTS = (from_dtype(MEMORY), types.int64)
# Numba's calling convention puts room for a result and for an exception before the arguments.
EXPORT = """
declare i32 @"{symbol}"(ptr, ptr, ptr, i64)

define void @{name}(ptr %memory, i32 %lane) "wasm-export-name"="{name}" {{
  %result = alloca i64
  %exception = alloca i64
  %wide_lane = sext i32 %lane to i64
  call i32 @"{symbol}"(ptr %result, ptr %exception, ptr %memory, i64 %wide_lane)
  ret void
}}
"""


def step_lane(memory: Record, lane: int) -> None:
    """Step one walker."""
    step(memory.block, 0, memory.actions, memory.reports, lane)


def lay_lane(memory: Record, lane: int) -> None:
    """Lay one walker's ground again, while its episode goes on."""
    block = memory.block
    lay_course(block.ground, block.rng, block.terrain[lane], block.trail, lane)


def _translated(entries: tuple[Callable[..., None], ...]) -> Any:
    """Return an LLVM module with the entries, all that they call, and an exported function for each."""
    with global_compiler_lock:
        library = _library()
        cpu_target.target_context.refresh()
        symbols = {entry.__name__: _translate(entry, ARGUMENTS).fndesc.llvm_func_name for entry in entries}
        module = llvm.parse_assembly(library.get_llvm_str())
        for helper in dict.fromkeys(library._linking_libraries):
            if helper is not library:
                module.link_in(helper._get_module_for_linking(), preserve=True)
    for name, symbol in symbols.items():
        module.link_in(llvm.parse_assembly(EXPORT.format(name=name, symbol=symbol)))
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in symbols:
            value.linkage = "internal"
    return module


def compile_module() -> bytes:
    """Return a module that exports `step_lane` and `lay_lane`. A process can compile just one."""
    module = _translated((step_lane, lay_lane))
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(TRIPLE).create_target_machine(opt=2)
    module.triple, module.data_layout = TRIPLE, str(machine.target_data)
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))
