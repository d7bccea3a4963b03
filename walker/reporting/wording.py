"""How a page words numbers, courses, scores and fitness."""

import math
from collections.abc import Mapping
from typing import Any

from walker.envs.courses import SOLVED_EPISODES, SOLVED_SCORE
from walker.physics.body import Physics
from walker.physics.terrain import Terrain

Record = Mapping[str, Any]  # a result, or settings


def shown(value: object) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(shown, value))
    if isinstance(value, dict):
        return "; ".join(f"{name}\N{NO-BREAK SPACE}{shown(item)}" for name, item in value.items())
    if value is None or value == "" or (isinstance(value, float) and not math.isfinite(value)):
        return "–"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) and abs(value) >= 10_000 else str(value)


def tooltip(values: Mapping[str, object]) -> str:
    return "\n".join(f"{name}: {shown(value)}" for name, value in values.items() if value is not None)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def score_text(result: Mapping[str, Any], key: str = "score") -> str | None:
    if result.get(key) is None:
        return None
    spread = result.get(f"{key}_std")
    return f"{result[key]:.1f}" + ("" if spread is None else f"\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{spread:.1f}")


def physics_text(settings: Record) -> str:
    changed = [f"{name} × {shown(settings[name])}" for name in Physics._fields if settings.get(name, 1) != 1]
    return f" under changed physics ({', '.join(changed)})" if changed else ""


def course_text(settings: Record) -> str:
    """With all that sets it apart from Gymnasium's, but for the legs."""
    ground = ("difficulty", "level", *Terrain._fields)
    dials = [f"{name} {shown(settings[name])}" for name in ground if settings.get(name) is not None]
    text = settings.get("env", "BipedalWalker-v3") + (f" with {', '.join(dials)}" if dials else "")
    return str(text + physics_text(settings))


def fitness_is_return(settings: Record) -> bool:
    return bool(settings.get("fitness", "return") == "return")


def fitness_label(settings: Record) -> str:
    return f"fitness ({'mean return' if fitness_is_return(settings) else settings['fitness'].rpartition(':')[2]})"


def search_settings(settings: Record) -> Record:
    """For the fitness of an evolution's candidates. With a shared policy, a fall does not cost them its 100."""
    refunded = settings.get("shared_policy") and fitness_is_return(settings)
    return {**settings, "fitness": "return, with falls not charged"} if refunded else settings


def winner_settings(settings: Record, result: Record) -> Record:
    """An evolution's physics may be genes."""
    return {**settings, **result.get("best_genes", {}), **result.get("winner_settings", {})}


def score_sentence(subject: str, result: Record, settings: Record) -> str:
    if result.get("score") is None:
        return f"{subject} has no score, because the test on Box2D was skipped."
    episodes = result["episodes"]
    text = f"{subject} scores {score_text(result)} over {counted(episodes, 'episode')} of {course_text(settings)}"
    if result["solved"]:
        return f"{text}, which counts as solved."
    if episodes >= SOLVED_EPISODES:
        return f"{text}, short of the {SOLVED_SCORE:g} that counts as solved."
    if result["score"] >= SOLVED_SCORE:
        return f"{text}: too few episodes to call it solved, which takes {SOLVED_EPISODES}."
    return f"{text}: short of {SOLVED_SCORE:g}, and too few episodes to call it solved, which takes {SOLVED_EPISODES}."


def score_facts(result: Record) -> dict[str, object]:
    if result.get("score") is None:
        return {}
    solved = "yes" if result["solved"] else "no" if result["episodes"] >= SOLVED_EPISODES else "too few episodes"
    return {"score": score_text(result), "Box2D episodes": result["episodes"], "solved": solved}
