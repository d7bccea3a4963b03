"""The level space: its ground against the published description, and walking on it against Box2D."""

import math
from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest

from tests.physics.rig import idle, new_batch
from tests.physics.test_single_steps import assert_agreement, at_random
from tests.physics.test_terrain import fast_courses
from tests.physics.twin import Twin, drop_at
from walker import InputError
from walker.config.course import CourseSettings, course_of
from walker.envs.box2d_ground import draw_ground
from walker.envs.box2d_walker import Box2DWalker
from walker.envs.courses import COURSES, LEVEL_ENV
from walker.physics import state
from walker.physics.levels import ANY_LEVEL, LEVEL_HIGH, LEVEL_LOW, Level, terrain_of_row
from walker.physics.rules import Rules
from walker.physics.terrain import BASE_HEIGHT, CELL, GRASS, PIT, STAIRS, STUMP, Terrain

FLAT = (0, 0, 0, 0, 0, 0, 0, 1)
PITS, STUMPS, FLIGHTS = (0, 5, 5, 0, 0, 0, 0, 1), (0, 0, 0, 2, 2, 0, 0, 1), (0, 0, 0, 0, 0, 2, 2, 5)
ENV_ID = COURSES[LEVEL_ENV].env_id


def in_cells(level, count):
    """For each fast course: heights, boxes as (left, bottom, right, top), and zones. The start is at height 0."""
    for heights, boxes, zones in fast_courses(Level(*level), count):
        boxes = (boxes - (0, BASE_HEIGHT, 0, BASE_HEIGHT)) / CELL
        yield ((heights - BASE_HEIGHT) / CELL).astype(float).round(3), boxes.astype(float).round(3), zones


def assert_uniform(values, choices):
    found, counts = np.unique(values, return_counts=True)
    assert found.tolist() == list(choices)
    assert np.abs(counts - counts.mean()).max() < 4.5 * math.sqrt(counts.mean())


def assert_spans(values, low, high):
    """Uniform between them."""
    values = np.sort(values)
    assert np.abs((values - low) / (high - low) - np.linspace(0, 1, len(values))).max() < 2.2 / math.sqrt(len(values))
    assert low - 0.002 <= values[0] <= values[-1] <= high + 0.002


@pytest.mark.parametrize(
    ("level", "kinds"),
    [
        (FLAT, set()),
        ((0, 0.79, 0, 0.19, 0.19, 0, 0.19, 9), set()),
        ((0, 0, 0, 0, 0, 5, 5, 1.4), set()),
        ((0, 0, 0, 0, 0, 0, 0.2, 1.6), {STAIRS}),
        ((0, 0.8, 0, 0, 0.2, 0, 0, 9), {PIT, STUMP}),
    ],
)
def test_a_kind_is_off_below_its_threshold(level, kinds):
    assert {int(zone) for *_, zones in in_cells(level, 4) for zone in zones} - {GRASS} == kinds
    assert Level(*level).has_obstacles == bool(kinds)
    assert kinds or not any(heights.any() for heights, *_ in in_cells(level, 4))


def test_kinds_that_are_on_are_equally_likely_and_the_first_comes_at_point_20():
    firsts = []
    for heights, boxes, zones in in_cells((3, 1, 2, 1, 2, 1, 2, 9), 600):
        assert not heights[:21].any()
        firsts.append(STAIRS if boxes[0, 0] > 20 else zones[20])  # a flight may have no treads
    assert_uniform(firsts, sorted([STUMP, STAIRS, PIT]))


def test_stumps_are_one_wide_and_stand_before_two_stretches():
    courses = list(in_cells((0, 0, 0, 3, 0.5, 0, 0, 1), 100))
    boxes = np.concatenate([boxes for _, boxes, _ in courses])
    assert set(boxes[:, 2] - boxes[:, 0]) == {1}
    assert not boxes[:, 1].any()
    assert_spans(boxes[:, 3], 0.5, 3)
    spacings = np.concatenate([np.diff(boxes[:10, 0]) for _, boxes, _ in courses])
    assert (spacings.min(), spacings.max()) == (10, 18)
    assert (spacings.mean(), spacings.var()) == pytest.approx((14, 4), abs=0.6)  # two draws from 5 to 9


