"""The names that the manual shows: all that users type and read.

A program that follows the manual of a release keeps working. So a name may leave these lists only where users gain by
it, and CHANGELOG.md then gives the upgrade step. No code is kept just to let the old name work. Saved models and runs
have a stronger promise, which tests/fixtures checks: they open in every later release.
"""

import inspect
import json
import re
from pathlib import Path

import gymnasium
import pytest

import walker
import walker.extend
from tests.conftest import flags
from tests.evolution.conftest import LEAST, inline, no_reports  # noqa: F401
from walker.cli.main import main
from walker.config.evolution import EvolveConfig
from walker.config.scoring import EvalConfig
from walker.runs.tables import read_rows

COURSE = """
    scale_legs legs env difficulty roughness stump_height pit_width stair_height stair_count stump_rate pit_rate
    stair_rate level torque motor_speed leg_density hull_density friction gravity network terrain track_height
    track_spacing push sensor_noise action_delay
"""
TRAINING = (
    COURSE
    + """
    resume config model stack_frames hidden_size lstm_size algo sim lr lr_schedule optimizer gamma tau entropy_coef
    value_loss_coef max_grad_norm num_steps num_envs epochs minibatch_size clip_range std_floor final_std_floor
    fall_penalty final_fall_penalty effort_weight final_effort_weight speed_limit normalize_rewards curriculum
    vary test_on max_episode_length stagnation_window stagnation_distance total_steps max_seconds stop_when_solved
    workers seed gpu_ids step_test tester_episodes test_episodes name log_dir model_dir load logger
    hidden_layers reward fitness upright_bonus training_roughness curriculum_ramp dead_zone preset cap_effort
    initial_std critic_size critic_sees_ground training_stump_rate raised_leg_penalty action_repeat
"""
)
OPTIONS = {
    "train": TRAINING,
    "evolve": TRAINING + """
        scheduler stall_seconds population generations steps_per_candidate first_steps final_steps strategy
        objective elites inherit body symmetric body_spread body_mutation stop_margin halving_rounds measures bins
        shared_policy warmup_share search_share candidate_episodes centre_rate islands confirm_seeds confirm_steps
        confirm_episodes effect_seeds
    """,
    "sweep": TRAINING + "seeds scheduler stall_seconds",
    "compare": re.sub(r"\b(load|max_seconds|stop_when_solved)\b", "", TRAINING)
    + "seeds scheduler stall_seconds cross",
    "batch": "resume config workers scheduler stall_seconds gpu_ids name log_dir model_dir",
    "eval": COURSE + """
        json config episodes seed workers breakdown breakdown_levels breakdown_episodes log_dir model_dir suite grid out
        trace
    """,
    "play": COURSE + "config log_dir model_dir video page seed",
    "logs": "follow config log_dir rank candidate status json",
    "report": "config log_dir model_dir out network suite episodes",
    "plot": "config log_dir out x y",
    "export": "config log_dir model_dir onnx network",
}  # fmt: skip
CHOICES = {
    "model": "MLP CONV",
    "algo": "a3c ppo",
    "env": "BipedalWalker-v3 BipedalWalkerHardcore-v3 BipedalWalkerLevel-v0 StumpTracks-v0",
    "sim": "fast box2d",
    "curriculum": "body none terrain learnable alp_gmm replay evolve",
    "optimizer": "Adam Muon RMSprop SGD",
    "lr_schedule": "linear constant",
    "logger": "console tensorboard wandb",
    "strategy": "ga cma nsga2 map_elites random",
    "objective": "leg_area energy",
    "body": "scale segments",
    "fitness": "return speed cost_of_transport",
}
NAMES = "InputError RunError batch compare evaluate evolve imitate load_policy load_runs make_sb3_env sweep train"
TABLES = "runs metrics ranks candidates generations"
EXTEND = """
    Body Candidate Child Disturbances Episode Experience Learner Level Physics PolicyLoss Showcase Strategy Task Terrain
    Track
"""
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
# What a run has besides, if release 0.2.0 or a later one started it.
NEW_SCORE = "score_median fall_rate "
NEW_GROUP = NEW_SCORE + "fitness physics best_runs "
NEW_IN_EVERY_RUN = {"run.json": "id", "identity.json": "id logs"}
NEW_FILES = {
    "train": {
        "result.json": NEW_SCORE + "physics",
        "rank_0.csv": """
            iteration rank_steps steps episode_return episode_length energy fell stagnated finished timed_out
            forward_speed policy_loss value_loss entropy kl clip_fraction explained_variance dropped_updates
        """,
    },
    "evolve": {
        "result.json": NEW_SCORE + """
            physics shared_policy winner_settings baseline_settings baseline_episode_endings baseline_steps
            confirmation gene_effects gene_effects_method
        """,
        "candidates.csv": "speed distance falls leg_length mean_return",
        "generations.csv": "steps",
    },
    "sweep": {"result.json": NEW_GROUP, "summary.csv": "fitness"},
    "batch": {"result.json": NEW_GROUP, "summary.csv": "fitness"},
    "compare": {
        "result.json": RESULT + NEW_GROUP + "best_run runs failed groups differences verdict total_steps seeds",
        "summary.csv": SUMMARY + " fitness group",
        "plan.toml": "",
    },
}  # fmt: skip
# And if this release did.
WALKS = "walks why_not score_low score_high "
NEWEST_FILES = {
    "train": {
        "result.json": WALKS + "best_is_loaded_model best_is_earlier_model preset ended_by total_steps",
        "metrics.csv": "effort_weight fall_penalty std_floor",
    },
    "evolve": {
        "result.json": WALKS + "preset out_of_time baseline_score_low baseline_score_high answer gene_importance",
        "winner.toml": "",
    },
    **{
        group: {"result.json": WALKS, "summary.csv": "walks score_low score_high baseline_score verdict"}
        for group in ("sweep", "batch", "compare")
    },
}
TRACE = """
    episode step time x y speed hull_angle contact_1 contact_2 hip_1_angle hip_1_speed hip_1_torque knee_1_angle
    knee_1_speed knee_1_torque hip_2_angle hip_2_speed hip_2_torque knee_2_angle knee_2_speed knee_2_torque
"""
LEVEL_CURRICULUM = {
    "levels.csv": """
        steps roughness pit_from pit_to stump_from stump_to stair_from stair_to stair_limit worth covered plays
    """,
    "metrics.csv": "mean_roughness mean_pit mean_stump mean_stair",
}
MAP_ELITES = {
    "result.json": "measures bins cells",
    "archive.csv": """
        cell candidate fitness legs leg_length leg_length_bin leg_length_low leg_length_high leg_area leg_area_bin
        leg_area_low leg_area_high
    """,
}


