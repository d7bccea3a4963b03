"""The ground that each simulator lays: against Gymnasium's, and under each dial."""

from collections import defaultdict
from functools import cache

import numpy as np
import pytest

from tests.physics.rig import idle, new_batch
from walker.envs.box2d_ground import draw_ground
from walker.envs.box2d_walker import Box2DWalker
from walker.physics.lanes import LANES
from walker.physics.state import CELLS, POINTS
from walker.physics.terrain import BASE_HEIGHT, CELL, PIT, STAIRS, STUMP, Terrain, blamed_zone

SIDES = ("left", "bottom", "right", "top")


def fast_courses(dials, count):
    """For each: its heights, its boxes as rows of SIDES, and its zones."""
    batch = new_batch(range(count), dials=dials)
    idle(batch)
    for index in range(count):
        ground, lane = batch.blocks["ground"][index // LANES], index % LANES
        firsts = ground["box"][lane] == np.arange(CELLS)
        boxes = np.transpose([ground[f"box_{side}"][lane, firsts] for side in SIDES])
        yield ground["height"][lane, :POINTS], boxes, ground["zone"][lane]


def box2d_courses(dials, count):
    """The same, from the shapes in Box2D's world."""
    env = Box2DWalker(terrain=dials._asdict())
    for seed in range(count):
        env.reset(seed=seed)
        shapes = [body.fixtures[0].shape.vertices for body in env.terrain]
        edges = sorted(corners for corners in shapes if len(corners) == 2)
        boxes = sorted((*min(corners), *max(corners)) for corners in shapes if len(corners) == 4)
        heights = [edge[0][1] for edge in edges] + [edges[-1][1][1]]
        yield np.array(heights), np.reshape(boxes, (-1, 4)), env.ground().zone[0]


def features(heights, boxes, zones):
    """Lists of measurements of one course, in cells."""
    heights, boxes = (heights - BASE_HEIGHT) / CELL, boxes / CELL
    boxes = boxes[boxes[:, 0] < CELLS - 0.5]  # Gymnasium's last stairs can go on further
    kinds = zones[(boxes[:, 0] + 0.01).astype(int)]
    stumps, walls, stairs = (boxes[kinds == kind] for kind in (STUMP, PIT, STAIRS))
    joined = np.isclose(stairs[1:, 0], stairs[:-1, 2], atol=0.01)
    flights = [flight for flight in np.split(stairs, np.flatnonzero(~joined) + 1) if len(flight)]
    rises, slopes = np.diff(stairs[:, 3])[joined], np.diff(heights)
    is_grass = ~np.isin(zones, (STUMP, STAIRS, PIT))
    on_grass = is_grass[: POINTS - 2] & is_grass[1 : POINTS - 1]
    return {
        "stumps": [len(stumps)],
        "pits": [len(walls) / 2],
        "flights": [len(flights)],
        "first box": boxes[:1, 0],
        "stump width": stumps[:, 2] - stumps[:, 0],
        "stump height": stumps[:, 3] - stumps[:, 1],
        "pit width": walls[1::2, 0] - walls[::2, 2],
        "pit depth": walls[:, 3] - walls[:, 1],
        "stair count": [len(flight) for flight in flights if flight[-1, 2] < POINTS - 0.5],
        "stair width": stairs[:, 2] - stairs[:, 0],
        "stair height": np.abs(rises),
        "stair direction": np.sign(rises),
        "level start": [np.argmax(np.abs(slopes) > 1e-4)],
        "level edges": [np.mean(np.abs(slopes) < 1e-5)],
        "height": [heights.mean()],
        "spread": [heights.std()],
        "slope": np.abs(slopes[:-1][on_grass]),
        "bend": np.abs(np.diff(slopes)[on_grass]),
    }


@cache
def survey(courses, dials, count):
    """Each measurement's mean on each course that has it."""
    means = defaultdict(list)
    for course in courses(dials, count):
        for name, values in features(*course).items():
            if len(values):
                means[name].append(np.mean(values))
    return {name: np.array(values) for name, values in means.items()}


@pytest.mark.parametrize("difficulty", [0, 1])
def test_terrain_has_gymnasiums_statistics(difficulty):
    dials = Terrain.at(difficulty)
    theirs, ours = survey(box2d_courses, dials, 200), survey(fast_courses, dials, 2048)
    assert ours.keys() == theirs.keys()
    for name, values in theirs.items():
        error = ours[name].std() / np.sqrt(len(values))
        assert values.mean() == pytest.approx(ours[name].mean(), abs=4 * error + 1e-4), name


both_simulators = pytest.mark.parametrize("courses", [fast_courses, box2d_courses])


@both_simulators
@pytest.mark.parametrize("value", [0.5, 2.0])
@pytest.mark.parametrize(
    ("dial", "name", "sizes"),
    [
        ("stump_height", "stump height", {0.5: {0.5, 1}, 2: {2, 4}}),
        ("pit_width", "pit width", {0.5: {1, 1.5}, 2: {4, 6}}),
        ("stair_height", "stair height", {0.5: {0.5}, 2: {2}}),
        ("stair_count", "stair count", {0.5: {2}, 2: {6, 8}}),
    ],
)
def test_a_size_dial_multiplies_its_size(courses, dial, name, sizes, value):
    found = np.concatenate([features(*course)[name] for course in courses(Terrain(**{dial: value}), 6)])
    assert set(found.astype(float).round(2)) == sizes[value]


@both_simulators
@pytest.mark.parametrize(("dial", "name"), [("stump_rate", "stumps"), ("pit_rate", "pits"), ("stair_rate", "flights")])
def test_a_rate_dial_sets_how_often_its_obstacle_comes(courses, dial, name):
    alone = Terrain(stump_rate=0, pit_rate=0, stair_rate=0)
    surveys = [survey(courses, alone._replace(**{dial: rate}), 8) for rate in (0, 1, 3)]
    never, sometimes, always = (found[name].mean() for found in surveys)
    assert never == 0 < sometimes < always / 1.3
    assert sum(surveys[2][kind].mean() for kind in ("stumps", "pits", "flights")) == always


@both_simulators
def test_roughness_scales_the_bumps(courses):
    flat, half, double = (survey(courses, Terrain.at(0)._replace(roughness=value), 8) for value in (0, 0.5, 2))
    usual = survey(fast_courses, Terrain.at(0), 2048)["bend"].mean()
    assert flat["spread"].max() < 1e-6
    assert half["bend"].mean() == pytest.approx(0.5 * usual, rel=0.1)
    assert double["bend"].mean() == pytest.approx(2 * usual, rel=0.15)


@both_simulators
def test_a_fall_just_after_an_obstacle_is_blamed_on_it_but_a_stall_is_not(courses):
    for _, boxes, zones in courses(Terrain(pit_rate=0, stair_rate=0), 6):
        ends, starts = (boxes[:-1, 2] / CELL).round().astype(int), (boxes[1:, 0] / CELL).round().astype(int)
        assert len(ends)
        for end, next_start in zip(ends, starts, strict=True):
            assert {blamed_zone(zone, fell=True) for zone in zones[end : end + 8]} == {"stump"}
            assert blamed_zone(zones[end + 1], fell=False) == "grass"
            assert {blamed_zone(zone, fell=True) for zone in zones[end + 8 : next_start - 3]} <= {"grass"}


def test_plain_python_lays_the_same_ground_as_compiled_code():
    dials = Terrain.at(1.5)
    batch = new_batch([7], dials=dials)
    idle(batch)
    compiled, plain = batch.blocks[0].ground, draw_ground(dials, 7)
    for name in plain.dtype.names:
        np.testing.assert_allclose(compiled[name][0], plain[name][0], atol=1e-4, err_msg=name)
