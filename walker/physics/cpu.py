"""Loads compiled kernels for this processor, without the second that Numba takes to start."""

import ctypes
import os
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from llvmlite import binding as llvm

from walker.support.compile_cache import Compiled, cache_path

SETTINGS = ("NUMBA_BOUNDSCHECK", "NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX")
NOT_COMPILED = ("batch.py", "cpu.py", "snapshot.py")
STEP_ARGUMENTS = (ctypes.c_void_p,) * 3 + (ctypes.c_ssize_t,) * 3


def machine_code_path(name: str, sources: Iterable[Path]) -> Path:
    processor = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    settings = [os.environ.get(setting) for setting in SETTINGS]
    return cache_path(f"{name}-{{}}.bin", sources, processor, version("numba"), sys.version_info[:2], settings)


@cache
def simulator_code() -> Compiled:
    sources = [path for path in Path(__file__).parent.glob("*.py") if path.name not in NOT_COMPILED]
    path = machine_code_path("simulator", sources)
    return Compiled(path, "walker.physics.compiler:compile_simulator")


class MachineCode:
    """A callable for the code that `compiler.compile_entry` made. Other threads run while it does."""

    def __init__(self, compiled: bytes, arguments: Iterable[type] = STEP_ARGUMENTS) -> None:
        symbol, code = compiled.split(b"\n", 1)
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(symbol.decode())
        # Numba's calling convention: room for a result and for an exception, then the arguments.
        self._function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, *arguments)(self.address)
        self._scratch = (ctypes.c_void_p * 2)()

    def __call__(self, *arguments: int) -> None:
        if self._function(self._scratch, self._scratch, *arguments) > 0:
            raise IndexError("compiled code failed a bounds check")


@cache
def compiled_step() -> MachineCode:
    """Return `vector_step.step_blocks` as machine code."""
    return MachineCode(simulator_code().read())
