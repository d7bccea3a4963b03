"""The lists of requirements, and what `make` does with them. Nothing here downloads anything."""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from importlib.metadata import requires
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

import install
from tests.conftest import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PINS = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if line[:1].isalpha()]


def chosen(lines, **environment):
    """The requirements that apply on this machine, or on the one described, by name."""
    wanted = [each for each in map(Requirement, lines) if not each.marker or each.marker.evaluate(environment)]
    named = {canonicalize_name(each.name): each for each in wanted}
    assert len(named) == len(wanted)
    return named


def pretend(monkeypatch, minor=13, system="Linux", machine="x86_64", macos="", implementation="CPython"):
    monkeypatch.setattr(install, "sys", SimpleNamespace(**vars(sys) | {"version_info": (3, minor, 0)}))
    monkeypatch.setattr(platform, "python_version", lambda: f"3.{minor}.0")
    monkeypatch.setattr(platform, "python_implementation", lambda: implementation)
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "mac_ver", lambda: (macos, (), machine))


@pytest.fixture
def venv(tmp_path, monkeypatch):
    """Where install.py would make its environment."""
    monkeypatch.setattr(install, "VENV", tmp_path / ".venv")
    return install.VENV


@pytest.fixture
def make(tmp_path):
    """Runs `make install` on a copy of the Makefile, with the given requirement and nowhere to download from."""
    shutil.copy(ROOT / "Makefile", tmp_path)
    script = (ROOT / "install.py").read_text()
    # Box2D is not built here, for its source would have to be downloaded.
    (tmp_path / "install.py").write_text(script.replace("= not box2d_has_wheel()", "= False"))

    def call(requirement):
        (tmp_path / "requirements.txt").write_text(requirement)
        command = ["make", "--always-make", "install", f"PYTHON={sys.executable}"]
        environment = os.environ | {"PIP_NO_INDEX": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1", "MAKEFLAGS": ""}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return call


@pytest.mark.parametrize("minor", range(11, 16))
@pytest.mark.parametrize(("system", "machine"), [("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "arm64")])
def test_each_platform_has_one_box2d_and_a_fitting_pin_for_each_dependency(monkeypatch, minor, system, machine):
    environment = {"python_version": f"3.{minor}", "sys_platform": system.lower(), "platform_machine": machine}
    declared = chosen(PROJECT["dependencies"], **environment)
    pinned = chosen(PINS, **environment)
    assert pinned.keys() == declared.keys()
    for name, pin in pinned.items():
        [exactly] = pin.specifier
        assert exactly.version in declared[name].specifier

    has_wheel = minor <= 13 and machine != "aarch64"
    assert pinned.keys() & {"box2d", "box2d-py"} == {"box2d" if has_wheel else "box2d-py"}
    pretend(monkeypatch, minor, system, machine)
    assert install.box2d_has_wheel() == has_wheel


def test_no_other_package_brings_in_a_second_box2d():
    for name in chosen(PINS):
        assert not {"box2d", "box2d-py"} & chosen(requires(name) or [], extra="").keys(), name


def test_pip_and_make_accept_the_same_pythons():
    accepted = [(3, minor) for minor in range(30) if f"3.{minor}" in SpecifierSet(PROJECT["requires-python"])]
    assert (accepted[0], accepted[-1]) == (install.OLDEST_PYTHON, install.NEWEST_PYTHON)


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        ({"minor": 10}, "3.11 to 3.15, not Python 3.10.0"),
        ({"minor": 16}, "3.11 to 3.15, not Python 3.16.0"),
        ({"implementation": "PyPy"}, "not PyPy"),
        ({"system": "Darwin", "macos": "15.1"}, "Intel Macs"),
        ({"system": "Darwin", "machine": "arm64", "macos": "13.6.1"}, "macOS 14 or later, not 13.6.1"),
        ({"minor": 14}, "no C++ compiler"),
        ({"machine": "aarch64"}, "no C++ compiler"),
        ({"minor": 14, "system": "Darwin", "machine": "arm64", "macos": "26.0"}, "xcode-select --install"),
    ],
)
def test_an_unfit_machine_gets_one_line_and_nothing_is_made(venv, monkeypatch, machine, words):
    pretend(monkeypatch, **machine)
    monkeypatch.setenv("CXX", "no-such-compiler -pthread")
    monkeypatch.setattr(install, "install", lambda *_: pytest.fail("it went on to install"))
    with pytest.raises(SystemExit) as refusal:
        install.main("requirements.txt")
    [line] = refusal.value.code.splitlines()
    assert words in line
    assert not venv.exists()


def test_missing_headers_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", sys.executable)
    monkeypatch.setattr(sysconfig, "get_path", lambda _: tmp_path)
    with pytest.raises(SystemExit, match="headers are missing"):
        install.check_compiler()
    (tmp_path / "Python.h").touch()
    install.check_compiler()


def test_a_venv_without_python_is_reported_and_kept(make, venv):
    (venv / "bin").mkdir(parents=True)
    (venv / "bin" / "python").symlink_to("uninstalled")
    assert ".venv has no working Python" in make("").stderr
    assert (venv / "bin" / "python").is_symlink()


@pytest.mark.slow
def test_a_failed_installation_removes_only_a_venv_that_it_made(make, venv):
    assert "The installation failed" in make("./missing.whl").stderr
    assert not venv.exists()
    assert make("pip").returncode == 0
    assert "The installation failed" in make("./missing.whl").stderr
    assert (venv / "requirements.txt").read_text() == "pip"
