from concurrent.futures import ThreadPoolExecutor

import pytest

from walker.errors import RunError
from walker.support.compile_cache import Compiled

BUILDER = """
import time

def slow(diary):
    with open(diary, "a") as file:
        file.write("x")
    time.sleep(1)  # for the other to go wrong
    return b"code"

def broken():
    raise ValueError("no good")
"""


@pytest.fixture(autouse=True)
def builder(tmp_path, monkeypatch):
    (tmp_path / "builder.py").write_text(BUILDER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


def test_of_two_that_find_the_cache_cold_one_compiles_and_the_other_waits(tmp_path):
    code = Compiled(tmp_path / "cache/code.bin", "builder:slow", (str(tmp_path / "diary"),))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(Compiled.read, [code, code])) == [b"code"] * 2
    assert (tmp_path / "diary").read_text() == "x"


def test_a_failed_compilation_gives_its_cause_and_leaves_no_file(tmp_path):
    with pytest.raises(RunError, match="ValueError: no good"):
        Compiled(tmp_path / "code.bin", "builder:broken").read()
    assert not (tmp_path / "code.bin").exists()


def test_a_cache_that_cannot_be_written_names_the_way_out(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(RunError, match="NUMBA_CACHE_DIR"):
        Compiled(tmp_path / "cache/code.bin", "builder:slow").read()
