"""Writes command lines that run as they stand, however this process was started."""

import os
import shlex
import shutil
import sys
from pathlib import Path

PACKAGE_PARENT = Path(__file__).resolve().parents[2]
STARTED_AS = os.path.abspath(sys.argv[0])  # recorded now, because the working folder may change


def command(arguments: str) -> str:
    """Return the whole command line that runs this program from the working folder. `arguments` are quoted already."""
    return f"{shlex.join(_program())} {arguments}".rstrip()


def _program() -> list[str]:
    if Path(STARTED_AS).name == "walker" and os.path.isfile(STARTED_AS):
        return [_shortest(STARTED_AS, "walker")]
    python = _shortest(sys.executable, "python", "python3")
    main = PACKAGE_PARENT / "main.py"
    if main.is_file() and (PACKAGE_PARENT / "pyproject.toml").is_file():  # a checkout, which may not be installed
        return [python, _from_here(main)]
    return [python, "-m", "walker"]


def _shortest(executable: str, *names: str) -> str:
    """Return the first of the names by which the shell finds this executable, or else its path."""
    for name in names:
        found = shutil.which(name)
        # The folders must agree too: a virtual environment's Python is a link to one that lacks its packages.
        if found and Path(found).samefile(executable) and Path(found).parent.samefile(Path(executable).parent):
            return name
    return _from_here(Path(executable))


def _from_here(path: Path) -> str:
    """Return a path as it is typed in the working folder: relative if it lies under that folder."""
    if not path.is_relative_to(Path.cwd()):
        return str(path)
    relative = path.relative_to(Path.cwd())
    is_on_its_own = len(relative.parts) == 1 and relative.suffix != ".py"  # the shell would look for it on the PATH
    return f"./{relative}" if is_on_its_own else str(relative)
