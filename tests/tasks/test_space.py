"""A space of tasks, as `--vary` gives it, and the test set that goes with it."""

import random

import numpy as np
import pytest

import walker
from tests.training.kit import config_of
from walker.config.course import course_of
from walker.config.evolution import EvolveConfig
from walker.config.experiments import SweepConfig
from walker.config.training import TrainConfig
from walker.curricula.assigner import TaskAssigner
from walker.envs.parameters import PARAMETERS
from walker.physics.body import Body, Disturbances, Physics
from walker.physics.levels import Level, Track
from walker.runs.migrations import current_tasks
from walker.tasks.course import course_with
from walker.tasks.sets import in_playing_order


@pytest.mark.parametrize("name", PARAMETERS)
def test_every_parameter_can_be_varied_and_reaches_the_simulator(name):
    parameter = PARAMETERS[name]
    config = config_of(vary=[f"{name}={parameter.low}:{parameter.high}"], curriculum="none", num_envs=50)
    space, rng = config.space, np.random.default_rng(0)
    for point in (space.draw(rng) for _ in range(5)):
        assert space.point(space.task(point)) == pytest.approx(point)
    tasks = TaskAssigner(config, 0, 0.0)
    spans = np.ptp(np.hstack([tasks.bodies, tasks.terrain]), axis=0)
    assert np.isclose(spans, parameter.high - parameter.low, rtol=0.15).any()


@pytest.mark.parametrize(
    ("options", "point", "body", "ground", "preset"),
    [
        ({"vary": "pit=0:8"}, [3], Body(), Level(1, 3, 3, 0, 0, 0, 0, 5), "levels"),
        ({"vary": "stump=1:2", "level": [4, 1, 2, *[0] * 4, 1]}, [2], Body(), Level(4, 1, 2, 2, 2, 0, 0, 1), "levels"),
        ({"vary": "track_height=0:9"}, [7, 2], Body(), Track(7, 2), "tracks"),
        ({"vary": "track_height=0:9", "track_spacing": 4}, [7], Body(), Track(7, 4), "tracks"),
        ({"vary": "difficulty=0:1", "pit_width": 2}, [0.5], Body(), (1, 0.5, 2, 0.5, 0.5, 1, 1, 1), "hardcore"),
        ({"vary": "roughness=0:3"}, [2], Body(), (2, 0, 0, 0, 0, 0, 0, 0), "grass"),
        (
            {"vary": {"legs_2": (1, 2), "gravity": (0.5, 1), "action_delay": (0, 4)}, "scale_legs": 0.5},
            [1.5, 0.7, 2.2],
            Body((0.5, 0.75, *[0.5] * 6), Physics(gravity=0.7), Disturbances(action_delay=2)),
            (1.5, 0, 0, 0, 0, 0, 0, 0),
            "grass",
        ),
    ],
)  # fmt: skip
def test_a_point_sets_its_parameters_and_leaves_the_rest(options, point, body, ground, preset):
    config = config_of(**options)
    assert config.space.task(point)[:2] == (body, ground)
    assert (config.preset, config.curriculum) == (preset, "learnable")
    assert TrainConfig.restore(config.saved()).space.task(point)[:2] == (body, ground)


def test_each_whole_number_gets_an_equal_share():
    space, rng = config_of(vary="action_delay=1:3").space, np.random.default_rng(0)
    counts = np.bincount([space.task(space.draw(rng)).body.disturbances.action_delay for _ in range(3000)])
    assert counts == pytest.approx([0, 1000, 1000, 1000], abs=80)
    assert space.sample() == [{"action_delay": delay} for delay in (1, 2, 3)]


def test_the_default_test_set_is_even_and_the_same_for_every_seed_and_teacher():
    vary = ["push=0:2", "friction=1:3", "gravity=0.5:1.5"]
    tasks = config_of(vary=vary).test_tasks
    assert tasks == config_of(vary=vary, seed=5, curriculum="alp_gmm").test_tasks
    assert sorted(task["push"] for task in tasks) == pytest.approx(np.arange(0.01, 2, 0.02))


