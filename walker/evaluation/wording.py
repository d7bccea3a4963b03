"""How a result's score, and the conditions that it was measured under, are put into words."""

from collections.abc import Mapping
from typing import Any

from walker.evaluation.statistics import score_margin


def score_words(result: Mapping[str, Any], key: str = "score") -> str:
    """Return a score with its 95% interval, such as "327.7 ± 1.4". One episode gives no interval.

    Args:
        result: a run's or an eval's result, of any release.
        key: "score", or "baseline_score" for an evolution's baseline.
    """
    margin = score_margin(result[f"{key}_std"], result["episodes"])
    return f"{result[key]:.1f}" + ("" if margin is None else f" ± {margin:.1f}")


def _listed(settings: Mapping[str, Any]) -> str:
    def shown(value: Any) -> str:
        if isinstance(value, list | tuple):
            return " ".join(map(shown, value))
        return value if isinstance(value, str) else f"{value:g}"

    return ", ".join(f"{name} {shown(value)}" for name, value in settings.items())


def condition_words(result: Mapping[str, Any]) -> str:
    """Return words to follow a figure, which name the result's `ground` and `physics`. Empty if it has neither."""
    words = ""
    if result.get("ground"):
        words += f" on changed ground ({_listed(result['ground'])})"
    if result.get("physics"):
        words += f" under changed physics ({_listed(result['physics'])})"
    return words
