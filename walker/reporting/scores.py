"""How a page words a score and a fitness."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from walker.envs.courses import SOLVED_EPISODES, SOLVED_SCORE
from walker.physics.body import Physics
from walker.physics.terrain import Terrain
from walker.reporting.chart import BLUE, ORANGE, RED, Axis, Chart
from walker.reporting.formats import counted, score_text, shown
from walker.reporting.page import Section, Table, charted

Record = Mapping[str, Any]  # a result, or settings
ENDING_COLOURS = {"finished": BLUE, "fell": RED, "timed_out": ORANGE}
EPISODE = Axis("test episode, by its seed", "whole")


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


def fitness_chart(title: str, x: Axis, settings: Record, prefix: str = "") -> Chart:
    chart = Chart(title, x, Axis(prefix + fitness_label(settings)))
    return chart.solved() if fitness_is_return(settings) else chart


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


def final_test(result: Record) -> Section:
    scores, endings = np.array(result.get("episode_scores", [])), np.array(result.get("episode_endings", []))
    chart, rows = Chart("The test episodes", EPISODE, Axis("return on Box2D")).solved(), []
    for ending, count in Counter(endings.tolist()).most_common():
        returns, label = scores[endings == ending], ending.replace("_", " ")
        chart.dots(np.flatnonzero(endings == ending), returns, label, ENDING_COLOURS.get(ending))
        rows.append((label, count, returns.mean(), returns.min(), returns.max()))
    return Section(
        "The final test",
        "The score is the mean of these episodes. To watch one, give its seed to play --seed.",
        figures=[charted(chart)],
        tables=[Table(("ending", "episodes", "mean return", "lowest", "highest"), rows)],
    )
