"""Keeps the compiled simulator on disk, and loads it without the second that Numba takes to start."""

import ctypes
import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs
from filelock import FileLock
from llvmlite import binding as llvm

from walker.errors import RunError
from walker.files import write_atomically
from walker.pool import ProcessPool, result_of
from walker.processes import can_start_children

# Numba's calling convention: room for a result and for an exception, then the arguments.
ENTRY_TYPE = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 5, *[ctypes.c_ssize_t] * 3)
SETTINGS = ("NUMBA_BOUNDSCHECK", "NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX")


@cache
def cache_path() -> Path:
    """Named for all that shapes the code, so that unlike machines can share a home folder."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    processor = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    facts = sources, processor, version("numba"), sys.version_info[:2], [os.environ.get(name) for name in SETTINGS]
    folder = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("walker")
    return Path(folder) / f"simulator-{hashlib.sha256(repr(facts).encode()).hexdigest()[:20]}.bin"


def is_compiled() -> bool:
    return cache_path().exists()


def _compile_into(path: Path) -> None:
    """Of several processes that find the cache cold, one compiles and the rest wait for it."""
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            from walker.physics.compiler import compile_entry

            symbol, code = compile_entry()
            write_atomically(path, symbol.encode() + b"\n" + code)


def ensure_compiled() -> None:
    path = cache_path()
    if path.exists():
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".lock").touch()
        if can_start_children():
            # A child can be stopped at any moment, and takes the compiler's memory away with it.
            with ProcessPool(1) as pool:
                result_of(pool.submit(_compile_into, path))
        else:
            _compile_into(path)
    except OSError as error:
        raise RunError(
            f"cannot keep the compiled simulator in {path.parent}: {error.strerror}. "
            "Set NUMBA_CACHE_DIR to a folder that you can write to."
        ) from None


class MachineCode:
    """A function of `compiler.ARGUMENTS`. Other threads run while it does."""

    def __init__(self, symbol: str, code: bytes) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self._function = ENTRY_TYPE(self._engine.get_function_address(symbol))
        self._scratch = (ctypes.c_void_p * 2)()

    def __call__(self, *arguments: int) -> None:
        if self._function(self._scratch, self._scratch, *arguments) > 0:
            raise IndexError("the simulator failed a bounds check")


@cache
def compiled_step() -> Callable[..., None]:
    ensure_compiled()
    symbol, code = cache_path().read_bytes().split(b"\n", 1)
    return MachineCode(symbol.decode(), code)
