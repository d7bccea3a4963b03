import json
import signal

import gymnasium
import numpy as np
import pytest

import walker
from walker.evaluation import judge


def evaluated(cli, *arguments):
    done = cli("eval", *arguments, "--json")
    assert done.status == 0
    return json.loads(done.out)


def test_the_score_is_that_of_gymnasiums_own_walker_and_of_the_training(cli, trained):
    policy, totals = walker.load_policy(trained.model), []
    for seed in range(2):
        env, total, over = gymnasium.make("BipedalWalker-v3"), 0.0, False
        observation, _ = env.reset(seed=seed)
        policy.reset()
        while not over:
            observation, reward, fell, timed_out, _ = env.step(policy.act(observation))
            total, over = total + float(reward), fell or timed_out
        totals.append(total)
    result = evaluated(cli, trained.model, "--episodes", 2)
    assert (result["score"], result["score_std"]) == pytest.approx((np.mean(totals), np.std(totals)))
    assert (result["score"], result["solved"], result["model"]) == (trained.score, False, trained.model)
    assert f"Score {totals[1]:.1f} ± 0.0 over 1 " in cli("eval", trained.model, "--episodes", 1, "--seed", 1).out


def test_the_body_and_the_course_can_be_changed(cli, trained):
    other = evaluated(cli, trained.model, "--episodes", 1, "--scale_legs", 1.3, "--env", "bipedalwalkerhardcore-v3")
    assert (other["legs"], other["env"]) == ([1.3] * 8, "BipedalWalkerHardcore-v3")
    assert other["episode_scores"][0] != trained.episode_scores[0]


def test_a_breakdown_lists_the_falls_and_tries_each_obstacle(cli, trained):
    arguments = [trained.model, "--episodes", 2, "--breakdown", "--breakdown_episodes", 1, "--breakdown_levels", 0.5]
    result = evaluated(cli, *arguments)
    course, unfinished, grid = result["breakdown"].values()
    assert [row["ending"] for row in unfinished] == result["episode_endings"]
    assert sum(row["falls"] + row["stuck"] for row in course) == 2
    assert [(row["obstacle"], row["difficulty"]) for row in grid] == [("stump", 0.5), ("stairs", 0.5), ("pit", 0.5)]
    assert "One obstacle at a time:" in cli("eval", *arguments).out


@pytest.mark.parametrize(("total", "count", "solved"), [(300, 100, True), (299.9, 100, False), (330, 99, False)])
def test_solved_takes_300_over_100_episodes(total, count, solved):
    assert judge.summarise([judge.Episode(0, total, 1, "finished", 0, "grass", ())] * count)["solved"] is solved


def test_ctrl_c_stops_it(cli, trained, monkeypatch):
    monkeypatch.setattr(judge, "play_episode", lambda *_: signal.default_int_handler(signal.SIGINT, None))
    done = cli("eval", trained.model, "--episodes", 1)
    assert (done.status, done.out, done.err) == (130, "", "Stopped.\n")
