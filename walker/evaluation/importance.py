"""How much each gene mattered, worked out from the candidates that a search has already trained.

A forest of extra trees learns to predict a candidate's rank from its genes. A gene's importance is how much worse the
forest predicts candidates that it has not seen, once that gene's values are shuffled among them. Ranks let a
log-scaled gene, a pruned candidate and a failed one count without a made-up number.

With few candidates, a forest finds some importance in pure noise. So an F-test says which genes are beyond chance.
It compares candidates only within a generation, or a gene that drifted would seem to cause the search's progress.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from walker.evaluation.statistics import CONFIDENCE

FEWEST_CANDIDATES = 12
FOLDS, TREES, SHUFFLES = 5, 30, 8

Row = Mapping[str, str]  # of candidates.csv
Finding = dict[str, Any]  # on one gene


class Merit(NamedTuple):
    """Sorts candidates as the search does: failures are worst, then those that do not walk, and then the pruned."""

    has_fitness: bool = False
    walks: bool = False
    had_all_steps: bool = False
    fitness: float = 0.0


class Sample(NamedTuple):
    """One candidate, with the cells of its genes."""

    cells: tuple[str, ...]
    merit: Merit


Brood = tuple[Sample, ...]  # the candidates that were bred in one generation of one search


def _number(cell: str | None) -> float:
    try:
        return float(cell or "nan")
    except ValueError:
        return math.nan


def genes_in(rows: Sequence[Row]) -> list[str]:
    """Return the names of the genes, whose columns in candidates.csv lie between `parents` and `fitness`."""
    columns = list(rows[0]) if rows else []
    if not {"generation", "candidate", "parents", "fitness"} <= set(columns):
        return []
    return columns[columns.index("parents") + 1 : columns.index("fitness")]


def _merit(row: Row) -> Merit:
    fitness = _number(row["fitness"])
    if not math.isfinite(fitness):
        return Merit()
    return Merit(True, row.get("walks", "").lower() != "false", row.get("status") != "stopped", fitness)


def _broods(rows: Sequence[Row], genes: Sequence[str]) -> list[Brood]:
    """Return each generation's new candidates. An elite's later tests are left out, as they are not new trainings."""
    cells = {row["candidate"]: tuple(row[gene] for gene in genes) for row in rows}
    broods = defaultdict(list)
    for row in rows:
        own = cells[row["candidate"]]
        is_failed_retest = row.get("status") == "failed" and cells.get(row["parents"]) == own
        if row.get("status") not in ("elite", "centre") and not is_failed_retest:
            broods[row["generation"]].append(Sample(own, _merit(row)))
    return [tuple(brood) for brood in broods.values() if len(brood) > 1]


def centred_ranks(values: Sequence[Any]) -> np.ndarray:
    """Return ranks scaled to lie between −0.5 and 0.5. Equal values share their mean rank."""
    order = {value: place for place, value in enumerate(sorted(set(values)))}
    places = np.array([order[value] for value in values])
    counts = np.bincount(places)
    ranks = (counts.cumsum() - (counts - 1) / 2)[places]
    return np.asarray((ranks - 0.5) / len(values) - 0.5)


def _ranks_within(broods: Sequence[Sequence[Any]]) -> np.ndarray:
    return np.concatenate([centred_ranks(brood) for brood in broods])


class _Column(NamedTuple):
    """One gene's values in all the broods."""

    overall: np.ndarray  # ranks among all the candidates, which show a peak
    within: np.ndarray  # ranks within each brood, which show a slope even while the search climbs it
    terms: np.ndarray  # what the F-test fits


def _column(broods: Sequence[Brood], gene: int) -> _Column:
    cells = [sample.cells[gene] for brood in broods for sample in brood]
    if not np.isfinite([_number(cell) for cell in cells]).all():  # choices, which have no order
        is_choice = np.equal.outer(cells, sorted(set(cells)))
        return _Column(centred_ranks(cells), np.zeros(len(cells)), is_choice.astype(float))
    overall = centred_ranks([float(cell) for cell in cells])
    within = _ranks_within([[float(sample.cells[gene]) for sample in brood] for brood in broods])
    return _Column(overall, within, np.column_stack([within, overall, overall**2]))


def _p_value(terms: np.ndarray, known: np.ndarray, ranks: np.ndarray) -> float:
    """Return the chance that `terms` would add so much to a fit of the ranks by the `known` ones: an F-test."""
    from scipy.special import fdtrc

    def fit(columns: np.ndarray) -> tuple[float, int]:
        weights, _, independent, _ = np.linalg.lstsq(columns, ranks)
        return float(np.sum((ranks - columns @ weights) ** 2)) + 1e-9, len(ranks) - int(independent)

    error_before, freedom_before = fit(known)
    error, freedom = fit(np.column_stack([known, terms]))
    added = freedom_before - freedom
    if not (added and freedom):
        return 1.0
    return float(fdtrc(added, freedom, max(error_before - error, 0) / added / (error / freedom)))


