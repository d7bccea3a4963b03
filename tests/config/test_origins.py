"""Settings are decided once, say where they came from, and are the same after saving."""

import math
import random
import tomllib
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import walker
from tests.config.kit import retune
from tests.conftest import TINY, flags
from walker.config import presets
from walker.config.evolution import EvolveConfig
from walker.config.experiments import SweepConfig
from walker.config.settings import with_config_file
from walker.config.training import TrainConfig
from walker.evolution.evolve import configure
from walker.evolution.jobs import JobFactory
from walker.runs.folder import create_run
from walker.runs.lifecycle import reopen_run
from walker.runs.tables import typed_rows
from walker.training.loading import loaded_options

HARDCORE, LEVELS = "BipedalWalkerHardcore-v3", "BipedalWalkerLevel-v0"
OF_TRAINING = {
    "preset": presets.PRESETS, "algo": ["a3c", "ppo"], "model": ["CONV"], "env": [HARDCORE, LEVELS], "sim": ["box2d"],
    "difficulty": [0.0, 1.0], "hull_density": [1.5, 2.5], "optimizer": ["Adam"], "lr": [0.0035, 0.001],
    "gamma": [0.9, 0.993], "final_effort_weight": [15.0, 60.0], "num_envs": [64, 512], "std_floor": [0.2],
    "load": ["stock"], "gpu_ids": [(0,)], "step_test": [7], "tester_episodes": [3], "total_steps": [10**5, 10**8],
    "vary": [("push=0:2",), ("gravity=1.2:2", "friction=0.5:1")], "test_on": [("sensor_noise=0:0.1:3",)],
}  # fmt: skip
OF_A_SEARCH = {
    "shared_policy": [True], "body": ["segments"], "inherit": [True], "confirm_steps": [6000],
    "genes": [
        {"algo": {"choices": ["a3c", "ppo"]}, "optimizer": {"choices": ["Adam", "Muon"]}},
        {"torque": {"low": 0.4, "high": 1}},
        {"final_effort_weight": {"low": 30, "high": 90}, "sim": {"choices": ["fast", "box2d"]}},
    ],
}  # fmt: skip
RENEWED = {"workers": [1, 3], "gpu_ids": [(-1,)], "test_episodes": [7], "max_seconds": [5.0], "logger": ["wandb"]}
RULES = {"when", "extends", "candidate_share", "steps_multiple", "generation_steps", "lr_share_without_muon"}
RULES |= {"is_tuned", "easy_load", "steps_multiple_per_load", "most_steps_multiple", "from_load", "full_load"}
RULES |= {"segment_bounds", "steps_per_tested_episode", "steps_between_checks_for_solving"}


def some_of(options, rng, chance=0.25):
    return {name: rng.choice(values) for name, values in options.items() if rng.random() < chance}


def trainings_of(config):
    """Every kind of training that the run would start."""
    if isinstance(config, SweepConfig):
        return [member.settings for member in config.members]
    if not isinstance(config, EvolveConfig):
        return [config]
    factory, rng = JobFactory(config, None), random.Random(0)
    space = factory.space
    genomes = [space.start, *([rng.random() for _ in space.genes] for _ in range(4))]
    jobs = [factory.candidate(id, 0, genome, None, 0.0) for id, genome in enumerate(genomes)]
    jobs += [factory.fresh_training(0, space.options(genomes[-1]), steps) for steps in (6000, 10**8)]
    return [config.training(total_steps=10**6), *(job.training for job in jobs)]


@pytest.mark.parametrize("seed", range(90))
def test_every_training_has_what_was_given_and_is_the_same_after_a_resume_under_other_presets(seed, cli, monkeypatch):
    rng = random.Random(seed)
    kind, settings = [("train", TrainConfig), ("evolve", EvolveConfig), ("sweep", SweepConfig)][seed % 3]
    config = None
    while config is None:
        given = some_of(OF_TRAINING, rng) | (some_of(OF_A_SEARCH, rng, 0.4) if kind == "evolve" else {})
        given = settings.read_values(given | {"name": "run"} | ({"scale_legs": [1, 1.4, 2]} if kind == "sweep" else {}))
        try:
            loaded = loaded_options({name: given[name] for name in given.keys() - {"scale_legs"}}) | {
                "scale_legs": None
            }
            config = configure(given) if kind == "evolve" else settings.build(given, loaded)
        except walker.InputError:
            continue
    before = trainings_of(config)
    of_the_run = {"name", *(EvolveConfig.own_options() if kind == "evolve" else ["scale_legs"])}
    for name in given.keys() & TrainConfig.model_fields.keys() - of_the_run:
        assert [getattr(each, name) for each in before] == [given[name]] * len(before), name
    assert {each.cap_effort for each in before} == {"final_effort_weight" not in {*given, *given.get("genes", {})}}

    run = create_run(kind, config, "")
    retune(monkeypatch, lr=0.123, gamma=0.5, num_envs=3, std_floor=1.0, total_steps=77, clip_range=1.0)
    ignored = {*RENEWED, "name"}
    for _ in range(2):
        renewed = some_of({name: RENEWED[name] for name in RENEWED.keys() & settings.renewable()}, rng, 0.5)
        run, config, _ = reopen_run(settings, kind, "run", renewed)
        run.reopen(config)
        for old, new in zip(before, trainings_of(config), strict=True):
            assert {name: value for name, value in new if value != getattr(old, name) and name not in ignored} == {}


