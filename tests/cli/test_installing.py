"""Wheels alone suffice, as far as the installed packages' metadata can tell."""

import tomllib
from importlib.metadata import requires

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.conftest import ROOT


def needed_for(lines):
    found, waiting = set(), [Requirement(line) for line in lines]
    while waiting:
        wanted = waiting.pop()
        for extra in {"", *wanted.extras}:
            if (key := (canonicalize_name(wanted.name), extra)) not in found:
                found.add(key)
                others = map(Requirement, requires(wanted.name) or [])
                waiting += [each for each in others if not each.marker or each.marker.evaluate({"extra": extra})]
    return {name for name, _ in found}


def test_nothing_brings_in_swig_or_the_box2d_that_needs_it():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pinned = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if line[:1].isalpha()]
    assert {canonicalize_name(Requirement(line).name) for line in declared} <= needed_for(pinned)
    assert "box2d" in needed_for(declared)
    assert not {"swig", "box2d-py"} & needed_for(declared + pinned)
