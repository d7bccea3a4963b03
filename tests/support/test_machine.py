import psutil
import pytest

from walker.support import machine


def test_a_cpu_quota_limits_the_cores(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(32), raising=False)
    for quota, cores in ((64, 32), (3, 3)):
        monkeypatch.setattr("joblib.externals.loky.backend.context._cpu_count_cgroup", lambda count, quota=quota: quota)
        assert machine.usable_cores() == cores


@pytest.mark.parametrize(("text", "limit"), [("536870912\n", 2**29), ("max\n", None), ("9223372036854771712\n", None)])
def test_a_containers_limit_is_the_memory(tmp_path, monkeypatch, text, limit):
    (tmp_path / "limit").write_text(text)
    monkeypatch.setattr(machine, "MEMORY_LIMITS", (tmp_path / "missing", tmp_path / "limit"))
    assert machine.memory_bytes() == (limit or psutil.virtual_memory().total)
