import os
import shutil
import signal

import pytest

from tests.conftest import start
from tests.reporting.synthetic import new_run
from walker.runs.logs import read_logs


def write(run, name, *lines):
    """Each line is a second, and a message."""
    path = run.logs / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(f"2030-01-01 12:00:{second:02}.000 | INFO | {message}\n" for second, message in lines)


def messages(text):
    return [(line.split(" | ")[1], line.split(" | ", 3)[3]) for line in text.splitlines()]


@pytest.fixture
def run(tmp_path):
    run = new_run(tmp_path, "evolve", "my run é")
    write(run, "rank_0.log", (1, "a"), (4, "d | [bold]"))
    write(run, "rank_1.log", (2, "b"))
    write(run, "tester.log", (3, "c"))
    write(run, "candidates/7.log", (0, "seventh"))
    return run


def test_ranks_are_merged_by_time_or_read_alone(cli, run):
    merged = [("rank_0", "a"), ("rank_1", "b"), ("tester", "c"), ("rank_0", "d | [bold]")]
    assert messages(cli("logs", run.name).out) == merged
    assert messages(cli("logs", "--follow", run.logs).out) == merged
    assert messages(cli("logs", run.name, "--rank", 0).out) == [merged[0], merged[3]]
    assert messages(cli("logs", run.name, "--candidate", 7).out) == [("candidates/7", "seventh")]


def test_a_real_trainings_logs_are_read(cli, trained):
    assert {source for source, _ in messages(cli("logs", trained.logs).out)} == {"rank_0", "tester"}


def test_a_batchs_members_are_named(cli, tmp_path):
    batch = new_run(tmp_path, "batch", "plan")
    write(batch, "runs/legs1.2/rank_0.log", (2, "member"))
    write(batch, "rank_0.log", (1, "own"))
    assert messages(cli("logs", "plan").out) == [("rank_0", "own"), ("legs1.2/rank_0", "member")]


def test_following_gives_each_whole_line_once_and_ends_with_the_run(run):
    batches = ([line.text.removeprefix("INFO | ") for line in lines] for lines in read_logs(run, None, None, True))
    with run.held(), (run.logs / "rank_1.log").open("ab", buffering=0) as torn:
        assert len(next(batches)) == 4
        torn.write(b"2030-01-01 12:00:06.000 | INFO | caf\xc3")
        write(run, "rank_2.log", (5, "a new rank"))
        assert next(batches) == ["a new rank"]
        torn.write(b"\xa9\n")
        (run.logs / "rank_0.log").write_text("")  # as --resume cuts it back
        assert next(batches) == ["café"]
        write(run, "rank_0.log", (7, "the last"))
    assert list(batches) == [["the last"]]


def test_sigterm_ends_following(run, tmp_path):
    with run.held(), start(tmp_path, "logs", run.name, "--follow") as process:
        assert process.stdout.readline().endswith("| a\n")
        process.send_signal(signal.SIGTERM)
        _, err = process.communicate(timeout=60)
    assert (process.returncode, err) == (130, "Stopped.\n")


def test_the_table_of_runs(cli, tmp_path):
    assert "no runs" in cli("logs").out
    new_run(tmp_path, "train", "done").finish({"score": 301.26, "steps": 12345})
    new_run(tmp_path, "sweep", "[red]left")
    shutil.copy(__file__, new_run(tmp_path, "train", "broken").logs / "result.json")
    with new_run(tmp_path, "evolve", "going").held():
        rows = {line.split()[0]: line.split()[3:] for line in cli("logs").out.splitlines()[2:]}
    assert rows == {
        "done": ["train", "finished", "301.3", "12,345"],
        "[red]left": ["sweep", "stopped"],
        "broken": ["damaged"],
        "going": ["evolve", "running"],
    }


def test_a_name_that_the_locale_cannot_spell_is_listed(run, tmp_path):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with start(tmp_path, "logs", env=ascii_only) as process:
        out, err = process.communicate(timeout=60)
    assert (process.returncode, "my run" in out) == (0, True), err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["my run e"], "did you mean my run é"),
        (["my run é", "--rank", 5], "no log of rank 5; it has rank_0.log, rank_1.log"),
        (["my run é", "--candidate", 8], "no log of candidate 8"),
        (["my run é", "--rank", -1], "--rank must be"),
        (["my run é", "--rank", 0, "--candidate", 7], "not both"),
        (["--rank", 0], "--rank needs a RUN"),
    ],
)
def test_bad_input_is_refused(cli, run, arguments, cause):
    answer = cli("logs", *arguments)
    assert answer.status == 2
    assert cause in answer.err