@pytest.mark.parametrize(
    ("options", "preset"),
    [
        ({}, "grass"),
        ({"roughness": 2}, "grass"),
        ({"env": HARDCORE, "difficulty": 0}, "grass"),
        ({"level": [1, 0, 0, 0, 0, 0, 0, 1]}, "grass"),
        ({"difficulty": 1}, "hardcore"),
        ({"stump_height": 0.5}, "hardcore"),
        ({"env": HARDCORE}, "hardcore"),
        ({"env": LEVELS}, "levels"),
        ({"level": [9, 0, 0, 0, 0, 0, 0, 1]}, "course"),
        ({"terrain": [(0, 0), (50, 1)]}, "trail"),
        ({"env": LEVELS, "preset": "grass"}, "grass"),
    ],
    ids=str,
)
def test_the_real_ground_chooses_the_preset(options, preset):
    assert TrainConfig.build(options).preset == EvolveConfig.build(options).preset == preset


@pytest.mark.parametrize("env", ["BipedalWalker-v3", HARDCORE, LEVELS])
def test_the_budget_chooses_nothing_but_the_number_of_generations(env):
    options = {"env": env, "algo": "ppo", "shared_policy": True}
    short, long = (EvolveConfig.build(options | {"total_steps": steps}) for steps in (10**7, 10**9))
    assert {name for name, value in long if value != getattr(short, name)} == {"total_steps", "generations"}


def test_the_defaults_move_with_the_load_in_small_steps():
    configs = [TrainConfig.build({"hull_density": density}) for density in np.arange(1, 3, 0.01)]
    for name in ("upright_bonus", "std_floor", "effort_weight", "final_fall_penalty", "lr", "total_steps"):
        values = [getattr(config, name) for config in configs]
        assert max(abs(b - a) for a, b in pairwise(values)) < 0.03 * abs(values[-1] - values[0]), name


@pytest.mark.parametrize(("cores", "given", "millions"), [(2, {}, 10), (8, {}, 20), (8, {"workers": 1}, 10)])
def test_many_workers_keep_the_whole_budget_to_solve_hardcore(monkeypatch, cores, given, millions):
    monkeypatch.setattr("walker.config.defaults.usable_cores", lambda: cores)
    config = TrainConfig.build({"env": HARDCORE, "algo": "ppo", "stop_when_solved": True} | given)
    assert config.total_steps == millions * 10**6


def test_a_gpus_budget_follows_the_course_and_the_body_and_gets_the_usual_checks():
    grass, *harder = (
        TrainConfig.build({"algo": "ppo", "gpu_ids": 0} | options)
        for options in ({}, {"env": HARDCORE}, {"scale_legs": 2})
    )
    assert all(config.total_steps > grass.total_steps for config in harder)
    short = TrainConfig.build({"algo": "ppo", "gpu_ids": 0, "total_steps": 5 * 10**6})
    checks = math.ceil(short.total_steps / (short.step_test * short.num_envs * short.num_steps))  # one ends the run
    assert 4 <= checks <= 20


def test_a_shared_policy_keeps_the_cap_on_workers_unless_they_are_given(monkeypatch):
    monkeypatch.setattr("walker.config.family.usable_cores", lambda: 12)
    usual, given = (EvolveConfig.build({"shared_policy": True, "workers": workers}) for workers in (None, 12))
    assert (usual.workers, usual.placement, given.placement) == (12, {"workers": 8}, {"workers": 12})


@pytest.mark.parametrize("name", presets.PRESETS)
def test_a_preset_holds_only_options_and_the_numbers_of_rules(name):
    conditions = {"a3c", "ppo", "CONV", "heavy_load", "full_length", "shared_policy", "varied", "hard_course"}
    conditions |= {"solving"} | presets.OVERRIDING
    for section in presets.read_preset(name).values():
        assert set(section["when"]) <= conditions
        options = {key: value for key, value in section.items() if key not in RULES}
        assert EvolveConfig.read_values(options) == options
    assert all(
        value is not None for key, value in TrainConfig.build({"preset": name}) if TrainConfig.option_of(key).is_tuned
    )


