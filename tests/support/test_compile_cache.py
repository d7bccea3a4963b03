import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.conftest import ROOT, wait_until
from walker.errors import RunError
from walker.support.compile_cache import Compiled

BUILDER = """
import os
import time

def slow(diary):
    with open(diary, "a") as file:
        file.write("x")
    time.sleep(1)  # for the other to go wrong
    return b"code"

def until_told(folder):
    with open(f"{folder}/pid", "w") as file:
        print(os.getpid(), file=file)
    while not os.path.exists(f"{folder}/go"):
        time.sleep(0.02)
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


def compiler_in(folder):
    wait_until(lambda: (folder / "pid").exists() and (folder / "pid").read_text().endswith("\n"))
    return psutil.Process(int((folder / "pid").read_text()))


def test_the_compiler_leaves_ctrl_c_to_its_parent(tmp_path):
    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(Compiled(tmp_path / "code.bin", "builder:until_told", (str(tmp_path),)).read)
        os.kill(compiler_in(tmp_path).pid, signal.SIGINT)
        (tmp_path / "go").touch()
        assert reading.result() == b"code"


def test_the_compiler_ends_with_a_killed_parent(tmp_path):
    script = (
        "import sys, pathlib; from walker.support.compile_cache import Compiled;"
        "Compiled(pathlib.Path(sys.argv[1], 'code.bin'), 'builder:until_told', (sys.argv[1],)).read()"
    )
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], cwd=ROOT) as parent:
        compiler = compiler_in(tmp_path)
        parent.kill()

    def has_ended():
        try:
            return compiler.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    try:
        wait_until(has_ended, 30)
    finally:
        (tmp_path / "go").touch()


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-1], lambda data: data[:-2] + b"\0" + data[-1:]],
    ids=["empty", "cut short", "one byte changed"],
)
def test_a_damaged_file_is_compiled_again(tmp_path, damage):
    code = Compiled(tmp_path / "code.bin", "os:fsencode", ("machine code",))
    assert code.read() == b"machine code"
    code.path.write_bytes(damage(code.path.read_bytes()))
    assert code.read() == b"machine code"


def test_a_builder_may_return_text(tmp_path):
    assert Compiled(tmp_path / "code.js", "os:fspath", ("café",)).read() == "café".encode()
