"""Confidence intervals, by Student's t."""

import math
from collections.abc import Sequence
from statistics import fmean, variance

import numpy as np

CONFIDENCE = 0.95


def t_critical(freedom: float) -> float:
    """Two-sided. With t = √freedom · tan(angle), the density is proportional to cos(angle)^(freedom − 1)."""
    edges = np.linspace(0, math.pi / 2, 100_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(CONFIDENCE * mass[-1], mass, edges[1:]))


def margin(values: Sequence[float]) -> float:
    """Half the interval of their mean. One value alone says nothing of the noise."""
    if len(values) < 2:
        return math.inf
    return t_critical(len(values) - 1) * math.sqrt(variance(values) / len(values))


def differ(first: Sequence[float], second: Sequence[float]) -> bool:
    """Welch's test of two independent samples."""
    if min(len(first), len(second)) < 2:
        return False
    gap, errors = abs(fmean(first) - fmean(second)), [variance(each) / len(each) for each in (first, second)]
    if not sum(errors):
        return gap > 0
    freedom = sum(errors) ** 2 / (errors[0] ** 2 / (len(first) - 1) + errors[1] ** 2 / (len(second) - 1))
    return gap > t_critical(freedom) * math.sqrt(sum(errors))


def baseline_verdict(winner: Sequence[float], baseline: Sequence[float]) -> str:
    """Both walked the same terrains, so their scores are compared in pairs."""
    if not winner:
        return "No verdict: the test on Box2D was skipped."
    if not baseline:
        return "No verdict: the baseline's training failed."
    gaps = [ours - theirs for ours, theirs in zip(winner, baseline, strict=True)]
    gap, noise = fmean(gaps), margin(gaps)
    found = f"The winner scores {abs(gap):.1f} {'more' if gap >= 0 else 'less'} than the baseline"
    if len(gaps) < 2:
        return f"{found}, which is within noise: one episode cannot tell them apart."
    side = "beyond" if abs(gap) > noise else "within"
    return f"{found}, which is {side} noise (±{noise:.1f} at 95% over {len(gaps)} episodes, one training each)."
