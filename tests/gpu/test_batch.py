"""Walkers in a GPU's memory, against those of the CPU."""

import numpy as np
import pytest
import torch

from tests.physics.test_snapshots import check_format_1
from walker.learning.simulators import GpuBatch
from walker.physics.batch import WalkerBatch
from walker.physics.body import BODY_WIDTH, STOCK_BODY
from walker.physics.rules import RESTARTED, STAGNATED, Rules
from walker.physics.state import ACTION_SIZE, REPORT_WIDTH, STATUS
from walker.physics.terrain import GRASS_COURSE, HARDCORE_COURSE

COUNT = 70  # two blocks and a part of one
ARGUMENTS = range(COUNT), STOCK_BODY, [GRASS_COURSE, HARDCORE_COURSE] * (COUNT // 2), Rules(200, 40, 0.5)


def test_single_steps_agree_with_the_cpu_whichever_took_the_snapshot(gpu):
    cpu, card, random = WalkerBatch(*ARGUMENTS), GpuBatch(*ARGUMENTS, gpu), np.random.default_rng(0)
    expected, found = np.zeros((2, 100, COUNT, REPORT_WIDTH), np.float32)
    reports = torch.zeros(COUNT, REPORT_WIDTH, device=gpu)
    for step in range(len(found)):
        leader, follower = (cpu, card) if step % 2 else (card, cpu)
        assert follower.restore(leader.snapshot())
        actions = random.uniform(-1, 1, (COUNT, ACTION_SIZE)).astype(np.float32)
        legs = random.uniform(0.7, 1.3, (COUNT, BODY_WIDTH))
        for each in (cpu, card):
            each.assign(legs, ARGUMENTS[2][:: 1 if step % 3 else -1])
        cpu.step(actions, expected[step])
        card.step(torch.from_numpy(actions).to(gpu), reports)
        found[step] = reports.cpu().numpy()
    assert {RESTARTED, STAGNATED} <= set(found[1:, :, STATUS].ravel())
    # A card rounds differently, which now and then tips a contact the other way.
    assert np.mean(np.abs(found - expected).max(axis=-1) < 2e-3) > 0.97


def test_walkers_of_format_1_go_on_as_that_release_did(gpu):
    def play(card, actions):
        reports = torch.zeros(len(actions), card.count, REPORT_WIDTH, device=gpu)
        for given, written in zip(torch.tensor(actions, dtype=torch.float32, device=gpu), reports, strict=True):
            card.step(given, written)
        return reports.cpu().numpy()

    check_format_1(GpuBatch(range(35), STOCK_BODY, GRASS_COURSE, Rules(10), gpu), play)


def test_a_snapshot_of_another_size_is_refused(gpu):
    other = WalkerBatch([1], STOCK_BODY, GRASS_COURSE, Rules(10))
    assert not GpuBatch(*ARGUMENTS, gpu).restore(other.snapshot())


def test_rows_that_the_kernel_would_overrun_are_refused(gpu):
    actions, reports = torch.zeros(COUNT, ACTION_SIZE, device=gpu), torch.zeros(COUNT, REPORT_WIDTH, device=gpu)
    card = GpuBatch(*ARGUMENTS, gpu)
    for wrong in (reports[1:], reports.half(), reports.t().contiguous().t()):
        with pytest.raises(ValueError, match="contiguous float32"):
            card.step(actions, wrong)