def test_a_test_plays_each_task_equally_often_unless_told_otherwise():
    options = {"test_on": ["push=0:1:3", "friction=1:2:4"]}
    assert (TrainConfig.build(options).tester_episodes, TrainConfig.build(options).test_episodes) == (36, 108)
    assert EvolveConfig.build(options).test_episodes == 108
    assert TrainConfig.build(options | {"test_episodes": 5}).test_episodes == 5


def test_the_playing_order_holds_every_task_and_starts_spread_out():
    for count in [1, 2, *random.Random(0).sample(range(3, 500), 20)]:
        assert sorted(in_playing_order(range(count))) == list(range(count))
    assert {task // 20 for task in in_playing_order(range(100))[:5]} == set(range(5))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"vary": "pushh=0:1"}, "did you mean push"),
        ({"vary": "push=0:1:3"}, "NAME=LOW:HIGH"),
        ({"vary": "push=0:11"}, "from 0 to 10"),
        ({"vary": "push=0:nan"}, "from 0 to 10"),
        ({"vary": "action_delay=0:1.5"}, "whole number"),
        ({"vary": ["push=0:1", "push=1:2"]}, "named twice"),
        ({"vary": ["pit=0:1", "pit_to=1:2"]}, "sets pit_to too"),
        ({"vary": ["scale_legs=1:2", "legs_1=1:2"]}, "either it or the segments"),
        ({"vary": "scale_legs=1:2", "legs": [2] * 8}, "scale_legs times each of legs"),
        ({"vary": "roughness=0:8"}, "goes up to 3"),
        ({"vary": "roughness=0:2", "training_roughness": 2}, "one or the other"),
        ({"vary": "track_height=0:3", "env": "BipedalWalker-v3"}, "only on StumpTracks-v0"),
        ({"vary": ["track_height=0:3", "pit=0:1"]}, "different kinds of ground"),
        ({"vary": "stump_height=0:1", "env": "StumpTracks-v0"}, "does not apply"),
        ({"curriculum": "learnable"}, "needs tasks to choose from"),
        ({"test_on": "stump"}, "did you mean stumps"),
        ({"test_on": ["push=0:1:50", "friction=1:2:50", "gravity=1:2:2"]}, "up to 2,500 tasks"),
        ({"test_on": "action_delay=0:1:3"}, "cannot go from 0 to 1 in 3"),
        ({"test_on": "stump_height=0:1:2", "env": "StumpTracks-v0"}, "does not apply"),
    ],
)
def test_a_space_or_test_set_that_cannot_be_played_is_refused(options, cause):
    with pytest.raises(walker.InputError, match=cause):
        config_of(**options)


def test_an_evolution_does_not_search_what_is_varied():
    config = EvolveConfig.build({"vary": "scale_legs=0.8:1.2"})
    assert "scale_legs" not in config.genes
    assert config.training().space.ranges == {"scale_legs": (0.8, 1.2)}
    with pytest.raises(walker.InputError, match="is a gene"):
        EvolveConfig.build({"test_on": "scale_legs=0.8:1.2:3"})
    with pytest.raises(walker.InputError, match="chooses the bodies"):
        EvolveConfig.build({"vary": "gravity=0.8:1.2", "shared_policy": True})


def test_an_older_range_of_scales_is_still_tested_at_its_one_scale():
    config = config_of(**current_tasks({"scale_range": [0.8, 1.3], "scale_legs": 1.1, "curriculum": "legs"}))
    assert (config.space.ranges, config.curriculum) == ({"scale_legs": (0.8, 1.3)}, "body")
    assert [course_with(vars(config), task) for task in config.test_tasks] == [vars(config)]
    assert config.scale_legs == 1.1


