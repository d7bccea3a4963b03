"""Records work as a CUDA graph, so that its thousands of small launches become one."""

import gc
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch

from walker.execution.gpu_lock import gpu_lock_released

Result = TypeVar("Result")
cuda: Any = torch.cuda
_thread = threading.local()


def _own_stream(device: torch.device) -> Any:
    """One for each thread: torch deals them out of a pool of 32, and two captures must never share one."""
    streams = vars(_thread).setdefault("streams", {})
    if device not in streams:
        streams[device] = cuda.Stream(device)
    return streams[device]


class CudaGraph(Generic[Result]):
    """Call it with the same work each time. The first call runs it, the second records it, and later ones replay.

    So the work may not read a tensor's values, and whatever changes between calls must be in a tensor
    that stays where it is. Each call overwrites the tensors that the last one gave.
    """

    def __init__(self, device: torch.device) -> None:
        self._device, self._stream = device, _own_stream(device)
        self._warm = False
        self._graph: Any = None

    def __call__(self, work: Callable[[], Result]) -> Result:
        """Returns once the GPU has done it."""
        self._stream.wait_stream(cuda.current_stream(self._device))
        with cuda.device(self._device), cuda.stream(self._stream):
            if self._warm:
                self._graph = self._graph or self._record(work)
                self._graph.replay()
            else:  # cuBLAS sets itself up on first use, which it cannot do during a capture
                self._result, self._warm = work(), True
        with gpu_lock_released():
            self._stream.synchronize()
        return self._result

    def _record(self, work: Callable[[], Result]) -> Any:
        """`torch.cuda.graph` would first wait for the whole card, and so for every other training on it."""
        # The memory of finished graphs is not reused, and cannot be given back during a capture.
        if cuda.memory_reserved(self._device) > cuda.mem_get_info(self._device)[0] // 4:
            cuda.empty_cache()
        graph, collecting = cuda.CUDAGraph(), gc.isenabled()
        graph.capture_begin(capture_error_mode="thread_local")
        gc.disable()  # to destroy an old graph now would spoil this one
        try:
            self._result = work()
        finally:
            if collecting:
                gc.enable()
            graph.capture_end()
        return graph
