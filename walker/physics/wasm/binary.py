"""Keeps the WebAssembly module on disk. It is the same for every processor."""

from importlib.metadata import version
from pathlib import Path

from walker.physics.cpu import NOT_COMPILED
from walker.support.compile_cache import Compiled, cache_path


def module_code() -> Compiled:
    here = Path(__file__).parent
    stages = [path for path in here.parent.glob("*.py") if path.name not in NOT_COMPILED]
    path = cache_path("simulator-wasm-{}.bin", [*stages, *here.glob("*.py")], version("numba"))
    return Compiled(path, "walker.physics.wasm.compiler:compile_module")
