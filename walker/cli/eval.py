"""The command `eval`, and its tables."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from walker.cli.eval_tables import say_models, say_suite
from walker.cli.options import Parser
from walker.cli.summary import score_line
from walker.cli.terminal import Terminal
from walker.config.scoring import EvalConfig
from walker.errors import InputError

EPILOG = """\
Each model is scored with the body, physics and course that it was trained on, unless options say otherwise.
An ONNX file from another program must map observations of shape [batch, 24] to actions of shape [batch, 4].
It is scored with the stock body, physics and course."""


def _gait_line(gait: dict[str, Any]) -> str:
    first, second = gait["duty_factor"]
    parts = [f"speed {gait['speed']:.2f} m/s", f"duty factors {first:.2f} and {second:.2f}"]
    if gait["stride_length"] is not None:
        parts.append(f"stride {gait['stride_length']:.2f} m")
    if gait["cost_of_transport"] is not None:
        parts.append(f"cost of transport {gait['cost_of_transport']:.2f}")
    return f"Gait: {', '.join(parts)}."


def _say_breakdown(terminal: Terminal, result: dict[str, Any]) -> None:
    from walker.evaluation.frontier import FRONTIER_NOTE

    def cell(value: Any) -> Any:
        return f"{value:.4g}" if isinstance(value, float) else value

    for title, rows in result["breakdown"].items():
        if rows:
            terminal.say(f"\n{title.replace('_', ' ').capitalize()}:")
            terminal.table([name.replace("_", " ") for name in rows[0]], [[*map(cell, row.values())] for row in rows])
    largest = ", ".join(f"{kind} {size:g}" for kind, size in result["frontier"].items())
    terminal.say(f"\nFrontier: {largest}.\n{FRONTIER_NOTE}")


def _run_several(names: Sequence[str], given: Mapping[str, Any], as_json: bool, terminal: Terminal) -> None:
    from walker.evaluation.evaluate import evaluate_models

    results = evaluate_models(names, given, terminal)
    results = [result | {"label": name} for name, result in zip(names, results, strict=True)]
    if as_json:
        terminal.say(json.dumps({"models": results}))
    else:
        say_models(terminal, results)


def _run_one(name: str, given: Mapping[str, Any], as_json: bool, terminal: Terminal) -> None:
    from walker.evaluation.evaluate import evaluate

    result = evaluate(name, given, terminal)
    if as_json:
        terminal.say(json.dumps(result))
    elif "suite" in result:
        say_suite(terminal, result)
    else:
        falls = f"{result['fall_rate']:.0%}"
        terminal.say(score_line(result))
        terminal.say(f"Median {result['score_median']:.1f}, SD {result['score_std']:.1f}; {falls} of episodes fell.")
        if "gait" in result:
            terminal.say(f"{_gait_line(result['gait'])}\nTrace: {result['trace']}")
        if "breakdown" in result:
            _say_breakdown(terminal, result)


def run(arguments: list[str], terminal: Terminal) -> None:
    """Read the options of `eval`, score the models, and print the result."""
    parser = Parser("eval", "MODEL [MODEL ...]", EPILOG)
    about = "a run's name, a shipped model, or a .pt or .onnx file. Several models are shown in one table"
    parser.add_argument("models", metavar="MODEL", nargs="+", help=about)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_settings(EvalConfig)
    parsed, given = parser.read(arguments)
    names = parsed.models
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"the model {repeated[0]} is named twice")
    if "grid" in given:
        from walker.cli.eval_grid import run_grid

        run_grid(names, given, parsed.json, terminal)
    elif len(names) > 1:
        _run_several(names, given, parsed.json, terminal)
    else:
        _run_one(names[0], given, parsed.json, terminal)
