"""`plot`: save a figure for a paper."""

from walker.cli.options import Parser
from walker.cli.terminal import Terminal
from walker.config.reporting import PlotConfig

EPILOG = """Runs that differ only in their seeds are drawn as their mean, with its 95% confidence interval.
A run of compare --cross gives its figure of bodies by worlds, unless --x or --y asks for its curves."""


def run(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("plot", "RUN [RUN ...] --out FILE", EPILOG)
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a run's name or its log folder; a group gives its runs")
    parser.add_settings(PlotConfig)
    parsed, given = parser.read(arguments)
    config = PlotConfig.build(given)

    from walker.runs.folder import open_run
    from walker.runs.outputs import checked_output

    runs = [open_run(name, config.log_dir) for name in parsed.runs]
    out = checked_output("--out", str(config.out))

    from walker.reporting.plots import learning_curves, write_cross_plot, write_picture

    cross = (runs[0].result() or {}).get("cross")
    if cross and len(runs) == 1 and not given.keys() & {"x", "y"}:
        write_cross_plot(cross, out)
    else:
        write_picture(learning_curves(runs, terminal, config.x, config.y), out)
    terminal.say(f"Plot: {out}")
