"""What needs no browser."""

import shlex
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from tests.conftest import ROOT
from tests.reporting.reading import Page
from tests.reporting.synthetic import fill_training, new_run
from walker.envs.parameters import PARAMETERS
from walker.physics.wasm.memory import layout_of
from walker.reporting.report import write_report
from walker.runs.models import course_for, load_model
from walker.tasks.course import OBSTACLES
from walker.viewing.playground.sliders import SLIDERS, trained_ranges


def ranges_of(name):
    model = load_model(name)
    return trained_ranges(course_for(model, {}), model.settings)


def test_a_record_is_described_by_its_offsets_and_strides():
    inner = np.dtype([("flag", np.float32), ("count", np.int64)], align=True)
    fields = layout_of(np.dtype([("table", np.float32, (2, 3)), ("pairs", inner, (5,))], align=True))["fields"]
    row = {"length": 3, "stride": 4, "item": {"number": "float32"}}
    assert fields["table"] == {"offset": 0, "length": 2, "stride": 12, "item": row}
    assert [fields["pairs"][name] for name in ("offset", "length", "stride")] == [24, 5, 16]
    assert fields["pairs"]["item"]["fields"]["count"] == {"number": "int64", "offset": 8}


def test_every_parameter_has_a_slider_but_those_that_set_two_others():
    names = {slider.parameter.name for sliders in SLIDERS.values() for slider in sliders}
    assert names == PARAMETERS.keys() - set(OBSTACLES)


def test_the_trained_ranges_are_those_that_were_varied_or_left_open(make_model):
    varied = ranges_of(make_model("varied.pt", vary=["push=1:3", "difficulty=0.5:1"], gravity=0.5, curriculum="none"))
    assert (varied["disturbances-push"], varied["physics-gravity"]) == ([1, 3], [0.5, 0.5])
    assert varied["dials-difficulty"] == varied["dials-pit_width"] == [0.5, 1]
    assert ranges_of("stock-grass")["dials-roughness"] == [1.5, 1.5]  # rougher than it is tested on

    levels = ranges_of("evolved-wild")
    assert (levels["level-roughness"], levels["legs-legs_2"]) == ([0, 10], [2.73995, 2.73995])
    assert "dials-roughness" not in levels
    assert ranges_of(make_model("tracks.pt", track_height=2))["track-track_spacing"] == [0, 6]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["stock", "--page", "page.txt"], "must end in .html"),
        (["stock", "--page", "page.html", "--video", "walk.gif"], "either --video or --page"),
        (["stock", "--page", "missing/page.html"], "cannot write"),
        (["stock"] * 10 + ["--page", "page.html"], "up to 9 models"),
        (["stock", "other.onnx", "--page", "page.html"], "other.onnx is an ONNX file. walker.imitate"),
    ],
)
def test_what_cannot_be_written_is_refused(cli, tmp_path, arguments, words):
    (tmp_path / "other.onnx").touch()
    done = cli("play", *arguments)
    assert (done.status, words in done.err) == (2, True), done.err
    assert [path.name for path in tmp_path.iterdir()] == ["other.onnx"]


def test_a_users_own_network_is_refused_and_not_run(cli, own_model, tmp_path):
    path, network = own_model
    done = cli("play", path, "--network", network, "--page", "page.html")
    assert (done.status, "has one of your own. walker.imitate" in done.err) == (2, True), done.err
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_trainings_report_gives_the_command(cli, tmp_path):
    run = fill_training(new_run(tmp_path, "train", "run"), 312.0, "stock")
    [line] = [line for line in Page(write_report([run])).commands if "--page" in line]
    assert cli(*shlex.split(line)[2:]).out == "Playground: playground.html\n"
    assert "<title>run · walker playground" in (tmp_path / "playground.html").read_text("utf-8")


@pytest.mark.slow
def test_a_wheel_writes_a_small_page_outside_the_checkout(tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT / "walker", source / "walker", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "_walker_start.py"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('.')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    [wheel] = source.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(installed)

    command = [sys.executable, "-m", "walker", "play", "evolved-wild", "generalist", "--page", "page.html"]
    subprocess.run(command, cwd=installed, check=True, capture_output=True)
    page = (installed / "page.html").read_text("utf-8")
    assert all(f'"{script.name}"' in page for script in (ROOT / "walker/viewing/playground/templates").glob("*.js"))
    assert "-m walker" in page
    assert len(page.encode()) < 2e6  # these two are the largest shipped models
