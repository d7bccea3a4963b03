"""A sweep's result as a PNG, for papers and docs."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from walker.envs.courses import SOLVED_SCORE
from walker.reporting.charts import COLOURS, GREY
from walker.support.files import write_atomically


def write_sweep_plot(scales: Sequence[Mapping[str, Any]], path: Path) -> None:
    """`scales` are as in a sweep's result.json. One with a single seed has no interval."""
    from matplotlib.figure import Figure  # slow to import, and pyplot would want a screen

    scored = sorted((scale for scale in scales if scale["scores"]), key=lambda scale: scale["scale_legs"])
    x, mean, low, high = (
        np.array([scale[name] for scale in scored], float) for name in ("scale_legs", "mean", "low", "high")
    )
    figure = Figure(figsize=(7, 4.2), dpi=120, layout="constrained")
    axes = figure.subplots()
    axes.axhline(SOLVED_SCORE, color=GREY, linestyle="--", linewidth=1, label=f"solved ({SOLVED_SCORE:g})")
    label = "mean, with its 95% confidence interval"
    axes.errorbar(x, mean, np.abs([mean - low, high - mean]), fmt="_-", color=COLOURS[0], capsize=5, label=label)
    seeds = np.array([(scale["scale_legs"], score) for scale in scored for score in scale["scores"]]).reshape(-1, 2)
    axes.scatter(seeds[:, 0], seeds[:, 1], s=18, color=COLOURS[1], alpha=0.8, zorder=3, label="one seed")
    axes.set(xlabel="scale_legs", ylabel="score on Box2D", title="Score against leg scale")
    axes.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    write_atomically(Path(path), picture.getvalue())
