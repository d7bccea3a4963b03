"""The `evolve` command, and its closing lines."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from walker.cli.options import Parser
from walker.cli.summary import say_where, score_line
from walker.cli.terminal import Terminal
from walker.config.evolution import EvolveConfig
from walker.evaluation.wording import score_words
from walker.reporting.gene_words import gene_label
from walker.runs.lifecycle import as_argument
from walker.support.program import command

EPILOG = """\
It searches the body, lr, final_effort_weight, final_std_floor and speed_limit. With --preset plain or your own reward,
network or learner, it searches the body, lr, gamma, tau, entropy_coef and num_steps. With --shared_policy, it searches
only the body. A [genes] table in --config replaces these genes. An option that you give is fixed, and not searched."""


def run(arguments: list[str], terminal: Terminal) -> None:
    """Read the options of `evolve`, run the evolution, and print its result."""
    parser = Parser("evolve", epilog=EPILOG)
    parser.add_argument(
        "--resume", metavar="RUN", help="continue this run; you may change its budgets, workers and tests"
    )
    parser.add_settings(EvolveConfig, leave_out=["genes"])
    parsed, given = parser.read(arguments)

    from walker.evolution.evolve import evolve

    result = evolve(given, terminal, parsed.resume)
    if result["best_candidate"] is None:
        terminal.say(f"{result['verdict']}\nLogs:   {result['logs']}")
        return
    chosen = "There is no winner that walks. best.pt is" if result.get("walks") is False else "The winner is"
    terminal.say(
        f"Evolved {result['generations']} generations, {result['steps']:,} steps, in {result['seconds']:.0f} s. "
        f"{chosen} candidate {result['best_candidate']}, with fitness {result['fitness']:.4g}:"
    )
    _say_genes(terminal, result)
    _say_other_walkers(terminal, result)
    terminal.say(score_line(result))
    _say_baseline(terminal, result)
    terminal.say(result["verdict"])
    if "answer" in result:  # an earlier release gave none
        _say_answer(terminal, result)
    say_where(terminal, result)


def _say_answer(terminal: Terminal, result: Mapping[str, Any]) -> None:
    """Print how much each gene mattered, and then which settings to use."""
    from walker.reporting.answer import WINNER_FILE
    from walker.reporting.gene_findings import importance_words

    found = result["gene_importance"]
    terminal.say()
    if found["genes"]:
        rows = [(gene_label(row["gene"], result["genes"]), importance_words(row)) for row in found["genes"]]
        terminal.table(["gene", "importance, from 0 to 1"], rows)
    terminal.say(f"{found['verdict']}\n\n{result['answer']}")
    training = command(f"train --config {as_argument(Path(result['logs'], WINNER_FILE))}")
    anyway = "" if result["recommended"] == "winner" else " all the same"
    terminal.say(f"To train with the winner's settings{anyway}:\n  {training}\n")


def _say_genes(terminal: Terminal, result: Mapping[str, Any]) -> None:
    genes = result["best_genes"]
    effects = result["gene_effects"]
    if not effects:
        terminal.table(["gene", "value"], [(gene_label(name, genes), value) for name, value in genes.items()])
        return
    header = ["gene", "value", "change"]
    rows = []
    for each in effects:
        bound = f", at its {each['at_bound']} bound" if each.get("at_bound") else ""
        rows.append([each["label"], genes[each["gene"]], each["words"] + bound])
    if any(each["effect"] is not None for each in effects):
        header += ["effect", "95% interval"]
        for row, each in zip(rows, effects, strict=True):
            row.append(None if each["effect"] is None else f"{each['effect']:+.3g}")
            row.append(None if each["low"] is None else f"{each['low']:.3g} to {each['high']:.3g}")
    terminal.table(header, rows)
    terminal.say(result["gene_effects_method"])


def _say_other_walkers(terminal: Terminal, result: Mapping[str, Any]) -> None:
    """Say what the search has found besides its winner."""
    if "islands" in result:
        terminal.say(f"It comes from island {result['best_island']} of {len(result['islands'])}.")
    if "cells" in result:
        terminal.say(
            f"The archive over {' and '.join(result['measures'])} has {result['cells']} of {result['bins'] ** 2} cells "
            f"filled. Their models are in {Path(result['model']).with_name('cells')}."
        )
    if result.get("dropped_cells"):
        terminal.say(
            f"The search had filled {len(result['dropped_cells'])} more, but when their bodies were tested with the "
            "final policy, they landed in other cells or failed."
        )
    if "pareto_front" in result and result.get("walks") is not False:
        front = " ".join(map(str, result["pareto_front"]))
        terminal.say(f"Pareto front of fitness against {result['objective']}: candidates {front}.")


def _say_baseline(terminal: Terminal, result: Mapping[str, Any]) -> None:
    """Print the baseline's score, but only if it had as many steps as the winner."""
    steps = result["lineage_steps"]
    if result["baseline_score"] is not None and result["baseline_steps"] == steps:
        failure = " It did not learn to walk." if result.get("baseline_walks") is False else ""
        terminal.say(f"Baseline {score_words(result, 'baseline_score')}, after the same {steps:,} steps.{failure}")
