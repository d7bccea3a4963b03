"""Installs a list of requirements into .venv, for the Makefile:  python3 install.py requirements.txt

Pythons as old as 3.6 must be able to read this file, so that it can tell them that they are too old.
"""

import importlib.util
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

VENV = Path(".venv").absolute()
OLDEST_PYTHON = (3, 11)
NEWEST_PYTHON = (3, 15)
OLDEST_MACOS = 14
BUILD_TOOLS = ["swig==4.5.1", "setuptools==84.2.1"]


def box2d_has_wheel() -> bool:
    """Return whether PyPI has Box2D ready built for this Python. The markers in requirements.txt say the same."""
    linux_on_arm = platform.system() == "Linux" and platform.machine() == "aarch64"
    return sys.version_info[:2] < (3, 14) and not linux_on_arm


def check_python() -> None:
    """Exit, with one line, unless the requirements exist for this Python."""
    name = f"Python {platform.python_version()}"
    if platform.python_implementation() != "CPython":
        name = platform.python_implementation()
    elif sysconfig.get_config_var("Py_GIL_DISABLED"):
        name = "free-threaded " + name
    elif OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        return
    needs = "walker needs Python {}.{} to {}.{}".format(*OLDEST_PYTHON, *NEWEST_PYTHON)
    retry = "name another, as in: make train PYTHON=python3.13"
    if VENV.exists():
        sys.exit(f"{needs}, but .venv has {name}. Delete .venv, and {retry}")
    sys.exit(f"{needs}, not {name}. Please {retry}")


def check_mac() -> None:
    """Exit, with one line, on a Mac that torch does not run on."""
    if platform.system() != "Darwin":
        return
    if platform.machine() != "arm64":
        sys.exit("walker needs torch, which is not made for Intel Macs. On Apple silicon, use an arm64 Python.")
    release = platform.mac_ver()[0]
    if int(release.split(".")[0]) < OLDEST_MACOS:
        sys.exit(f"walker needs macOS {OLDEST_MACOS} or later, not {release}.")


def check_compiler() -> None:
    """Exit, with one line, unless a C++ extension can be built for this Python."""
    needs = f"Box2D must be compiled for Python {platform.python_version()} on this machine"
    compiler = shlex.split(os.environ.get("CXX") or sysconfig.get_config_var("CXX") or "c++")[0]
    if not shutil.which(compiler):
        remedy = "xcode-select --install" if platform.system() == "Darwin" else "apt install g++"
        sys.exit(f"{needs}, but there is no C++ compiler ({compiler}). Install one, as in: {remedy}")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        sys.exit(f"{needs}, but Python's headers are missing. Install them, as in: apt install python3-dev")


def check_old_venv() -> None:
    """Exit, with one line, if there is a .venv that lacks pip or Python. If it has a Python, that is running this."""
    if VENV.exists() and (Path(sys.prefix).resolve() != VENV.resolve() or not importlib.util.find_spec("pip")):
        sys.exit(".venv has no working Python with pip. Delete it, and try again.")


def check_can_make_venv() -> None:
    """Exit, with one line, if a .venv is needed and this Python cannot make one."""
    if not VENV.exists() and not importlib.util.find_spec("ensurepip"):
        sys.exit("This Python cannot make a virtual environment. Add that part, as in: apt install python3-venv")


def pip_install(*arguments: str) -> None:
    """Run .venv's pip, with .venv's programs on the PATH."""
    path = str(VENV / "bin") + os.pathsep + os.environ.get("PATH", os.defpath)
    command = [str(VENV / "bin" / "python"), "-m", "pip", "install", *arguments]
    subprocess.run(command, check=True, env=dict(os.environ, PATH=path))


def install(requirements: str, build_box2d: bool) -> None:
    """Install the requirements. If that fails, a .venv that was made for it is removed, and an older one is kept."""
    is_new = not VENV.exists()
    try:
        if is_new:
            subprocess.run([sys.executable, "-m", "venv", str(VENV)], check=True)
        if build_box2d:
            # box2d-py does not declare that it needs swig, and pip's isolated builds cannot import PyPI's swig.
            pip_install(*BUILD_TOOLS)
            pip_install("--no-build-isolation", "--constraint", "requirements.txt", "box2d-py")
        pip_install("--requirement", requirements)
    except BaseException:
        if is_new:
            shutil.rmtree(VENV, ignore_errors=True)
        raise


def main(requirements: str) -> None:
    """Check the machine before anything is made, and then install."""
    check_old_venv()
    check_python()
    check_mac()
    check_can_make_venv()
    in_venv_already = VENV.exists() and importlib.util.find_spec("Box2D")
    build_box2d = not box2d_has_wheel() and not in_venv_already
    if build_box2d:
        check_compiler()
    try:
        install(requirements, build_box2d)
    except subprocess.CalledProcessError:
        sys.exit("The installation failed, for the reason above.")
    except KeyboardInterrupt:
        sys.exit("Stopped.")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    main(sys.argv[1])
