"""The commands that show or share what runs have made: `play`, `report`, `plot` and `export`."""

from typing import TYPE_CHECKING, Any

from walker.cli.options import Parser
from walker.cli.terminal import Terminal
from walker.config.viewing import ExportConfig, PlayConfig, PlotConfig, ReportConfig
from walker.errors import InputError

if TYPE_CHECKING:
    from walker.runs.folder import RunFolder

PLAY_EPILOG = """\
Each model keeps its own body and physics. All walk the first model's course, unless options say otherwise.
If there is no screen and you give neither --video nor --page, the walk is saved as walk.gif."""


def run_play(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("play", "[MODEL ...]", PLAY_EPILOG)
    about = "a run's name, a shipped model, or a .pt or .onnx file (default: the newest run's model)"
    parser.add_argument("models", metavar="MODEL", nargs="*", help=about)
    parser.add_settings(PlayConfig)
    parsed, given = parser.read(arguments)

    if given.get("page") is not None:
        from walker.viewing.playground.page import write_playground

        terminal.say(f"Playground: {write_playground(parsed.models, given, terminal)}")
        return

    from walker.evaluation.judge import conditions
    from walker.evaluation.wording import condition_words
    from walker.viewing.play import play

    showing = play(parsed.models, given, terminal)
    for label, walk in showing.walks:
        changes = condition_words(conditions(walk.course))
        terminal.say(f"{label}: return {walk.total:.1f} in {walk.steps} steps{changes}, {walk.ending or 'not over'}.")
    if showing.video is not None:
        terminal.say(f"Video: {showing.video}")


REPORT_EPILOG = """\
Without --out, the report of one run is report.html in its log folder.
A report of several runs goes into a new file next to the first run's log folder."""


def run_report(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("report", "RUN [RUN ...]", REPORT_EPILOG)
    parser.add_argument(
        "runs", metavar="RUN", nargs="+", help="a run's name or its log folder. The run need not have finished"
    )
    parser.add_settings(ReportConfig)
    parsed, given = parser.read(arguments)
    config = ReportConfig.build(given)
    if config.suite and len(parsed.runs) > 1:
        raise InputError("--suite scores one run's model: give one run")

    from walker.runs.folder import open_run
    from walker.runs.outputs import checked_output

    runs = [open_run(name, config.log_dir, given.get("model_dir")) for name in parsed.runs]
    out = None if config.out is None else checked_output("--out", config.out)
    if config.network is not None:
        config.network.load()

    from walker.reporting.report import write_report

    options: dict[str, Any] = {name: value for name, value in given.items() if name in {"suite", "episodes", "network"}}
    suite = _score_suite(runs[0], options, terminal) if config.suite else None
    terminal.say(f"Report: {write_report(runs, out, [config.network], suite)}")


def _score_suite(run: "RunFolder", options: dict[str, Any], terminal: Terminal) -> dict[str, Any]:
    """Score the run's model on a suite, and keep the result for its later pages."""
    from walker.evaluation.evaluate import evaluate
    from walker.reporting.suite_scores import model_digest, save_suite

    # This comes first, because a running training may replace the model while it plays.
    digest = model_digest(run.best_model)
    result = evaluate(run.best_model, options, terminal)
    try:
        save_suite(run, result, digest)
    except OSError as error:  # such as in someone else's folder
        terminal.note(
            f"Warning: the scores are on this page only, because they cannot be saved in {run.logs}: {error.strerror}"
        )
    return result


PLOT_EPILOG = """Runs that differ only in their seeds are drawn as their mean, with its 95% confidence interval.
For runs that trained on a range of tasks, --y mastered plots the share of test episodes with a return over 230.
For a run of compare --cross, the default figure shows each body's score in each world."""


def run_plot(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("plot", "RUN [RUN ...] --out FILE", PLOT_EPILOG)
    parser.add_argument(
        "runs",
        metavar="RUN",
        nargs="+",
        help="a run's name or its log folder. A batch, sweep or comparison stands for all its runs",
    )
    parser.add_settings(PlotConfig)
    parsed, given = parser.read(arguments)
    config = PlotConfig.build(given)
    if config.figure != "curves" and given.keys() & {"x", "y"}:
        raise InputError(f"--x and --y are the axes of curves: leave them out of --figure {config.figure}")

    from walker.runs.folder import open_run
    from walker.runs.outputs import checked_output

    runs = [open_run(name, config.log_dir) for name in parsed.runs]
    out = checked_output("--out", str(config.out))

    from walker.reporting.plots import learning_curves, task_picture, write_cross_plot, write_picture

    cross = (runs[0].result() or {}).get("cross")
    if cross and len(runs) == 1 and not given.keys() & {"x", "y", "figure", "labels"}:
        write_cross_plot(cross, out)
    elif config.figure == "curves":
        write_picture(learning_curves(runs, terminal, config.x, config.y, config.labels), out)
    else:
        write_picture(task_picture(runs, terminal, config.figure, config.labels), out)
    terminal.say(f"Plot: {out}")


EXPORT_EPILOG = """The ONNX model takes Gymnasium's observations as they are, and gives the actions.
A model with stacked frames or an LSTM also takes `state`, and gives `next_state`.
Pass zeros as `state` at the start of an episode, and after that the latest `next_state`."""


def run_export(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("export", "MODEL --onnx FILE", EXPORT_EPILOG)
    parser.add_argument("model", metavar="MODEL", help="a run's name, a shipped model, or a .pt file")
    parser.add_settings(ExportConfig)
    parsed, given = parser.read(arguments)
    config = ExportConfig.build(given)

    from walker.viewing.export import export

    path, signature = export(parsed.model, config)
    terminal.say(f"Wrote {path}. {signature}")
