"""What the program prints."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.conftest import ROOT, flags, run
from tests.training.kit import QUICK, stopped_after
from walker.cli.main import COMMANDS, main
from walker.config.evolution import EvolveConfig

ASK_FOR_HELP = """
import contextlib, sys
from walker.cli.main import COMMANDS, main
for command in COMMANDS:
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
main(["--lr", "nan"])
print("heavy:", *sorted({"torch", "numba", "scipy", "vl_convert"} & sys.modules.keys()))
"""


def test_help_and_a_refusal_import_nothing_heavy():
    out = subprocess.run([sys.executable, "-c", ASK_FOR_HELP], cwd=ROOT, capture_output=True, text=True).stdout
    assert out.count("usage:") >= 9
    assert out.endswith("heavy:\n")


def help_of(capsys, *arguments):
    with pytest.raises(SystemExit, match="0"):
        main(arguments)
    return capsys.readouterr().out


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_two_screens_and_its_options_and_examples_are_real(capsys, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "80")
    short = help_of(capsys, command, "--help")
    assert len(short.splitlines()) <= 60
    assert {f"--{name}" for name in COMMANDS[command].usual.split()} <= set(short.split())
    for words in map(str.split, COMMANDS[command].examples):
        everything = help_of(capsys, words[0] if words[0] in COMMANDS else "train", "--help-all")
        assert {word for word in words if word.startswith("--")} <= set(re.findall(r"^  (--\w+)", everything, re.M))


@pytest.mark.parametrize("mode", [{}, {"shared_policy": True, "algo": "ppo"}])
def test_help_gives_the_defaults_of_the_mode_that_was_asked_for(capsys, monkeypatch, mode):
    monkeypatch.setenv("COLUMNS", "500")
    shown, config = help_of(capsys, "evolve", *flags(**mode), "--help-all"), EvolveConfig.build(mode)
    for name in ("population", "strategy", "lr"):
        assert re.search(rf"--{name} X .*default {getattr(config, name)}(, preset .*)?\]$", shown, re.M)


def test_help_gives_the_defaults_that_a_loaded_model_brings(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")
    shown = help_of(capsys, "train", "--load", "legs1.2", "--help-all")
    assert re.search(r"--scale_legs X .*default 1.2, loaded model\]$", shown, re.M)
    assert re.search(r"--speed_limit X .*default 3.6, loaded model\]$", shown, re.M)


def test_off_a_terminal_progress_is_plain_lines_and_the_next_commands_work(cli):
    done = cli(*flags(**QUICK, name="my run"))
    assert "training 12%, 256 steps, " in done.err
    assert not {"\x1b", "\r"} & set(done.out + done.err)
    assert "Trained 2,048 steps" in done.out
    *_, evaluate, logs = (shlex.split(line) for line in done.out.splitlines())
    assert cli(*evaluate[evaluate.index("eval") :], "--episodes", 1).status == 0
    assert "| tester |" in cli(*logs[logs.index("logs") :]).out


def test_the_command_that_it_prints_resumes_a_run_in_any_folder(cli):
    with stopped_after(2):
        words = shlex.split(cli(*flags(**QUICK, name="it's", log_dir="mes données")).err.splitlines()[-1])
    assert "Trained 2,048 steps" in cli(*words[words.index("--resume") :]).out


CHATTY = """
import os, torch
print("said at import")
def network(inputs, outputs):
    print("said in a call")
    os.write(1, b"said by C code")
    return torch.nn.Linear(inputs, outputs)
"""


@pytest.mark.slow
def test_what_the_users_code_prints_stays_out_of_json_also_in_workers(cli, tmp_path):
    (tmp_path / "chatty.py").write_text(CHATTY)
    assert "said" not in cli(*flags(**QUICK, name="run", network="chatty.py:network")).out
    done = run(tmp_path, "eval", "run", *flags(network="chatty.py:network", episodes=40, workers=2), "--json")
    assert json.loads(done.out)["episodes"] == 40
    assert {"at import", "in a call", "by C code"} <= set(re.findall(r"said (\w+ \w+(?: call| code)?)", done.err))


def read_all(descriptor):
    shown = b""
    with suppress(OSError):  # which is how a terminal says that it has closed
        while more := os.read(descriptor, 4096):
            shown += more
    os.close(descriptor)
    return shown.decode()


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pty")
def test_on_a_terminal_progress_is_a_bar_that_gives_the_cursor_back(cli, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    screen, keyboard = os.openpty()
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read_all, screen)
        with open(keyboard, "w", encoding="utf-8") as terminal, monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", terminal)
            assert cli(*flags(**QUICK)).status == 0
    shown = reading.result()
    assert "━" in shown
    assert "256 steps" in shown
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")
