"""Records work as a CUDA graph, so that its thousands of small launches become one."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import torch

from walker.execution.gpu_groups import gpu_lock_released
from walker.support.overrides import ForkSafeLock, Override

Result = TypeVar("Result")
cuda: Any = torch.cuda
_thread = threading.local()
_capturing = ForkSafeLock()
# To destroy an old graph during a capture would spoil the new one.
_NO_GARBAGE_COLLECTION = Override(gc.isenabled, lambda enabled: gc.enable() if enabled else gc.disable(), False)


def _own_stream(device: torch.device) -> Any:
    """Return this thread's stream. torch takes them from a pool of 32, and two captures must never share one."""
    streams = vars(_thread).setdefault("streams", {})
    if device not in streams:
        streams[device] = cuda.Stream(device)
    return streams[device]


@contextmanager
def _own_workspace(device: torch.device) -> Iterator[None]:
    """Make a capture allocate cuBLAS's workspace in the graph's own memory, and keep later work out of it.

    torch keeps one workspace for each stream, and frees it when any graph of that stream is destroyed, though
    another may still write to it. Memory that was allocated during a capture lasts as long as that graph.
    """
    forget = torch._C._cuda_clearCublasWorkspaces if device.type == "cuda" else lambda: None
    forget()
    try:
        yield
    finally:
        forget()


class CudaGraph(Generic[Result]):
    """Repeats one piece of work: the first call runs it, the second records it, and later calls replay the record.

    So the work may not read a tensor's values, and whatever changes between calls must be in a tensor
    that stays where it is. Each call overwrites the tensors that the last one returned.
    """

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = _own_stream(device)
        self._warm = False
        self._graph: Any = None

    def __call__(self, work: Callable[[], Result]) -> Result:
        """Do the work, which must be the same at every call, and return its result once the GPU has finished."""
        self._stream.wait_stream(cuda.current_stream(self._device))
        # A backward pass stays on this thread, with the cuBLAS handle that it has warmed and its capture mode.
        with cuda.device(self._device), cuda.stream(self._stream), torch.autograd.set_multithreading_enabled(False):
            if self._warm:
                self._graph = self._graph or self._record(work)
                self._graph.replay()
            else:  # cuBLAS sets itself up on first use, which it cannot do during a capture
                self._result = work()
                self._warm = True
        with gpu_lock_released():
            self._stream.synchronize()
        return self._result

    def _record(self, work: Callable[[], Result]) -> Any:
        """Capture the work. `torch.cuda.graph` would first wait for every other training on the card."""
        with _capturing, _NO_GARBAGE_COLLECTION, _own_workspace(self._device):
            # The memory of finished graphs is not reused, and cannot be given back during a capture.
            if cuda.memory_reserved(self._device) > cuda.mem_get_info(self._device)[0] // 4:
                cuda.empty_cache()
            graph = cuda.CUDAGraph()
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                self._result = work()
            finally:
                graph.capture_end()
        return graph
