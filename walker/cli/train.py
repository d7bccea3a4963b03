"""The command `train`, which is the default one."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from walker.cli.options import COMMANDS, PROGRAM, Parser
from walker.cli.summary import network_in, say_where, score_line
from walker.cli.terminal import Terminal
from walker.config.toml import with_config_file
from walker.config.training import TrainConfig


def _outdated_defaults(parsed: Namespace, given: Mapping[str, Any]) -> list[str]:
    """Return the tuned defaults that a run's config.toml spells out, and that a new --algo or --env would move."""
    saved = with_config_file(TrainConfig, {"config": parsed.config})
    before, now = TrainConfig.tuned_defaults(saved), TrainConfig.tuned_defaults(given)
    if not before.keys() <= saved.keys():  # written by hand, so each value is meant
        return []
    return [name for name in now if getattr(parsed, name) is None and saved[name] == before[name] != now[name]]


def run(arguments: list[str], terminal: Terminal) -> None:
    """Read the options of `train`, run the training, and print its result."""
    commands = "\n".join(f"  {name:8}{command.about}" for name, command in COMMANDS.items())
    parser = Parser("train", epilog="A tuned default depends on the learner, the model and the course.")
    parser.usage = f"{PROGRAM} [COMMAND] [options]"
    parser.description = f"commands (each has its own --help):\n{commands}\n\nOptions take _ or -. Those of train:"
    parser.add_argument("--resume", metavar="RUN", help="continue a run; budgets, workers and tests may be given anew")
    parser.add_settings(TrainConfig)
    parsed, given = parser.read(arguments)
    if parsed.resume is None and (outdated := _outdated_defaults(parsed, given)):
        terminal.note(
            f"Warning: {parsed.config} fixes {', '.join(outdated)} at the defaults of its own run. "
            "Without those lines, they would be tuned for these options."
        )

    from walker.reporting.report import report_training
    from walker.training.train import train

    result = train(given, terminal, parsed.resume)
    report_training(result, terminal, *filter(None, [given.get("network") or network_in(result)]))
    terminal.say(f"Trained {result['steps']:,} steps in {result['seconds']:.0f} s; fitness {result['fitness']:.1f}.")
    if result.get("best_is_loaded_model"):
        terminal.say(
            "No check beat the loaded model, so best.pt is that model, unchanged. last.pt has the trained weights."
        )
    terminal.say(score_line(result))
    say_where(terminal, result)