def test_pits_have_their_opening_and_then_grass():
    openings, grass = [], []
    for heights, boxes, _ in in_cells((0, 7, 0, 0, 0, 0, 0, 1), 60):
        for near, far, following in zip(boxes[:16:2], boxes[1::2], boxes[2::2], strict=False):
            x, low_points = int(near[0]), int(far[2] - near[0] - 1)
            openings.append(far[0] - x - 1)
            assert near.tolist() == [x, -4, x + 1, 0]
            assert low_points - 1.001 < 1 + openings[-1] < low_points + 0.001
            assert heights[x : x + low_points + 2].tolist() == [0, *[-4] * low_points, 0]
            grass.append(following[0] - x - low_points - 2)
    assert_spans(openings, 0, 7)
    assert_uniform(grass, range(5, 10))


def test_a_pit_on_box2d_ends_at_the_outer_face_of_a_wall_one_wide():
    env = Box2DWalker(level_space=True, level=(0, 2.25, 2.25, 0, 0, 0, 0, 1))
    env.reset(seed=0)
    shapes = [(np.array(body.fixtures[0].shape.vertices) - (0, BASE_HEIGHT)) / CELL for body in env.terrain]
    walls = [[*corners.min(axis=0), *corners.max(axis=0)] for corners in shapes if len(corners) == 4]
    np.testing.assert_allclose(walls[:2], [(20, -4, 21, 0), (23.25, -4, 24.25, 0)], atol=1e-4)
    points = [corners[0] for corners in shapes if len(corners) == 2]
    expected = [(20, 0), (21, -4), (22, -4), (23, -4), (24, -4), (24.25, 0), (26, 0)]
    np.testing.assert_allclose(points[20:27], expected, atol=1e-4)


def test_flights_go_either_way_with_fewer_treads_than_the_limit():
    counts, directions, risers = [], [], []
    for heights, boxes, _ in in_cells((0, 0, 0, 0, 0, 4, 1, 4.6), 400):
        count = int(np.argmin(boxes[:, 0] == 20 + 4 * np.arange(len(boxes))))
        counts.append(count)
        if count:
            riser, down = boxes[0, 3] - boxes[0, 1], heights[21] < 0
            tops = np.arange(count) * (-riser if down else riser)
            lefts = 20 + 4 * np.arange(count)
            np.testing.assert_allclose(boxes[:count].T, [lefts, tops - riser, lefts + 4, tops], atol=0.01)
            line = np.repeat(tops - riser * down, 4)
            np.testing.assert_allclose(heights[20 : 22 + 4 * count], [0, *line, line[-1]], atol=0.01)
            directions.append(down), risers.append(riser)
    assert_uniform(counts, range(5))
    assert_uniform(directions, [False, True])
    assert_spans(risers, 1, 4)


@pytest.mark.parametrize("roughness", [0.3, 1, 10])
def test_grass_carries_one_slope_from_stretch_to_stretch(roughness):
    noises, stretches = [], []
    for heights, *_ in fast_courses(Level(roughness, *FLAT[1:]), 30):
        slope, firsts = 0, []
        for point, (before, after) in enumerate(pairwise(heights[19:].astype(float)), 20):
            if before == after:
                firsts.append(point)
                continue
            noises.append((after - before) / roughness - 0.8 * slope - 0.01 * np.sign(BASE_HEIGHT - before))
            slope = (after - before) / roughness
        assert firsts[0] == 20
        stretches += np.diff(firsts).tolist()
    assert_spans(30 * np.array(noises), -1, 1)
    assert_uniform(stretches, range(5, 10))


def test_with_no_level_each_episode_draws_its_own_from_the_whole_space():
    batch = new_batch(range(512), dials=ANY_LEVEL, rules=Rules(1))
    drawn = []
    for steps in (1, 2):
        idle(batch, steps)
        drawn.append(batch.blocks["terrain"].reshape(512, -1)[:, :8].copy())
    for column, low, high in zip(np.concatenate(drawn).T, LEVEL_LOW, LEVEL_HIGH, strict=True):
        assert_spans(column, low, high)
    assert np.abs(np.corrcoef(np.hstack(drawn).T) - np.eye(16)).max() < 0.2


@pytest.mark.parametrize("spec", [ANY_LEVEL, Level(*LEVEL_HIGH), Level(0, 0, 0, 0, 0, 5, 5, 9)], ids=str)
def test_plain_python_lays_the_same_levels_as_compiled_code(spec):
    batch = new_batch(range(4), dials=spec)
    idle(batch)
    for seed in range(4):
        plain = draw_ground(spec, seed)
        for name in plain.dtype.names:
            np.testing.assert_allclose(batch.blocks[0].ground[name][seed], plain[name][0], atol=1e-3, err_msg=name)


