"""Any legal input is safe, with Numba's bounds checks on and off."""

import os
import subprocess
import sys

import numpy as np
import pytest

from tests.conftest import ROOT
from tests.physics import wild
from tests.physics.rig import idle, new_batch, play
from walker.errors import RunError
from walker.physics import cpu, state
from walker.physics.rules import RESTARTED, RUNNING, TIMED_OUT, Rules

LOAD = "import sys, tests.physics.wild as wild; assert wild.is_bounds_checked() and 'numba' not in sys.modules"


def test_nothing_is_read_or_written_out_of_bounds(tmp_path):
    """The one compilation also serves to test the cache: two processes find it cold, and a third warm."""
    cache = tmp_path / "caché dir"
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(cache)}

    def start(*arguments):
        return subprocess.Popen([sys.executable, *arguments], cwd=ROOT, env=environment)

    with start("-m", "tests.physics.wild") as checks, start("-c", LOAD) as rival:
        assert (checks.wait(), rival.wait()) == (0, 0)
    (compiled,) = cache.glob("*.bin")
    written = compiled.stat().st_mtime_ns
    assert start("-c", LOAD).wait() == 0
    assert compiled.stat().st_mtime_ns == written
    assert compiled.name != cpu.simulator_code().path.name


def test_the_usual_code_has_no_bounds_checks():
    assert wild.is_bounds_checked() == (os.environ.get("NUMBA_BOUNDSCHECK") == "1")


@pytest.mark.parametrize("seed", range(6, 10))
def test_wild_episodes_stay_finite(seed):
    wild.check_wild_episodes(seed)


def test_full_contact_slots_keep_the_pieces_furthest_right():
    wild.check_crowded_slots()


def test_a_walker_under_the_ground_falls_until_the_time_limit():
    batch = new_batch([0], rules=Rules(2000))
    idle(batch)
    batch.blocks["bodies"]["y"] -= 20
    reports = idle(batch, 2001)[:, 0]
    assert np.isfinite(reports).all()
    assert list(reports[:, state.STATUS]) == [RUNNING] * 1999 + [TIMED_OUT, RESTARTED]


def test_a_nan_that_training_lets_through_does_not_spoil_the_state():
    assert np.isfinite(play(new_batch([0]), np.full((20, 1, 4), np.nan))).all()


def test_a_cache_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RunError, match=r"file.*NUMBA_CACHE_DIR"):
        cpu.simulator_code()._replace(path=tmp_path / "file" / "simulator.bin").read()
