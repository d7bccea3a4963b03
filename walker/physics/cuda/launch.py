"""Loads the kernel onto a card and launches it, through the driver alone: Numba is needed only to compile."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from walker.errors import RunError
from walker.physics.lanes import LANES
from walker.support.machine import require

ARGUMENT_TYPES = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_longlong)
ADVICE = {"CUDA_ERROR_INVALID_IMAGE": ": the NVIDIA driver may be older than CUDA 13, so update it"}


class Kernel:
    """The step's machine code, loaded into a card's primary context, where torch's memory and streams are."""

    def __init__(self, compiled: bytes, ordinal: int) -> None:
        self._driver = require("cuda.bindings.driver", "cuda")
        self._call("cuInit", 0)
        self._context = self._call("cuDevicePrimaryCtxRetain", self._call("cuDeviceGet", ordinal))
        symbol, code = compiled.split(b"\n", 1)
        with self._in_context():
            self._function = self._call("cuModuleGetFunction", self._call("cuModuleLoadData", code), symbol)

    def _call(self, name: str, *arguments: Any) -> Any:
        status, *results = getattr(self._driver, name)(*arguments)
        if status != self._driver.CUresult.CUDA_SUCCESS:
            raise RunError(f"the GPU's {name} failed with {status.name}{ADVICE.get(status.name, '')}")
        return results[0] if results else None

    @contextmanager
    def _in_context(self) -> Iterator[None]:
        self._call("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            self._call("cuCtxPopCurrent")

    def launch(self, stream: int, blocks: int, actions: int, reports: int, count: int) -> None:
        """Queue one step of `count` walkers. The stream is a handle, and the three after it are addresses."""
        grid, threads = (-(-count // LANES), 1, 1), (LANES, 1, 1)
        arguments = (blocks, actions, reports, count), ARGUMENT_TYPES
        with self._in_context():
            self._call(
                "cuLaunchKernel", self._function, *grid, *threads, 0, self._driver.CUstream(stream), arguments, 0
            )