def test_box2d_takes_the_thinnest_boxes_and_those_past_the_end():
    env = Box2DWalker(level_space=True, level=(1, 0, 10, 0, 0.2, 0, 0.2, 9))
    for seed in range(10):
        env.reset(seed=seed)
        boxes = env.terrain[: 1 - state.POINTS]
        assert {len(body.fixtures[0].shape.vertices) for body in boxes} == {4}
        assert min(np.ptp(body.fixtures[0].shape.vertices, axis=0).min() for body in boxes) > 0.019
        assert (np.diff(env.terrain_x) >= 0).all()


@pytest.mark.parametrize(
    "level",
    [PITS, (1, 0, 3, 0, 0, 0, 0, 1), STUMPS, FLIGHTS, (0, 0, 0, 0, 0.3, 0, 0.3, 9), (10, *FLAT[1:]), None],
    ids=["wide pits", "narrow pits", "stumps", "stairs", "thin boxes", "rough", "any"],
)
def test_steps_agree_on_levels(level):
    env, pairs = Box2DWalker(level_space=True, level=level), []
    for seed in range(14):
        observation, twin = env.reset(seed=seed)[0], Twin(env)
        drop_at(env, 19.3 + 0.8 * seed)
        pairs += twin.follow(at_random(seed), observation, 80)
    assert_agreement(pairs)


@pytest.mark.parametrize("extreme", [np.argmin, np.argmax], ids=["deepest", "highest"])
def test_steps_agree_far_under_zero_and_far_above_the_screen(extreme):
    env, pairs, heights = Box2DWalker(level_space=True, level=(1, 0, 0, 0, 0, 5, 5, 9)), [], []
    for seed in range(12):
        observation, twin = env.reset(seed=seed)[0], Twin(env)
        drop_at(env, 10 + extreme(env.terrain_y[10:185]))
        heights.append(env.hull.position.y)
        pairs += twin.follow(at_random(seed), observation, 80)
    assert abs(heights[extreme(heights)]) > 25
    errors = np.abs([pair.report[: state.OBSERVATION_SIZE] - pair.observation for pair in pairs if pair.goes_on])
    assert np.mean(errors.max(axis=1) < 2e-3) > 0.9  # float32 is coarser this far from the origin
    assert sum(not pair.ends_alike for pair in pairs) <= 1


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_the_env_takes_a_level_or_draws_one(mode):
    def furthest_rays(**keywords):
        return gym.make_vec(ENV_ID, 8, mode, scale_legs=0.7, **keywords).reset(seed=0)[0][:, -1]

    assert (furthest_rays(level=FLAT) == 1).all()
    assert (furthest_rays(level=STUMPS) < 1).all()
    assert set(furthest_rays() < 1) == {False, True}
    assert gym.spec(ENV_ID).max_episode_steps == 2000


def test_each_env_of_a_vector_can_have_its_own_level():
    envs = gym.make_vec(ENV_ID, 3, scale_legs=0.7, level=[FLAT, STUMPS, FLAT])
    assert (envs.reset(seed=0)[0][:, -1] < 1).tolist() == [False, True, False]


@pytest.mark.parametrize("spec", [Terrain.at(0.5), Level(*PITS), ANY_LEVEL])
def test_a_row_reads_back_as_what_made_it(spec):
    assert terrain_of_row(np.asarray(spec).tolist()) == spec


def test_a_level_implies_its_env_and_a_new_course_drops_the_old_one():
    def terrain(saved, **given):
        return CourseSettings.build(course_of(saved, given)).terrain

    assert CourseSettings.build({"level": [str(number) for number in PITS]}).env == LEVEL_ENV
    assert terrain({"env": "BipedalWalkerHardcore-v3", "pit_width": 2}, level=PITS) == Level(*PITS)
    saved = CourseSettings.build({"level": PITS}).plain()
    assert terrain(saved, scale_legs=1.2) == Level(*PITS)
    assert terrain(saved, env=LEVEL_ENV) == ANY_LEVEL
    assert terrain(saved, env="BipedalWalker-v3") == Terrain.at(0)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"level": PITS, "env": "BipedalWalkerHardcore-v3"}, "level needs the env BipedalWalkerLevel-v0"),
        ({"level": PITS, "roughness": 2}, "roughness does not apply"),
        ({"env": LEVEL_ENV, "difficulty": 0}, "difficulty does not apply"),
        ({"level": PITS[:7]}, "8 numbers"),
        ({"level": (0, 0, 0, 6, 0, 0, 0, 1)}, "S1 must be from 0 to 5"),
        ({"level": (0,) * 8}, "N must be from 1 to 9"),
    ],
)
def test_bad_levels_and_combinations_are_refused(options, complaint):
    with pytest.raises(InputError, match=complaint):
        CourseSettings.build(options)
