"""Keeps the compiled kernel on disk, as machine code for one kind of card."""

from importlib.metadata import version
from pathlib import Path

from walker.errors import InputError
from walker.support.compile_cache import Compiled, cache_path
from walker.support.machine import require

Capability = tuple[int, int]


def kernel_code(capability: Capability) -> Compiled:
    major, minor = map(str, capability)
    sources, versions = Path(__file__).parents[1].rglob("*.py"), (version("numba"), version("numba-cuda"))
    path = cache_path(f"simulator-sm{major}{minor}-{{}}.bin", sources, versions)
    return Compiled(path, "walker.physics.cuda.compiler:compile_kernel", (major, minor))


def check_toolkit() -> None:
    """Raise InputError if numba-cuda was installed without the libraries that it compiles with."""
    finder = require("cuda.pathfinder", "cuda")
    for library in ("nvvm", "nvrtc", "nvJitLink"):
        try:
            finder.load_nvidia_dynamic_lib(library)
        except finder.DynamicLibNotFoundError:
            raise InputError(f'CUDA\'s lib{library} is not installed: run pip install "numba-cuda[cu13]"') from None
