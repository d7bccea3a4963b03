"""Runs the `sh` blocks of the README and the docs, at small budgets, and follows their links."""

import re
import shlex
import shutil

import pytest

from tests.conftest import ROOT, flags
from walker.cli.options import COMMANDS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TRAINING = {"num_envs": 32, "test_episodes": 1, "tester_episodes": 1}
SEARCH = {"population": 3, "elites": 1, "generations": 1, "steps_per_candidate": 64, "final_steps": 0}
BUDGETS = {
    "train": TRAINING | {"total_steps": 512},
    "evolve": TRAINING | SEARCH | {"workers": 1},
    "sweep": TRAINING | {"total_steps": 64, "seeds": 1, "workers": 1},
    "eval": {"episodes": 1, "breakdown_episodes": 1, "breakdown_levels": 1},
    "batch": {"workers": 1},
}


def commands_in(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    lines = [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]
    return [words[2:] for words in lines if words[:2] == ["python", "main.py"]]


def shrink_plan(plan):
    text = re.sub(r"(?m)^(test_episodes|generations) = .*", "", plan.read_text("utf-8"))
    budgets = TRAINING | SEARCH | {"total_steps": 64}
    plan.write_text("".join(f"{name} = {value}\n" for name, value in budgets.items()) + text, "utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=lambda page: page.name)
def test_the_documented_commands_work(page, cli, tmp_path, monkeypatch):
    for screen in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(screen, raising=False)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shrink_plan(tmp_path / "examples" / "batch-plan.toml")
    for words in commands_in(page):
        command = words[0] if words and words[0] in COMMANDS else "train"
        budget = {} if "--resume" in words else BUDGETS.get(command, {})
        if any("first_steps" in (tmp_path / word).read_text("utf-8") for word in words if word.endswith(".toml")):
            budget = budget | {"first_steps": 64}
        outcome = cli(*words, *flags(**budget))
        assert outcome.status == 0, (words, outcome.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