def missing_from(kind, logs, models, *more, first_release=False):
    """For each file of a finished run that is absent or lacks something, what it lacks."""
    missing, newer = {}, () if first_release else (NEW_IN_EVERY_RUN, NEW_FILES[kind])
    tables = (EVERY_RUN, FILES.get(kind, {}), *newer, *more)
    for name, promised in (item for table in tables for item in table.items()):
        path = Path(models if name.endswith((".pt", "identity.json")) else logs) / name
        if not path.exists():
            missing[name] = "the file"
        elif promised:
            found = json.loads(path.read_text()) if name.endswith(".json") else read_rows(path)[0]
            if lost := set(promised.split()) - set(found):
                missing[name] = lost | missing.get(name, set())
    return missing


@pytest.mark.parametrize("command", OPTIONS)
def test_commands_and_options(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help-all"])
    # Before Python 3.13, argparse repeats the value's name after each of an option's names.
    listed = re.findall(r"^  (?:--\w+(?: \S+)?, )?--\w+", capsys.readouterr().out, re.M)
    assert set(OPTIONS[command].split()) - set(re.findall(r"--(\w+)", " ".join(listed))) == set()


def test_the_keys_of_a_status(trained, cli):
    (status,) = json.loads(cli("logs", trained.logs, "--status", "--json").out)
    assert {"name", "state", "phase", "progress", "seconds_left", "ranks", "fitness", "score"} <= set(status)
    assert {"rank", "of", "steps_per_second", "seconds_since_seen", "silent"} <= set(status["ranks"][0])


def test_choices():
    for name, choices in CHOICES.items():
        assert [EvolveConfig.read_value(name, choice) for choice in choices.split()] == choices.split()


def test_python_names(trained):
    for module, names in ((walker, NAMES), (walker.extend, EXTEND)):
        assert set(names.split()) <= set(module.__all__) <= set(dir(module))
    assert list(inspect.signature(walker.evaluate).parameters)[:3] == ["policy", "episodes", "seed"]
    for function in (walker.train, walker.evolve, walker.sweep, walker.batch, walker.compare):
        assert "resume" in inspect.signature(function).parameters
    assert {"act", "reset", "legs", "physics", "settings"} <= set(dir(walker.load_policy(model=trained.model)))
    assert {f"walker/BipedalWalker{course}-v0" for course in ("", "Hardcore", "Level")} <= set(gymnasium.registry)
    assert all(hasattr(walker.load_runs(trained.logs), table) for table in TABLES.split())


def test_a_new_trainings_files_and_evals_json(trained, cli):
    assert missing_from("train", trained.logs, Path(trained.model).parent, NEWEST_FILES["train"]) == {}
    printed = json.loads(cli("eval", trained.model, "--episodes", 1, "--json").out)
    assert {*SCORE.split(), *NEW_SCORE.split(), *WALKS.split(), "env", "legs", "seed"} <= set(printed)


def test_an_imitations_files(cli):
    result = walker.imitate(policy="stock", name="run", log_dir="l", model_dir="m", total_steps=10, test_episodes=1)
    assert missing_from("train", "l/run", "m/run", NEWEST_FILES["train"]) == {"rank_0.csv": "the file"}  # no rank ran
    assert "imitated" in result


def test_a_new_groups_files(cli):
    Path("plan.toml").write_text("total_steps = 64\ntest_episodes = 1\ntester_episodes = 1\n[[run]]\nname = 'only'\n")
    walker.batch("plan.toml", name="run", workers=1)
    assert missing_from("batch", "logs/run", "models/run", NEWEST_FILES["batch"]) == {}


def test_a_trace_and_its_gait(trained, cli):
    printed = json.loads(cli("eval", trained.model, "--episodes", 1, "--trace", "trace.csv", "--json").out)
    assert {"speed", "duty_factor", "stride_length", "cost_of_transport"} <= set(printed["gait"])
    assert set(TRACE.split()) <= set(read_rows(Path("trace.csv"))[0])


def test_the_suites():
    assert [EvalConfig.read_value("suite", suite) for suite in ("dcd", "extreme")] == ["dcd", "extreme"]


def test_the_json_of_a_suite_and_a_grid(trained, cli):
    quick = "eval", trained.model, "--episodes", 1, "--workers", 1, "--json"
    printed = json.loads(cli(*quick, "--suite", "dcd").out)
    assert {"score", "suite", "suite_name", "suite_source", "suite_table"} <= set(printed)
    assert {"course", "score", "margin", "share_over_230", "fall_rate", "published"} <= set(printed["suite_table"][0])
    printed = json.loads(cli(*quick, "--grid", "torque=1:2:2").out)
    assert {"model", "simulator", "env", "episodes", "seed", "axes", "grid", "csv", "heat_map"} <= set(printed)
    columns = "torque return return_std fall_rate finish_rate distance episodes simulator"
    assert set(columns.split()) <= set(read_rows(Path("grid.csv"))[0])
    assert Path("grid.png").exists()


def test_a_new_evolutions_files_with_an_archive_and_a_confirmation(cli, inline):  # noqa: F811
    assert cli("evolve", *flags(**LEAST, strategy="map_elites", confirm_seeds=1, confirm_episodes=1)).status == 0
    assert missing_from("evolve", "logs/run", "models/run", MAP_ELITES, NEWEST_FILES["evolve"]) == {}
    result = json.loads(Path("logs/run/result.json").read_text())
    confirmation = result["confirmation"]
    assert {"seeds", "steps", "episodes", "winner", "baseline", "difference", "low", "high", "confirmed"} <= set(
        confirmation
    )
    assert {"scores", "mean", "median", "fall_rate", "failed"} <= set(confirmation["winner"])
    assert {"gene", "label", "words", "value", "stock", "effect", "low", "high"} <= set(result["gene_effects"][0])


def test_there_are_saved_files_of_a_release_to_open():
    assert list(Path(__file__).parent.glob("fixtures/*/actions.json"))
