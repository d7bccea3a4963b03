from walker.cli.options import COMMANDS, PROGRAM, Parser
from walker.cli.summary import say_where, score_line
from walker.cli.terminal import Terminal
from walker.config.training import TrainConfig


def run(arguments: list[str], terminal: Terminal) -> None:
    commands = "\n".join(f"  {name:8}{about}" for name, about in COMMANDS.items())
    parser = Parser("train", epilog="A tuned default depends on the learner, the model and the course.")
    parser.usage = f"{PROGRAM} [COMMAND] [options]"
    parser.description = f"commands (each has its own --help):\n{commands}\n\nOptions take _ or -. Those of train:"
    parser.add_argument("--resume", metavar="RUN", help="continue a run; budgets, workers and tests may be given anew")
    parser.add_settings(TrainConfig)
    parsed, given = parser.read(arguments)

    from walker.reporting.report import report_training
    from walker.training.train import train

    result = train(given, terminal, parsed.resume)
    report_training(result, terminal)
    terminal.say(f"Trained {result['steps']:,} steps in {result['seconds']:.0f} s; fitness {result['fitness']:.1f}.")
    terminal.say(score_line(result))
    say_where(terminal, result)
