from walker.cli.options import Parser
from walker.cli.summary import say_where, score_line
from walker.cli.terminal import Terminal
from walker.config.evolution import EvolveConfig

EPILOG = """\
The genes are the body, lr, gamma, tau, entropy_coef and num_steps, or those in the [genes] table of --config.
An option that you give is fixed for every candidate, and not searched."""


def run(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("evolve", epilog=EPILOG)
    parser.add_argument("--resume", metavar="RUN", help="continue a run; budgets, workers and tests may be given anew")
    parser.add_settings(EvolveConfig, leave_out=["genes"])
    parsed, given = parser.read(arguments)

    from walker.evolution.evolve import evolve

    result = evolve(given, terminal, parsed.resume)
    terminal.say(
        f"Evolved {result['generations']} generations, {result['steps']:,} steps, in {result['seconds']:.0f} s. "
        f"The winner is candidate {result['best_candidate']}, with fitness {result['fitness']:.1f}:"
    )
    terminal.table(["gene", "value"], list(result["best_genes"].items()))
    if "pareto_front" in result:
        front = " ".join(map(str, result["pareto_front"]))
        terminal.say(f"Pareto front of fitness against {result['objective']}: candidates {front}.")
    terminal.say(score_line(result))
    if result["baseline_score"] is not None:
        terminal.say(
            f"Baseline {result['baseline_score']:.1f} ± {result['baseline_score_std']:.1f}, "
            f"after the same {result['lineage_steps']:,} steps."
        )
    terminal.say(result["verdict"])
    say_where(terminal, result)
