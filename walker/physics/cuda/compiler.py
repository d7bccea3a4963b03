"""Compiles the stages for a card. It needs CUDA's compiler libraries, but no GPU."""

import re
from functools import cache
from types import SimpleNamespace
from typing import Any
from unittest import mock

from cuda.bindings import nvjitlink
from numba import cuda, from_dtype, types
from numba.cuda.extending import register_jitable
from numba.cuda.np.numpy_support import carray

from walker.physics.cuda.kernel import step_walkers
from walker.physics.lanes import KERNELS, LANES
from walker.physics.state import ACTION_SIZE, BLOCK, REPORT_WIDTH

ROWS = types.CPointer(types.float32)
ARGUMENTS = (types.CPointer(from_dtype(BLOCK)), ROWS, ROWS, types.int64)


def step_at(blocks: Any, actions: Any, reports: Any, count: int) -> None:
    """Step the walkers at these addresses. Bare addresses keep a launch apart from Numba's layout of arrays."""
    given, written = carray(actions, (count, ACTION_SIZE)), carray(reports, (count, REPORT_WIDTH))
    step_walkers(carray(blocks, (count + LANES - 1) // LANES), given, written)


@cache
def _make_callable() -> None:
    for function in (*KERNELS, step_walkers):
        register_jitable(forceinline=True)(function)


def compile_ptx(capability: tuple[int, int]) -> str:
    _make_callable()
    # For each function that a kernel calls, Numba asks the current device what to compile for.
    device = SimpleNamespace(compute_capability=capability)
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=device):
        return str(cuda.compile_ptx(step_at, ARGUMENTS, cc=capability, launch_bounds=LANES)[0])


def assemble(ptx: str, capability: tuple[int, int]) -> tuple[bytes, str]:
    """Return machine code and the assembler's report. A driver would refuse the PTX of a newer toolkit."""
    linker = nvjitlink.create(2, ["-arch=sm_{}{}".format(*capability), "-verbose"])
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx.encode(), len(ptx), "kernel")
        nvjitlink.complete(linker)
        code, report = (
            bytearray(nvjitlink.get_linked_cubin_size(linker)),
            bytearray(nvjitlink.get_info_log_size(linker)),
        )
        nvjitlink.get_linked_cubin(linker, code)
        nvjitlink.get_info_log(linker, report)
    finally:
        nvjitlink.destroy(linker)
    return bytes(code), report.decode()


def compile_kernel(major: str, minor: str) -> bytes:
    """Return a line with the kernel's symbol, and then its machine code."""
    capability = int(major), int(minor)
    ptx = compile_ptx(capability)
    (symbol,) = re.findall(r"\.entry\s+([\w$]+)", ptx)
    return f"{symbol}\n".encode() + assemble(ptx, capability)[0]
