"""A stand-in for a GPU, so that all of its Python runs on the CPU, and is held to a graph's rules.

Like a real graph, this one replays the recorded operations on the same memory with the same constants,
and runs none of the Python that made them. It refuses any operation that would wait for the host.
"""

import threading
from contextlib import nullcontext
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

from walker.execution import cuda_graph
from walker.learning import simulators
from walker.physics.cpu import compiled_step
from walker.training import preflight, train, worker

NEEDS_THE_HOST = {
    "_local_scalar_dense", "item", "is_nonzero", "equal", "nonzero", "masked_select", "index", "index_put_",
    "lift_fresh", "randperm", "normal_",
}  # fmt: skip


class Graph(TorchDispatchMode):
    recording = None
    replays = 0

    def capture_begin(self, capture_error_mode):
        assert Graph.recording is None, "two captures at once"
        self.tape, self.has_just_run, Graph.recording = [], True, self
        self.__enter__()

    def capture_end(self):
        self.__exit__(None, None, None)
        Graph.recording = None

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        name = operation.overloadpacket.__name__
        assert name not in NEEDS_THE_HOST, operation
        assert not (name.startswith("masked_fill") and torch.is_tensor(arguments[2])), operation
        result = operation(*arguments, **keywords or {})
        self.tape.append((operation, arguments, keywords or {}, tree_leaves(result)))
        return result

    def replay(self):
        if self.has_just_run:  # a real capture does no work, but this one had to
            self.has_just_run = False
            return
        Graph.replays += 1
        with torch.inference_mode():
            for operation, arguments, keywords, kept in self.tape:
                for old, new in zip(kept, tree_leaves(operation(*arguments, **keywords)), strict=True):
                    if torch.is_tensor(old) and old.data_ptr() != new.data_ptr():
                        old.copy_(new)


class NoGraph:
    """In place of `CudaGraph`, it does the work afresh each time."""

    def __class_getitem__(cls, result):
        return lambda device: lambda work: work()


def step(blocks, actions, reports):
    def launch():
        compiled_step()(blocks.data_ptr(), actions.data_ptr(), reports.data_ptr(), len(actions), 0, len(blocks))

    launch()
    if Graph.recording:
        Graph.recording.tape.append((launch, (), {}, [None]))


class Batch(simulators.GpuBatch):
    def step(self, actions, reports):
        with _disable_current_modes():  # on the CPU, a simulator is handed arrays
            super().step(torch.as_tensor(actions), torch.as_tensor(reports))


def install(monkeypatch):
    stream = SimpleNamespace(wait_stream=lambda other: None, synchronize=lambda: None)
    cuda = SimpleNamespace(
        CUDAGraph=Graph,
        Stream=lambda device: stream,
        current_stream=lambda device: stream,
        device=nullcontext,
        stream=nullcontext,
        memory_reserved=lambda device: 0,
        mem_get_info=lambda device: (1, 1),
    )
    monkeypatch.setattr(Graph, "replays", 0)
    monkeypatch.setattr(cuda_graph, "cuda", cuda)
    monkeypatch.setattr(cuda_graph, "_thread", threading.local())  # or a later test on a card gets these streams
    monkeypatch.setattr(simulators, "step_on", lambda device: step)
    monkeypatch.setattr(simulators, "GpuBatch", Batch)
    monkeypatch.setattr(preflight, "check_devices", lambda config: None)
    for module in (preflight, train):
        monkeypatch.setattr(module, "compile_kernels", lambda config, observer: None)
    monkeypatch.setattr(worker, "device_of", lambda config, rank=0: torch.device("cpu"))
