"""Keeps the compiled kernel on disk, as PTX, which the driver assembles for the card."""

import hashlib
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from walker.errors import InputError, RunError
from walker.extras import require
from walker.files import write_atomically
from walker.physics import cpu
from walker.pool import ProcessPool, result_of
from walker.processes import can_start_children

Capability = tuple[int, int]


def cache_path(capability: Capability) -> Path:
    """Beside the CPU's code, whose name already stands for the stages and for Numba."""
    beside = cpu.cache_path()
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    digest = hashlib.sha256(repr((beside.name, sources, version("numba-cuda"))).encode()).hexdigest()
    return beside.with_name(f"simulator-sm{capability[0]}{capability[1]}-{digest[:20]}.ptx")


def check_toolkit() -> None:
    """numba-cuda can be installed without the libraries that it compiles with."""
    finder = require("cuda.pathfinder", "cuda")
    for library in ("nvvm", "nvrtc"):
        try:
            finder.load_nvidia_dynamic_lib(library)
        except finder.DynamicLibNotFoundError:
            raise InputError(f'CUDA\'s lib{library} is not installed: run pip install "numba-cuda[cu13]"') from None


def _compile_into(path: Path, capability: Capability) -> None:
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            from walker.physics.cuda.compiler import compile_ptx

            write_atomically(path, compile_ptx(capability).encode())


def compiled_ptx(capability: Capability) -> bytes:
    path = cache_path(capability)
    if not path.exists():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if can_start_children():
                with ProcessPool(1) as pool:
                    result_of(pool.submit(_compile_into, path, capability))
            else:
                _compile_into(path, capability)
        except OSError as error:
            raise RunError(
                f"cannot keep the compiled simulator in {path.parent}: {error.strerror}. "
                "Set NUMBA_CACHE_DIR to a folder that you can write to."
            ) from None
    return path.read_bytes()
