import json
from typing import Any

from walker.cli.options import Parser
from walker.cli.summary import score_line
from walker.cli.terminal import Terminal
from walker.config.scoring import EvalConfig


def _say_breakdown(terminal: Terminal, breakdown: dict[str, Any]) -> None:
    def cell(value: Any) -> Any:
        return f"{value:.4g}" if isinstance(value, float) else value

    for title, rows in breakdown.items():
        if rows:
            terminal.say(f"\n{title.replace('_', ' ').capitalize()}:")
            terminal.table([name.replace("_", " ") for name in rows[0]], [[*map(cell, row.values())] for row in rows])


def run(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("eval", "MODEL", "The body and the course are the model's own unless options say otherwise.")
    parser.add_argument("model", metavar="MODEL", help="a .pt file, a run's name, or a shipped model")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_settings(EvalConfig)
    parsed, given = parser.read(arguments)

    from walker.evaluation.evaluate import evaluate

    result = evaluate(parsed.model, given, terminal)
    if parsed.json:
        terminal.say(json.dumps(result))
        return
    terminal.say(score_line(result))
    _say_breakdown(terminal, result.get("breakdown", {}))