def test_an_older_sweep_over_a_range_of_scales_knows_its_members():
    old = {"scale_range": [0.8, 1.3]}
    sweep = SweepConfig.restore(current_tasks(SweepConfig.build({}).saved() | old))
    sweep.check()
    assert sweep.member(1.2, 1).options.items() >= current_tasks(old | {"scale_legs": 1.2}).items()


def test_an_older_range_of_one_scale_still_trains_that_scale():
    space = config_of(**current_tasks({"scale_range": [1.2, 1.2], "scale_legs": 1.0})).space
    assert [*space.low, *space.high] == pytest.approx([1.2, 1.2])


def test_an_older_search_over_a_range_of_scales_tests_each_candidate_at_its_own():
    saved = EvolveConfig.build({}).saved() | {"scale_range": [0.8, 1.3]}
    config = EvolveConfig.restore(current_tasks(saved))
    config.check()
    training = config.training(scale_legs=1.5)
    assert training.space.ranges == {"scale_legs": (0.8, 1.3)}
    assert [course_with(vars(training), task) for task in training.test_tasks] == [vars(training)]


@pytest.mark.parametrize(
    ("vary", "own"),
    [
        ("scale_legs=1.6:2.2", {"scale_legs": 1}),
        ("legs_2=2:2.5", {"legs": [1] * 8}),
        ("pit=0:8", {"level": [1, 0, 0, 0, 0, 0, 0, 5]}),
        ("difficulty=0:1", {"difficulty": 0}),
    ],
)
def test_a_value_that_is_also_varied_does_not_choose_the_defaults_or_the_growth(vary, own):
    usual, given, loaded = (TrainConfig.build({"vary": vary} | a, b) for a, b in [({}, {}), (own, {}), ({}, own)])
    assert loaded.plain() == usual.plain()
    assert given.plain() == usual.plain() | own
    assert given.has_something_to_grow == usual.has_something_to_grow == ("legs" in vary)


def test_an_imitation_refuses_a_space_that_it_would_not_learn_on():
    with pytest.raises(walker.InputError, match="takes no vary"):
        walker.imitate("stock", vary="scale_legs=1.6:2.2")


def test_a_varied_difficulty_replaces_a_loaded_ground():
    assert "pit_width" not in course_of({"pit_width": 2.0}, {"vary": ("difficulty=0:1",)})


def test_warnings_name_a_value_that_training_ignores_and_tasks_that_are_not_played():
    def warnings(**options):
        return " ".join(TrainConfig.build({"vary": "push=1:3"} | options).notes())

    assert not warnings() + warnings(push=1, test_episodes=0)
    assert "push is both given and varied" in warnings(push=2)
    assert "only 7 of the 100 tasks" in warnings(tester_episodes=7)


@pytest.mark.parametrize(
    ("test_on", "cause"),
    [({"push": (0, 3, 4)}, "one number"), ([{}], "one number"), ("track_height=1,pit=1", "different kinds of ground")],
)
def test_what_is_no_task_is_refused(test_on, cause):
    with pytest.raises(walker.InputError, match=cause):
        TrainConfig.build({"test_on": test_on})


def test_a_curriculum_that_names_no_disturbances_gets_those_of_the_run(tmp_path):
    code = (
        "from walker.extend import Body, Disturbances, Task\n"
        "class Silent:\n"
        "    def __init__(self, config, rng): self.terrain = config.terrain\n"
        "    def sample(self, progress): return Task(Body(), self.terrain)\n"
        "class Calm(Silent):\n"
        "    def sample(self, progress): return Task(Body(disturbances=Disturbances()), self.terrain)\n"
    )
    (tmp_path / "own.py").write_text(code)
    for name, push in {"Silent": 2, "Calm": 0}.items():
        tasks = TaskAssigner(config_of(push=2, curriculum=f"{tmp_path / 'own.py'}:{name}"), 0, 0.0)
        assert Body.from_row(tasks.bodies[0]).disturbances.push == push
