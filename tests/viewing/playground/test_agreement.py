"""The page's simulator and networks, against Python's."""

import numpy as np
import pytest

from tests.viewing.playground.kit import action_gap, cpu_returns, page_returns, playground, single_steps, write_page
from walker.physics.rules import RESTARTED, STAGNATED
from walker.physics.state import STATUS

pytestmark = pytest.mark.slow
NETWORKS = {
    "plain": {},
    "stacked": {"stack_frames": 3, "hidden_layers": 3},
    "convolutional": {"model": "CONV", "stack_frames": 4, "lstm_size": 0},
    "recurrent": {"lstm_size": 8},
    "dead zone": {"dead_zone": 0.2},
    "all": {"model": "CONV", "stack_frames": 2, "lstm_size": 8, "dead_zone": 0.1},
}


def test_single_steps_agree_with_the_cpu_as_a_gpus_must(browser, tmp_path):
    with playground(browser, write_page(tmp_path / "page.html", "stock")) as page:
        expected, found = single_steps(page, 100)
    assert {RESTARTED, STAGNATED} <= set(found[1:, :, STATUS].ravel())
    is_close = np.abs(found - expected).max(axis=-1) < 2e-3
    assert is_close.mean() > 0.97
    assert is_close[expected[..., STATUS] == RESTARTED].mean() > 0.97


def test_each_kind_of_network_acts_as_load_policy_does(browser, tmp_path, make_model):
    models = [make_model(f"{name}.pt", **options) for name, options in NETWORKS.items()]
    models += ["robust", "thrifty-hardcore"]
    with playground(browser, write_page(tmp_path / "page.html", *models)) as page:
        gaps = {model: action_gap(page, lane, model) for lane, model in enumerate(models)}
    assert max(gaps.values()) < 1e-4, gaps


@pytest.mark.parametrize("model", ["stock-grass", "evolved-wild"])
def test_the_mean_return_is_the_fast_simulators(browser, tmp_path, model):
    with playground(browser, write_page(tmp_path / "page.html", model)) as page:
        found = page_returns(page, 50)
    gaps = found - cpu_returns(model, 50)
    assert found.max() > 300
    assert abs(gaps.mean()) < 3 * gaps.std(ddof=1) / len(gaps) ** 0.5
    assert np.median(np.abs(gaps)) < 10  # or a wide spread could hide a fault