def _beyond_chance(columns: Sequence[_Column], broods: Sequence[Brood], ranks: np.ndarray) -> dict[int, str | None]:
    """Return the places of the genes that matter, each with "larger" or "smaller" if that is the fitter way.

    The clearest gene goes first, and each further one must add to those before it. So a gene that was only inherited
    together with one that matters does not count.
    """
    chance = (1 - CONFIDENCE) / len(columns)  # so that it holds for all the genes together
    known = np.eye(len(broods)).repeat([len(brood) for brood in broods], axis=0)  # a level for each brood
    found: dict[int, str | None] = {}
    while waiting := [gene for gene in range(len(columns)) if gene not in found]:
        p_value, gene = min((_p_value(columns[gene].terms, known, ranks), gene) for gene in waiting)
        if p_value >= chance:
            break
        within = columns[gene].within
        has_slope = _p_value(within, known, ranks) < chance
        found[gene] = ("larger" if within @ ranks > 0 else "smaller") if has_slope else None
        known = np.column_stack([known, columns[gene].terms])
    return found


def _cross_validate(features: np.ndarray, ranks: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the share of the ranks' variance that is predicted when held out, and each fold's importances."""
    # Importing scikit-learn takes about a second, which a training should not pay.
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.inspection import permutation_importance
    from sklearn.metrics import r2_score
    from sklearn.model_selection import KFold

    def score(forest: Any, held_out: np.ndarray, truth: np.ndarray) -> float:
        # Shuffling a gene that decides everything raises the squared error by twice the variance.
        return -float(np.mean((forest.predict(held_out) - truth) ** 2) / (2 * ranks.var()))

    predicted = np.empty_like(ranks)
    importances = []
    random = np.random.RandomState(0)
    for seen, unseen in KFold(FOLDS, shuffle=True, random_state=0).split(features):
        forest = ExtraTreesRegressor(TREES, min_samples_leaf=2, random_state=0).fit(features[seen], ranks[seen])
        predicted[unseen] = forest.predict(features[unseen])
        shuffled = permutation_importance(
            forest, features[unseen], ranks[unseen], scoring=score, n_repeats=SHUFFLES, random_state=random
        )
        # On average a shuffle leaves one candidate in its place, which counts in a small fold.
        importances.append(shuffled.importances_mean * len(unseen) / (len(unseen) - 1))
    return float(r2_score(ranks, predicted)), np.array(importances)


@lru_cache(maxsize=16)  # a run's result and its page ask for the same
def _measure(genes: tuple[str, ...], broods: tuple[Brood, ...], learns_on: bool) -> tuple[float | None, list[Finding]]:
    """Return the forest's held-out skill, and a row for each gene. There are none if all candidates tie."""
    merits = [[sample.merit for sample in brood] for brood in broods]
    ranks = _ranks_within(merits)
    if not ranks.any():
        return None, []
    columns = [_column(broods, gene) for gene in range(len(genes))]
    if learns_on:
        features, target = [column.overall + column.within for column in columns], ranks
    else:
        features, target = [column.overall for column in columns], centred_ranks(list(chain(*merits)))
    skill, importances = _cross_validate(np.column_stack(features), target)
    mattered = _beyond_chance(columns, broods, ranks)
    rows: list[Finding] = [
        {
            "gene": name,
            "importance": float(importances[:, gene].mean()),
            "error": float(importances[:, gene].std(ddof=1)) / math.sqrt(FOLDS),
            "matters": gene in mattered,
            "fitter_when": mattered.get(gene),
        }
        for gene, name in enumerate(genes)
    ]
    return skill, sorted(rows, key=lambda row: (row["matters"], row["importance"]), reverse=True)


def gene_importance(tables: Sequence[Sequence[Row]], learns_on: bool = False) -> dict[str, Any]:
    """Return how much each gene mattered.

    Args:
        tables: the rows of candidates.csv, for each of some searches that have the same genes.
        learns_on: whether later generations have had more training, as with a shared policy or inherited weights.
            The forest then predicts only a candidate's rank within its generation.

    Returns:
        `candidates`: how many were counted. `walkers`: how many of those walked.
        `skill`: the share of the variance in rank that the forest predicts for held-out candidates.
        `genes`: a row for each, the most important first, or none if the candidates are too few. A row has the `gene`,
        its `importance` with that figure's standard `error` over the folds, whether it `matters` beyond chance, and
        whether candidates are `fitter_when` it is larger or smaller.
    """
    genes = max(map(genes_in, tables), key=len, default=[])
    broods = tuple(brood for rows in tables if genes and genes_in(rows) == genes for brood in _broods(rows, genes))
    samples = [sample for brood in broods for sample in brood]
    skill, rows = _measure(tuple(genes), broods, learns_on) if len(samples) >= FEWEST_CANDIDATES else (None, [])
    walkers = sum(sample.merit.walks for sample in samples)
    return {"candidates": len(samples), "walkers": walkers, "skill": skill, "genes": [dict(row) for row in rows]}
