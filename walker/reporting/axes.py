"""A chart's axis: round ticks that enclose the data, and where a value falls along it."""

import math

import numpy as np
from numpy.typing import ArrayLike

TICKS = 6  # at most, roughly
LOG_RATIO = 20  # a range this wide is drawn by powers of ten, where that is allowed


def _label(value: float, largest: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value and 1e12 > largest >= (size if size > 1e3 else 1e4):
            return f"{value / size:.6g}{suffix}"
    return f"{value + 0.0:.6g}".replace("-", "−")


class Axis:
    """It runs from pixel `start` to pixel `end`. `scale` is linear, whole (numbers) or any (may be logarithmic)."""

    def __init__(self, values: np.ndarray, start: float, end: float, scale: str) -> None:
        self._start, self._end = start, end
        low, high = float(values.min()), float(values.max())
        self.logarithmic = scale == "any" and low > 0 and high > LOG_RATIO * low
        if self.logarithmic:
            low, high = math.log10(low), math.log10(high)
        if high - low <= 1e-4 * abs(high):
            margin = max(abs(high) / 10, 1.0 if scale == "whole" else 0.0) or 1.0
            low, high = (low if low == 0 else low - margin), high + margin
        least = max((high - low) / TICKS, 1.0 if scale == "whole" or self.logarithmic else 0.0)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
        ticks = step * np.arange(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
        self._low, self._high = ticks[0], ticks[-1]
        ticks = 10.0**ticks if self.logarithmic else ticks
        largest = np.abs(ticks).max()
        self.ticks = [(at, _label(tick, largest)) for at, tick in zip(self.place(ticks), ticks, strict=True)]

    def place(self, values: ArrayLike) -> list[float]:
        along = np.log10(values) if self.logarithmic else np.asarray(values, float)
        share = (along - self._low) / (self._high - self._low)
        return list(np.round(self._start + share * (self._end - self._start), 1).tolist())
