import gc

import pytest
import torch

from tests.gpu.pretend import Graph, install
from walker.execution.cuda_graph import CudaGraph


def test_a_capture_neither_takes_nor_leaves_a_cublas_workspace(pretended, monkeypatch):
    """The stand-in keeps a workspace as torch does: made on first use, and kept until it is cleared."""
    workspaces, used = {}, []
    monkeypatch.setattr(torch._C, "_cuda_clearCublasWorkspaces", workspaces.clear, raising=False)

    def multiply():
        used.append(workspaces.setdefault("stream", Graph.recording or "outside any graph"))

    learner, tester = CudaGraph(torch.device("cuda:0")), CudaGraph(torch.device("cuda:0"))
    for graph in (learner, learner, tester, tester):
        graph(multiply)
    assert used == ["outside any graph", learner._graph, "outside any graph", tester._graph]


def test_the_stand_in_leaves_no_stream_to_a_later_test():
    streams = []
    for _ in range(2):
        with pytest.MonkeyPatch.context() as patch:
            install(patch)
            streams.append(CudaGraph(torch.device("cuda:0"))._stream)
    assert streams[0] is not streams[1]


def test_a_graph_with_a_backward_pass_outlives_another_of_its_stream(gpu):
    inputs, weights = torch.ones(64, 64, device=gpu), torch.ones(64, 64, device=gpu, requires_grad=True)

    def gradient():
        return torch.autograd.grad((inputs @ weights).sum(), weights)[0]

    learner = CudaGraph(gpu)
    for value in range(1, 5):
        inputs.fill_(value)
        assert learner(gradient).unique().tolist() == [64 * value]
        tester = CudaGraph(gpu)
        for _ in range(2):
            tester(lambda: inputs @ inputs)
        del tester
        torch.cuda.empty_cache()


def test_a_capture_that_fails_leaves_the_garbage_collector_on(pretended):
    graph = CudaGraph(torch.device("cpu"))
    assert graph(gc.isenabled)
    with pytest.raises(ZeroDivisionError):
        graph(lambda: 1 / gc.isenabled())
    assert gc.isenabled()
