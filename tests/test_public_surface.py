"""All that users type and read. A name may be added here, but none may ever be taken away."""

import inspect
import json
import re
from pathlib import Path

import gymnasium
import pytest

import walker
from walker.cli.main import main
from walker.config.evolution import EvolveConfig
from walker.runs.tables import read_rows

COURSE = """
    scale_legs legs env difficulty roughness stump_height pit_width stair_height stair_count stump_rate pit_rate
    stair_rate
"""
TRAINING = (
    COURSE
    + """
    resume config model stack_frames hidden_size lstm_size algo sim lr lr_schedule optimizer gamma tau entropy_coef
    value_loss_coef max_grad_norm num_steps num_envs epochs minibatch_size clip_range std_floor final_std_floor
    fall_penalty final_fall_penalty effort_weight final_effort_weight speed_limit normalize_rewards curriculum
    scale_range max_episode_length stagnation_window stagnation_distance total_steps max_seconds stop_when_solved
    workers seed gpu_ids step_test tester_episodes test_episodes name log_dir model_dir load logger
"""
)
OPTIONS = {
    "train": TRAINING,
    "evolve": TRAINING + """
        scheduler stall_seconds population generations steps_per_candidate first_steps final_steps strategy
        objective elites inherit body symmetric body_spread body_mutation stop_margin
    """,
    "sweep": TRAINING + "seeds scheduler stall_seconds",
    "batch": "resume config workers scheduler stall_seconds gpu_ids name log_dir model_dir",
    "eval": COURSE + """
        json config episodes seed workers breakdown breakdown_levels breakdown_episodes log_dir model_dir
    """,
    "play": COURSE + "config log_dir model_dir video seed",
    "logs": "follow config log_dir rank candidate",
    "report": "config log_dir model_dir",
    "export": "config log_dir model_dir onnx",
}  # fmt: skip
CHOICES = {
    "model": "MLP CONV",
    "algo": "a3c ppo",
    "env": "BipedalWalker-v3 BipedalWalkerHardcore-v3",
    "sim": "fast box2d",
    "curriculum": "none terrain legs both",
    "optimizer": "Adam RMSprop SGD",
    "lr_schedule": "linear constant",
    "logger": "console tensorboard wandb",
    "strategy": "ga cma nsga2",
    "objective": "leg_area energy",
    "body": "scale segments",
}
SCORE = "score score_std episodes solved model episode_scores episode_endings "
RESULT = SCORE + "format_version kind name logs steps seconds "
SUMMARY = "name kind state scale_legs seed score score_std steps seconds error"
# The keys or columns of each file. tests/fixtures checks them on every kind of run.
EVERY_RUN = {"run.json": "format_version kind models", "config.toml": "", "rank_0.log": "", "best.pt": ""}
FILES = {
    "train": {
        "result.json": RESULT + "fitness stopped_early",
        "metrics.csv": """
            iteration steps seconds steps_per_second fitness episode_return episode_length energy fell stagnated
            finished timed_out forward_speed policy_loss value_loss entropy kl clip_fraction explained_variance
            dropped_updates lr legs_level stump_level stairs_level pit_level
        """,
        "tester.log": "",
        "last.pt": "",
    },
    "evolve": {
        "result.json": RESULT + """
            best_candidate best_genes legs fitness lineage lineage_steps baseline_score baseline_score_std
            baseline_episode_scores verdict genes generations ended_by busy_share
        """,
        "candidates.csv": "generation candidate parents scale_legs fitness status seconds steps energy leg_area legs",
        "generations.csv": "generation best mean spread seconds",
        "tester.log": "",
        "baseline.pt": "",
        "last.pt": "",
    },
    "sweep": {"result.json": RESULT + "best_run runs failed scales verdict", "summary.csv": SUMMARY, "sweep.png": ""},
    "batch": {"result.json": RESULT + "best_run runs failed", "summary.csv": SUMMARY, "plan.toml": ""},
}  # fmt: skip


def missing_from(kind, logs, models):
    """For each file of a finished run that is absent or lacks something, what it lacks."""
    missing = {}
    for name, promised in (EVERY_RUN | FILES[kind]).items():
        path = Path(models if name.endswith(".pt") else logs) / name
        if not path.exists():
            missing[name] = "the file"
        elif promised:
            found = json.loads(path.read_text()) if name.endswith(".json") else read_rows(path)[0]
            if lost := set(promised.split()) - set(found):
                missing[name] = lost
    return missing


@pytest.mark.parametrize("command", OPTIONS)
def test_commands_and_options(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert set(OPTIONS[command].split()) - set(re.findall(r"^  --(\w+)", capsys.readouterr().out, re.M)) == set()


def test_choices():
    for name, choices in CHOICES.items():
        assert [EvolveConfig.read_value(name, choice) for choice in choices.split()] == choices.split()


def test_python_names(trained):
    assert {"InputError", "RunError", "evolve", "load_policy", "train"} <= set(walker.__all__) <= set(dir(walker))
    for function in (walker.train, walker.evolve):
        assert "resume" in inspect.signature(function).parameters
    assert {"act", "reset", "legs", "settings"} <= set(dir(walker.load_policy(model=trained.model)))
    assert {"walker/BipedalWalker-v0", "walker/BipedalWalkerHardcore-v0"} <= set(gymnasium.registry)


def test_a_new_trainings_files_and_evals_json(trained, cli):
    assert missing_from("train", trained.logs, Path(trained.model).parent) == {}
    printed = json.loads(cli("eval", trained.model, "--episodes", 1, "--json").out)
    assert {*SCORE.split(), "env", "legs", "seed"} <= set(printed)


def test_there_are_saved_files_of_a_release_to_open():
    assert list(Path(__file__).parent.glob("fixtures/*/actions.json"))
