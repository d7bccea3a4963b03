"""An evolution's answer: whether to use its winner's settings, and the file that holds them."""

from collections.abc import Mapping
from typing import Any

import tomli_w

from walker.config.evolution import EvolveConfig
from walker.config.genes import body_options
from walker.config.origins import GIVEN
from walker.envs.score_interval import score_difference
from walker.reporting.gene_findings import importance_in
from walker.runs.folder import RunFolder
from walker.support.files import write_atomically

WINNER_FILE = "winner.toml"
WINNER, BASELINE = "winner", "baseline"  # as a result's `recommended`
OF_ONE_TRAINING = ("seed", "step_test")  # they would tie the file to one lucky draw, and to one worker
NOT_CONFIRMED = "That is not confirmed, because it rests on one training of each."
SMALL_LEAD = 5.0  # points: one under this that is within noise is not worth further tests
Record = Mapping[str, Any]
Judgement = tuple[str | None, str]  # whose settings to use, if the tests can say, and why


def _without(settings: Record, *names: str) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in names}


def _by_confirmation(found: Record) -> Judgement:
    """Judge by the fresh trainings of each side, none of which has failed."""
    ours, theirs = (found["seeds"] - found[side]["not_walking"] for side in (WINNER, BASELINE))
    walked = f"{ours} of {found['seeds']} fresh trainings walked with the winner's settings, and {theirs} without"
    if found["confirmed"]:
        return WINNER, f"fresh trainings confirm a gain of {found['difference']:.1f} points."
    if not ours and not theirs:
        return None, "no fresh training of either side learnt to walk."
    if ours < theirs:
        return BASELINE, f"{walked}."
    if not theirs:
        return WINNER, f"{walked}. The size of the gain is not confirmed."
    if found["difference"] <= 0:
        return BASELINE, f"in fresh trainings the winner's settings scored {-found['difference']:.1f} less."
    reason = f"fresh trainings did not confirm the winner's lead of {found['difference']:.1f}."
    return (BASELINE, reason) if found["difference"] < SMALL_LEAD else (None, f"{reason} Add more --confirm_seeds.")


def _by_one_training(result: Record) -> Judgement:
    """Judge by the winner's model and the baseline's."""
    if result["walks"] is False:
        if result["baseline_walks"]:
            return BASELINE, "the baseline learnt to walk, and the winner did not."
        return None, "the winner did not learn to walk."
    if None in (result["score"], result["baseline_score"]) or result["baseline_steps"] != result["lineage_steps"]:
        return None, "the winner was not scored against a baseline of equal steps."
    if result["baseline_walks"] is False:
        return WINNER, f"the winner walks, and the baseline did not learn to. {NOT_CONFIRMED}"
    baseline = {"episode_scores": result["baseline_episode_scores"], "physics": result["baseline_settings"]}
    gap = score_difference(result, baseline)
    if gap.mean <= 0:
        return BASELINE, f"nothing beat them. The winner scored {abs(gap.mean):.1f} less."
    if not gap.beyond_noise:
        reason = f"the winner's lead of {gap.mean:.1f} is within noise, so it is not confirmed."
        if gap.mean < SMALL_LEAD:
            return BASELINE, reason
        return None, f"{reason} Resume with more --test_episodes, or with --confirm_seeds."
    return WINNER, f"the winner scored {gap.mean:.1f} more than the baseline. {NOT_CONFIRMED}"


def _judge(result: Record, fitness: str) -> Judgement:
    sides = [_without(result[f"{side}_settings"], "total_steps", *OF_ONE_TRAINING) for side in (WINNER, BASELINE)]
    if sides[0] == sides[1] and result["walks"] is not False:
        return BASELINE, "nothing beat them. The winner is the candidate that has them."
    found = result["confirmation"]
    is_whole = found and not (found[WINNER]["failed"] or found[BASELINE]["failed"])
    recommended, reason = _by_confirmation(found) if is_whole else _by_one_training(result)
    if recommended == BASELINE and fitness != "return" and result["walks"] is not False:
        return None, "the winner leads by your own fitness, but only scores are compared, and those show no gain."
    return recommended, reason


def _baseline_words(config: EvolveConfig, baseline_settings: Record) -> str:
    """Name the baseline's settings. It has the options that the user fixed, except for the legs."""
    incidental = {*config.own_options(), *OF_ONE_TRAINING, "tester_episodes", "scale_legs", "legs"} - {"load"}
    given = [name for name in baseline_settings if config.origin(name) == GIVEN and name not in incidental]
    words = f"the defaults, with your own {', '.join(given)}" if given else "the defaults"
    has_own_legs = config.load is None and GIVEN in (config.origin("scale_legs"), config.origin("legs"))
    return f"{words}, on the stock body" if has_own_legs else words


def recommendation(result: Record, config: EvolveConfig) -> dict[str, Any]:
    """Return `recommended`, which is "winner", "baseline" or None, and the `answer` that says so in words."""
    recommended, reason = _judge(result, config.fitness)
    advice = {
        WINNER: "Use the winner's settings",
        BASELINE: f"Keep {_baseline_words(config, result['baseline_settings'])}",
        None: "The tests cannot say which settings to use",
    }
    return {"recommended": recommended, "answer": f"{advice[recommended]}: {reason}"}


def _winner_file(result: Record, answer: str) -> str:
    """Return the text of winner.toml: first what the search chose, and then the rest of the winner's training."""
    settings = _without(result["winner_settings"], *OF_ONE_TRAINING)
    genes = {name: settings[name] for name in body_options(result["best_genes"]) if name in settings}
    return (
        f"# The settings of an evolution's winner, for train --config.\n# {answer}\n\n"
        f"# Its genes\n{tomli_w.dumps(genes)}\n"
        f"# Its other settings\n{tomli_w.dumps(_without(settings, *genes))}"
    )


def write_answer(run: RunFolder, config: EvolveConfig, result: Record) -> dict[str, Any]:
    """Write winner.toml, and return the result's keys for the answer and for how much each gene mattered."""
    found = recommendation(result, config)
    write_atomically(run.logs / WINNER_FILE, _winner_file(result, found["answer"]))
    return found | {"gene_importance": importance_in([run])}
