"""Which genes mattered."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from walker.evaluation.statistics import CONFIDENCE
from walker.reporting.candidates import Search, values
from walker.reporting.chart import BLUE, GREY, ORANGE, Axis, Chart
from walker.reporting.page import Figure, Section, Table, charted
from walker.reporting.wording import Record, counted, tooltip

FEWEST_CANDIDATES = 5


def _ranks(numbers: np.ndarray) -> np.ndarray:
    _, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[places])


def correlations(search: Search) -> dict[str, float]:
    """Spearman's, of each numeric gene with fitness, strongest first.

    Ranks are taken within each generation, or any gene that drifted would take the credit for the search's progress.
    """
    found: dict[str, float] = {}
    generations, fitness = (
        values(search.tested, "generation"),
        np.array([float(c.tests[0]["fitness"]) for c in search.tested]),
    )
    for gene in search.genes if len(search.tested) >= FEWEST_CANDIDATES else ():
        both = np.array([values(search.tested, gene), fitness])
        if np.isfinite(both).all():
            for among in (generations == generation for generation in np.unique(generations)):
                both[:, among] = [(_ranks(row) - 0.5) / len(row) - 0.5 for row in both[:, among]]
            if size := np.linalg.norm(both, axis=1).prod():
                found[gene] = float(both[0] @ both[1] / size)
    return dict(sorted(found.items(), key=lambda item: -abs(item[1])))


def _chance(search: Search, genes: int) -> float:
    """The correlation that chance alone seldom passes, in any of so many genes.

    With no link, a correlation's variance is 1 over its degrees of freedom. Each generation takes one.
    """
    freedom = max(len(search.tested) - len(set(values(search.tested, "generation"))), 1)
    return float(NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / (2 * max(genes, 1))) / np.sqrt(freedom))


def _finding(search: Search, found: dict[str, float], effects: Sequence[Record]) -> str:
    if measured := [each for each in effects if each["low"] is not None]:
        clear = [f"{each['words']} ({each['effect']:+.3g})" for each in measured if each["low"] > 0 or each["high"] < 0]
        return f"Beyond noise: {', '.join(clear)}." if clear else "No gene's effect is beyond noise."
    noise, among = _chance(search, len(found)), counted(len(search.tested), "candidate")
    links = [
        f"a {'larger' if value > 0 else 'smaller'} {search.genes[gene]}"
        for gene, value in found.items()
        if abs(value) > noise
    ]
    if links:
        return f"Fitter candidates tend to have {', '.join(links)}."
    return f"Among {among}, no gene's link with fitness stands out from chance." if search.tested else ""


def _correlation_chart(search: Search, found: dict[str, float]) -> Figure | None:
    labels, noise = [search.genes[gene] for gene in found], _chance(search, len(found))
    chart = Chart("How each gene goes with fitness", Axis("rank correlation"), Axis("", names=labels)).guide("x", 0)
    for label, colour, low, high in (
        ("fitter when larger", BLUE, noise, np.inf),
        ("fitter when smaller", ORANGE, -np.inf, -noise),
        ("could be chance", GREY, -noise, noise),
    ):
        bars = [(0, at - 0.35, value, at + 0.35) for at, value in enumerate(found.values()) if low <= value < high]
        chart.spans("rect", bars, label, colour, [tooltip({labels[round(bar[1])]: bar[2]}) for bar in bars])
    caption = (
        f"Among {counted(len(search.tested), 'candidate')}, each ranked within its own generation. Over all the genes, "
        f"chance alone gives up to about {min(noise, 1):.2f} either way. "
        "Genes are inherited together, so this shows a link, not a cause; and a gene that has settled near its "
        "best shows none."
    )
    return charted(chart, caption)


def _effect_chart(effects: Sequence[Record]) -> Figure | None:
    measured = [each for each in effects if each["effect"] is not None]
    axis = Axis("", names=[each["label"] for each in measured])
    chart = Chart("What each of the winner's genes is worth", Axis("gain over that gene at stock"), axis).guide("x", 0)
    tips = [
        f"{each['words']}\n{tooltip({name: each[name] for name in ('effect', 'low', 'high')})}" for each in measured
    ]
    intervals = [(each["low"], at, each["high"], at) for at, each in enumerate(measured)]
    chart.spans("rule", intervals, "effect, with its 95% interval", BLUE, tips)
    chart.dots([each["effect"] for each in measured], range(len(measured)), "effect, with its 95% interval", BLUE, tips)
    return charted(chart)


def _scatter(search: Search, gene: str) -> Figure | None:
    label = search.genes[gene]
    if np.isfinite(values(search.tested, gene)).any():
        axis = Axis(label, "any")
    else:
        axis = Axis(label, names=sorted({each.row[gene] for each in (*search.tested, *search.best)}))
    return charted(search.scatter(f"Fitness against {label}", gene, axis))


def gene_sections(search: Search) -> list[Section]:
    found, effects = correlations(search), search.result.get("gene_effects") or []
    columns = ("words", "value", "stock", "effect", "low", "high")
    rows = [[each[name] for name in columns] for each in effects]
    table = Table(("the winner's gene", *columns[1:]), rows).without_empty_columns()
    return [
        Section(
            "Which genes mattered",
            search.result.get("gene_effects_method") or "",
            figures=[_effect_chart(effects), _correlation_chart(search, found)],
            tables=[table],
            remarks=[_finding(search, found, effects)],
        ),
        Section(
            "Fitness against each gene",
            "The strongest link comes first.",
            figures=[_scatter(search, gene) for gene in dict.fromkeys([*found, *search.genes])],
            folded=True,
        ),
    ]
