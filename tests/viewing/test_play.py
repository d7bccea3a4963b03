import json
import os
import signal

import imageio_ffmpeg
import numpy as np
import pygame
import pytest
from PIL import Image

from tests.conftest import start, wait_until
from walker.runs.models import course_for, load_model
from walker.support.observer import Observer
from walker.viewing import scene, screen
from walker.viewing.play import play
from walker.viewing.walk import Walk

FALLS_AT_ONCE = {"scale_legs": 0.2}


def where(frame, colour):
    """The rows and columns of the pixels that have this colour."""
    return np.nonzero((np.abs(np.asarray(frame.convert("RGB"), int) - colour) < 8).all(axis=2))


def test_a_gif_shows_the_episode_that_eval_scores(cli, make_model):
    model, options = make_model("m.pt"), ["--seed", 5, "--scale-legs", 0.3, "--difficulty", 0.5]
    answer = cli("play", model, "--video", "é walk.GIF", *options)
    score = json.loads(cli("eval", model, "--episodes", 1, "--json", *options).out)["score"]
    assert f"m: return {score:.1f} in " in answer.out
    steps = int(answer.out.split(" in ")[1].split()[0])
    with Image.open("é walk.GIF") as gif:
        assert (gif.size, gif.info["duration"], gif.n_frames) == ((600, 300), 40, (steps + 1) // 2 + 25)
        assert len(where(gif, scene.HULL)[0]) > 500
        first = np.asarray(gif.convert("RGB"))
        gif.seek(gif.n_frames - 1)
        assert (np.asarray(gif.convert("RGB"))[: scene.BANNER, 480:] != first[: scene.BANNER, 480:]).any()


def test_several_models_walk_the_first_ones_terrain_in_one_mp4(make_model, tmp_path):
    models = make_model("a.pt", scale_legs=0.2, env="BipedalWalkerHardcore-v3"), make_model("b.pt", scale_legs=0.25)
    (_, first), (_, second) = play(models, {"video": str(tmp_path / "both.mp4")}, Observer()).walks
    assert (first.legs, second.legs) == ((0.2,) * 8, (0.25,) * 8)
    assert np.array_equal(first.ground, second.ground)
    assert len(first.boxes) == len(second.boxes) > 0
    about, *frames = imageio_ffmpeg.read_frames(tmp_path / "both.mp4")
    assert (about["size"], len(frames)) == ((600, 600), (max(first.steps, second.steps) + 1) // 2 + 25)


@pytest.mark.parametrize("legs", [[0.2] * 8, [1] * 8, [3] * 8, [1, 3, 1, 3, 1, 0.2, 1, 0.2]])
def test_the_whole_body_stays_in_frame(make_model, legs):
    model = load_model(make_model("m.pt", legs=legs))
    with Walk(model, course_for(model, {}), 0) as walk:
        camera = scene.Scene([walk], ["m"])
        while walk.steps < 60 and not walk.ending:
            frame = camera.draw()
            for colour in (scene.HULL, scene.FIRST_LEG, scene.SECOND_LEG):
                rows, columns = where(frame, colour)
                assert ((rows > scene.BANNER + 3) & (rows < scene.HEIGHT - 3)).all()
                assert ((columns > 3) & (columns < scene.WIDTH - 3)).all()
            assert len(where(frame, scene.HULL)[0]) > 100
            for _ in range(10):
                walk.step()


def test_with_no_screen_the_newest_model_is_filmed_and_no_file_is_replaced(cli, make_model, tmp_path):
    os.utime(make_model("models/old/best.pt", **FALLS_AT_ONCE), (0, 0))
    make_model("models/new/best.pt", **FALLS_AT_ONCE)
    (tmp_path / "walk.gif").write_text("mine")
    answer = cli("play")
    assert "no screen" in answer.err
    assert answer.out.startswith("new: return")
    assert (tmp_path / "walk.gif").read_text() == "mine"
    assert (tmp_path / "walk-2.gif").read_bytes().startswith(b"GIF89a")


def test_a_window_shows_the_walk_until_it_is_closed(cli, make_model, monkeypatch, tmp_path):
    seen = []

    def look():
        seen.append(pygame.image.tobytes(pygame.display.get_surface(), "RGB"))
        if len(seen) == 3:
            pygame.event.post(pygame.event.Event(pygame.QUIT))

    monkeypatch.setattr(screen, "has_screen", lambda: True)
    monkeypatch.setattr(pygame.display, "flip", look)
    assert "in 4 steps, not over" in cli("play", make_model("m.pt")).out
    assert len(where(Image.frombytes("RGB", (600, 300), seen[-1]), scene.HULL)[0]) > 500
    assert not list(tmp_path.glob("*.gif"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "train one"),
        (["m.gif", "--video", "m.gif"], "the model itself"),
        (["m.gif", "--video", "walk.avi"], ".gif or .mp4"),
        (["m.gif", "--video", "absent/walk.gif"], "No such file"),
        (["m.gif", "--vidoe", "walk.gif"], "did you mean --video"),
        (["m.gif", "--scale_legs", "1,2"], "with a point"),
        (["m.gif", "--seed", "-1"], "--seed must be"),
        (["m.gif", "cut.pt"], "cut.pt is truncated"),
        (["m.gif"] * 10, "up to 9"),
    ],
)
def test_bad_input_is_refused_and_nothing_changes(cli, make_model, tmp_path, arguments, cause):
    (tmp_path / "cut.pt").write_bytes(make_model("m.gif").read_bytes()[:500])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    answer = cli("play", *arguments)
    assert answer.status == 2
    assert cause in answer.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_failed_encoder_leaves_the_old_video(cli, make_model, monkeypatch, tmp_path):
    broken = tmp_path / "ffmpeg"
    broken.write_text("#!/bin/sh\necho No space left on device >&2\nexit 1\n")
    broken.chmod(0o755)
    monkeypatch.setattr(imageio_ffmpeg, "get_ffmpeg_exe", lambda: str(broken))
    (tmp_path / "walk.mp4").write_text("old")
    answer = cli("play", make_model("m.pt"), "--video", "walk.mp4")
    assert answer.status == 1
    assert "No space left" in answer.err
    assert (tmp_path / "walk.mp4").read_text() == "old"


@pytest.mark.slow
def test_sigterm_leaves_no_half_written_file(make_model, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    arguments = "play", *[make_model("m.pt")] * 9, "--video", "walk.gif"
    with start(tmp_path, *arguments, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        wait_until(lambda: list(scratch.glob("*/draft.gif")))
        process.send_signal(signal.SIGTERM)
        _, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Traceback" not in err
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["m.pt"]


@pytest.mark.parametrize("rise", [-40, 40])
def test_the_camera_follows_far_up_and_down(make_model, rise):
    model = load_model(make_model("m.pt", level=(0, 0, 0, 0, 0, 0, 0, 1)))
    with Walk(model, course_for(model, {}), 0) as walk:
        level = scene.Scene([walk], ["m"]).draw()
        walk.ground[30:, 1] += rise
        camera = scene.Scene([walk], ["m"])
        for body in (walk.env.hull, *walk.env.legs):
            body.position += (40, rise)
        moved = [camera.draw() for _ in range(40)][-1]
    for colour in (scene.HULL, scene.SOIL):
        assert where(moved, colour)[0].mean() == pytest.approx(where(level, colour)[0].mean(), abs=2)


def test_each_model_keeps_its_physics_on_the_level_that_is_given(cli, make_model, own_model, monkeypatch):
    monkeypatch.setattr("walker.viewing.play.write_video", lambda *_: None)
    path, network = own_model
    level = "--level", 5, 0, 0, 1, 2, 0, 0, 1
    lines = cli("play", make_model("a.pt", gravity=2), path, "--network", network, *level).out.splitlines()
    assert ("gravity 2" in lines[0], "gravity" in lines[1], lines[1][:4]) == (True, False, "own:")
    assert "built-in network" in cli("play", "a.pt", "--network", network).err
