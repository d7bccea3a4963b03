"""The command `train`, which is the default one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from walker.cli.options import COMMANDS, Parser
from walker.cli.summary import network_in, say_where, score_line
from walker.cli.terminal import Terminal
from walker.config.training import TrainConfig
from walker.runs.folder import RunFolder
from walker.runs.lifecycle import resume_arguments
from walker.support.program import command


def _say_training(terminal: Terminal, result: Mapping[str, Any]) -> None:
    """Print how far the training came. Say so if best.pt holds a model from before this training."""
    terminal.say(f"Trained {result['steps']:,} steps in {result['seconds']:.0f} s; fitness {result['fitness']:.1f}.")
    if result.get("ended_by") == "max_seconds":
        run = RunFolder(Path(result["logs"]), Path(result["model"]).parent, "train")
        terminal.say(
            f"max_seconds cut it off at {result['steps'] / result['total_steps']:.1%} of its {result['total_steps']:,} "
            f"steps. To go on: {command(resume_arguments(run))}"
        )
    if result.get("best_is_loaded_model"):
        terminal.say(
            "No check beat the loaded model, so best.pt is that model, unchanged. last.pt has the trained weights."
        )
    elif result.get("best_is_earlier_model"):
        terminal.say(
            "best.pt is still the model that the run had before it was resumed. last.pt has the later weights."
        )


def run(arguments: list[str], terminal: Terminal) -> None:
    """Read the options of `train`, run the training, and print its result."""
    commands = "\n".join(f"  {name:8}{each.about}" for name, each in COMMANDS.items())
    parser = Parser(
        "train", epilog="The defaults come from a preset. The ground decides which, unless you give --preset."
    )
    parser.usage = command("[COMMAND] [options]").replace("%", "%%")
    parser.description = (
        f"commands (each has its own --help):\n{commands}\n\nThe options of train (you may write - for _):"
    )
    parser.add_argument("--resume", metavar="RUN", help="continue this run; you may give it more steps or time")
    parser.add_settings(TrainConfig)
    parsed, given = parser.read(arguments)

    from walker.reporting.report import report_training
    from walker.training.train import train

    result = train(given, terminal, parsed.resume)
    report_training(result, terminal, *filter(None, [given.get("network") or network_in(result)]))
    _say_training(terminal, result)
    terminal.say(score_line(result))
    say_where(terminal, result)
