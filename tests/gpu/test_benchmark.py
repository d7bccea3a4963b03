"""The GPU's benchmark still fits the code that it measures."""

import pytest

from benchmarks import gpu as benchmark
from benchmarks.gpu_kernel import velocity_loops
from walker.runs.models import load_model


@pytest.mark.slow
def test_its_tables_have_a_row_for_each_case(gpu, trained, monkeypatch, capsys):
    monkeypatch.setattr(benchmark, "SETTLING_STEPS", 5)
    monkeypatch.setattr(benchmark, "TIMED_STEPS", 5)
    models = {"tiny": load_model(trained.model)}
    benchmark.print_speed(models, gpu, [8, 40], 1e9)
    benchmark.print_agreement(models, gpu, 2)
    benchmark.print_sanitize(gpu, 40, 5)
    out = capsys.readouterr().out
    assert [row.split(" | ")[1] for row in out.splitlines() if "tiny" in row] == ["8", "40", "CPU", "GPU"]
    assert "200 steps in 4" in out


def test_a_velocity_loop_is_the_one_after_its_counter():
    loop = ["$B:", "$C:", "@%p bra $C;"]
    assert velocity_loops(["$A:", "mov.u64 %rd1, 180;", *loop, "@%p bra $B;", "bra.uni $A;"]) == [loop]