def test_config_toml_says_where_each_value_came_from():
    given = {"load": "legs1.2", "algo": "ppo"}
    saved = tomllib.loads(tomli_w.dumps(TrainConfig.build(given, loaded_options(given)).saved()))
    assert saved["origins"].keys() == saved.keys() - {"origins"}
    assert [saved["origins"][name] for name in ("algo", "lr", "tau", "scale_legs", "preset", "clip_range")] == [
        "given", "preset grass [ppo]: 0.005", "preset grass [loaded]: 0.96", "loaded model: 1.2", "computed: grass",
        "default: 0.2",
    ]  # fmt: skip


def test_a_default_that_is_edited_in_a_copy_of_config_toml_counts_as_given(tmp_path):
    path = tmp_path / "copy.toml"
    path.write_text(tomli_w.dumps(TrainConfig.build({"seed": 5}).saved()).replace("\ngamma = 0.985", "\ngamma = 0.5"))
    assert with_config_file(TrainConfig, {"config": path}) == {"seed": 5, "gamma": 0.5}


@pytest.mark.parametrize(
    ("settings", "options", "unread"),
    [
        (TrainConfig, {"epochs": 3, "clip_range": 0.1}, "epochs clip_range"),
        (TrainConfig, {"epochs": 3, "algo": "ppo", "curriculum_ramp": 0.5, "scale_legs": 2}, ""),
        (TrainConfig, {"curriculum_ramp": 0.5}, "curriculum_ramp"),
        (TrainConfig, {"stagnation_window": 0, "stagnation_distance": 1}, "stagnation_distance"),
        (EvolveConfig, {"shared_policy": True, "stop_margin": 5, "final_steps": 9}, "final_steps stop_margin"),
        (EvolveConfig, {"shared_policy": True, "strategy": "ga", "centre_rate": 0.3}, "centre_rate"),
        (EvolveConfig, {"shared_policy": True, "steps_per_candidate": 9}, ""),
        (EvolveConfig, {"strategy": "random", "body_spread": 0.1, "confirm_steps": 9}, "body_spread confirm_steps"),
        (EvolveConfig, {"epochs": 3, "genes": {"algo": {"choices": ["a3c", "ppo"]}}}, ""),
        (SweepConfig, {"minibatch_size": 3}, "minibatch_size"),
    ],
)
def test_an_option_that_nothing_reads_is_warned_of(settings, options, unread):
    assert {note.split()[1] for note in settings.build(options).unread_notes(options)} == set(unread.split())


def test_a_training_says_its_plan_and_records_the_values_in_force(cli):
    options = TINY | {"effort_weight": 2, "final_effort_weight": 60, "epochs": 3, "step_test": 5}
    done = cli(*flags(**options, name="run"))
    assert "preset grass" in done.err
    assert "Plan: 2,048 steps" in done.err
    assert "Warning: epochs has no effect" in done.err
    first, *_, last = typed_rows(Path("logs/run/metrics.csv"))
    assert [first[name] for name in ("effort_weight", "fall_penalty", "std_floor")] == [2, 10, 0.35]
    assert [last[name] for name in ("effort_weight", "fall_penalty", "std_floor")] == [60, 400, 0.05]
    assert Path("logs/run/rank_0.log").read_text().count("The schedules start at step 1536, at their deadline") == 1


def test_advice_names_only_what_the_user_changed(cli):
    assert walker.train(**TINY | {"num_envs": None, "num_steps": None}).why_not.endswith("Try more training steps.")
    advice = walker.train(**TINY | {"test_episodes": 1, "num_envs": 16}, gravity=2, std_floor=0.01).why_not
    assert "your num_steps, num_envs, std_floor; or values nearer to the stock ones for gravity." in advice


def test_only_a_training_that_just_has_to_solve_hardcore_gets_shorter_schedules():
    hardcore = {"env": "BipedalWalkerHardcore-v3", "algo": "ppo"}

    def steps(**options):
        return TrainConfig.build(hardcore | options).total_steps

    assert (steps(), steps(stop_when_solved=True)) == (20_000_000, 10_000_000)
    for harder in ({"scale_legs": 1.3}, {"stump_height": 1.5}, {"vary": ["push=0:1"]}):
        assert steps(stop_when_solved=True, **harder) == 20_000_000
    searches = [EvolveConfig.build(hardcore | {"stop_when_solved": stops}) for stops in (False, True)]
    assert searches[0].steps_per_candidate == searches[1].steps_per_candidate
