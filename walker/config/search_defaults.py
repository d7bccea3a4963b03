"""Computes an evolution's own defaults: its budgets, how it breeds, and its genes."""

from collections.abc import Mapping, Sequence
from typing import Any

from walker.config.defaults import Tuned
from walker.config.genes import LEG_GENES, SEGMENT_BOUNDS, Table, body_genes, tuned_genes, wide_genes
from walker.config.origins import CHOSEN, COMPUTED, LOADED, Decision
from walker.support.user_code import UserCode
from walker.tasks.space import read_ranges

MOST_STEPS = 10**13
SHORTENED_SHARE = 0.2  # a candidate whose weights will be trained further gets this share of a usual training's steps
FINAL_MULTIPLE = 4  # the winner's final training is this many times as long as a shortened candidate's
WIDE_SEARCH = {"population": 12, "generations": 4}  # wide ranges hold many settings that never walk
FEWEST_SHARED_GENERATIONS, MOST_SHARED_GENERATIONS = 4, 100


def _decide_shared_budget(decided: Decision, tuned: Tuned) -> None:
    """Decide a shared policy's total_steps.

    By default it is a few times the steps of one training. If steps_per_candidate is given, it follows from that.
    """
    steps = tuned["steps_multiple"][0] * tuned["total_steps"][0]
    if "steps_per_candidate" in decided:  # what the other kind of search would have spent
        steps = decided["population"] * decided["generations"] * decided["steps_per_candidate"]
        steps += decided.get("final_steps", 0)
    decided.offer(COMPUTED, {"total_steps": min(steps, MOST_STEPS)})


def _default_genes(decided: Decision, tuned: Tuned) -> Table:
    """Return the genes for the learner's settings.

    Their bounds are near the defaults if those have been tuned for this kind of run, and wide otherwise.
    """
    if decided["shared_policy"]:
        return {}
    has_own_code = any(isinstance(decided[name], UserCode) for name in ("reward", "network", "algo"))
    if tuned["is_tuned"][0] and not has_own_code:
        return tuned_genes(decided)
    decided.offer(COMPUTED, WIDE_SEARCH)
    return wide_genes(decided)


def decide_search(decided: Decision, tuned: Tuned) -> None:
    """Decide the options of the search that are still open. `tuned` has the preset's values for the starting body."""
    if decided["shared_policy"]:
        _decide_shared_budget(decided, tuned)
    for name, (value, origin) in tuned.items():
        if name not in ("total_steps", "step_test"):
            decided.offer(origin, {name: value})
    if decided["shared_policy"]:
        search_steps = (decided["search_share"] - decided["warmup_share"]) * decided["total_steps"]
        generations = round(search_steps / tuned["generation_steps"][0])
        generations = min(max(generations, FEWEST_SHARED_GENERATIONS), MOST_SHARED_GENERATIONS)
        decided.offer(COMPUTED, {"generations": generations})

    if "genes" not in decided:
        decided.offer(COMPUTED, {"genes": _default_genes(decided, tuned)})
    segment_bounds = tuned["segment_bounds"][0] if "segment_bounds" in tuned else SEGMENT_BOUNDS
    decided["genes"] = genes_for(decided["genes"], decided, decided.origins, segment_bounds)

    share = SHORTENED_SHARE if decided["inherit"] or decided["halving_rounds"] else tuned["candidate_share"][0]
    is_whole = share == 1 and "steps_per_candidate" not in decided
    decided.offer(COMPUTED, {"steps_per_candidate": round(share * tuned["total_steps"][0])})
    final_steps = 0 if is_whole else min(FINAL_MULTIPLE * decided["steps_per_candidate"], MOST_STEPS)

    population = decided["population"]
    elites = {
        "cma": 0 if decided["shared_policy"] else min(population - 2, 1),
        "nsga2": population // 2,
        "map_elites": 0,
    }
    is_near_a_body = decided["body"] == "segments" and "legs" in decided
    decided.offer(COMPUTED, {
        "final_steps": final_steps,
        "elites": elites.get(decided["strategy"], max(population // 4, 1)),
        # A policy copes badly with a new body, so inherited or loaded weights need a body close to their own.
        "body_spread": 0.04 if decided["load"] else 0.1 if is_near_a_body else 0.25,
        "body_mutation": 0.04 if decided["inherit"] or decided["load"] else 0.1,
    })  # fmt: skip


def genes_for(
    table: Table, chosen: Mapping[str, Any], origins: Mapping[str, str],
    segment_bounds: Sequence[float] = SEGMENT_BOUNDS,
) -> Table:  # fmt: skip
    """Return the genes of a search: the body's, and those in `table`.

    An option that was given or is varied is no gene.
    """
    settings = {name: entry for name, entry in table.items() if name not in ("legs", *LEG_GENES)}
    varied = read_ranges(chosen["vary"])
    of_body = body_genes(table, chosen, segment_bounds)
    genes = {name: entry for name, entry in of_body.items() if name in table or name not in varied}
    genes |= settings
    return {name: entry for name, entry in genes.items() if origins.get(name) not in (*CHOSEN, LOADED)}
