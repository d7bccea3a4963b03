"""The lines with which a command says what it is about to do."""

from collections.abc import Sequence

from walker.config.evolution import EvolveConfig
from walker.config.training import TrainConfig
from walker.runs.folder import RunFolder
from walker.tasks.rungs import RUNG
from walker.tasks.sets import describe_test_set


def preset_words(configs: Sequence[TrainConfig]) -> str:
    """Return words for the presets that these runs take their defaults from."""
    names = dict.fromkeys(config.preset for config in configs)
    return " and ".join(f"preset {name}" if name else "the defaults of an earlier release" for name in names)


def scoring_words(config: TrainConfig) -> str:
    """Return words for the test that ends a run."""
    return f"a test of {config.test_episodes:,} episodes on Box2D" if config.test_episodes else "no test on Box2D"


def task_words(config: TrainConfig) -> str:
    """Return a line on the tasks to train and test on, or nothing if all episodes are on one course."""
    if config.space.names == (RUNG.name,) and not config.test_on:
        return f"\nTasks: rungs up to the course, by curriculum {config.curriculum}; tested on the course itself."
    ranges = ", ".join(f"{name} {low:g} to {high:g}" for name, (low, high) in config.space.ranges.items())
    tested = describe_test_set(config.test_on) if config.test_on else "a fixed sample of them"
    trained = f"{ranges}, by curriculum {config.curriculum}" if ranges else "one course"
    return f"\nTasks: {trained}; tested on {tested}." if config.test_tasks else ""


def training_plan(run: RunFolder, config: TrainConfig) -> str:
    """Return the lines on a training: what learns with which preset, for how long, and on which tasks."""
    limits = f", or {config.max_seconds:g} s" if config.max_seconds else ""
    limits += ", or until it is solved" if config.stop_when_solved else ""
    return (
        f"Training {run.name}: {config.algo} with {config.model}, {preset_words([config])}, workers {config.workers}. "
        f"Logs: {run.logs}\nPlan: {config.total_steps:,} steps{limits}; then {scoring_words(config)}."
        f"{task_words(config)}"
    )


def group_plan(configs: Sequence[TrainConfig]) -> str:
    """Return a line on the members that a group has still to run. Each evolution later says more of itself."""
    steps = sorted({each.total_steps for each in configs if not isinstance(each, EvolveConfig)})
    evolutions = sum(isinstance(each, EvolveConfig) for each in configs)
    parts = [f"evolutions: {evolutions}"] if evolutions else []
    if steps:
        budgets = f"{steps[0]:,}" + (f" to {steps[-1]:,}" if len(steps) > 1 else "")
        parts.insert(0, f"trainings: {len(configs) - evolutions}, of {budgets} steps each")
    return f"Plan: {preset_words(configs)}; {'; '.join(parts)}."
