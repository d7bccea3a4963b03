"""Checks every page of the manual: runs its commands and its Python at small budgets, and follows its links."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import walker
from docs import make_options
from tests.conftest import ROOT, flags
from walker.cli.options import COMMANDS
from walker.config.evolution import EvolveConfig

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md"]
SHELLS = ("sh", "bash", "shell", "console")
# The commands that cannot run here, each with the reason. Every other command in a block is run.
NOT_RUN = {
    r"(\w+=\S+ )?make |pip install |\. \.venv/bin/activate": "it installs packages, or needs them installed in .venv",
    r"python -m pytest ": "it runs the tests themselves",
    r"python (-m benchmarks\.|benchmarks/)": "it measures speed, which takes an idle machine",
    r".* --gpu_ids \d": "it needs a GPU",
    r"dask |.* --scheduler ": "it needs a cluster",
}
TRAINING = {"num_envs": 32, "test_episodes": 1, "tester_episodes": 1, "workers": 1}
SEARCH = {"population": 3, "generations": 1, "steps_per_candidate": 64, "final_steps": 0}
CONFIRMATION = {"confirm_seeds": 0, "effect_seeds": 0, "confirm_steps": 64, "confirm_episodes": 1}
BUDGETS = {
    "train": TRAINING | {"total_steps": 512},
    "evolve": TRAINING | SEARCH | CONFIRMATION | {"total_steps": 2048},
    "sweep": TRAINING | {"total_steps": 64, "seeds": 1},
    "compare": TRAINING | {"total_steps": 64, "seeds": 1},
    "eval": {"episodes": 1, "breakdown_episodes": 1, "breakdown_levels": 1},
    "batch": {"workers": 1},
}


def blocks_in(page, *languages):
    """Return the page's fenced blocks in these languages, in order, each as its language and its text."""
    blocks = re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```", page.read_text("utf-8"))
    return [(language, text) for language, text in blocks if language in languages]


def commands_of(language, block):
    """Return each command in a shell block as a list of words. In a console block, they follow a prompt."""
    lines = block.replace("\\\n", " ").splitlines()
    if language == "console":
        lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
    return list(filter(None, (shlex.split(line, comments=True) for line in lines)))


def is_excused(command):
    return any(re.match(pattern, " ".join(command)) for pattern in NOT_RUN)


def arguments_for_walker(command):
    """Return the arguments of one of walker's commands, or None for another program's."""
    if command[:2] == ["python", "main.py"]:
        return command[2:]
    return command[1:] if command[0] == "walker" else None


def is_example_script(command):
    return len(command) > 1 and command[0] == "python" and command[1].startswith("examples/")


def commands_in(page):
    return [command for block in blocks_in(page, *SHELLS) for command in commands_of(*block)]


def has_something_to_run(page):
    return bool(blocks_in(page, "python")) or not all(map(is_excused, commands_in(page)))


def for_pages(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.name)


def shrink_plans(folder):
    """Give every batch's plan in the folder a small budget."""
    for plan in folder.glob("*.toml"):
        text = plan.read_text("utf-8")
        if "run" not in tomllib.loads(text):
            continue
        budgets = TRAINING | SEARCH | {"total_steps": 2048 if "shared_policy" in text else 64}
        if "test_on" in text:  # some episodes must end, or no draws are on record
            budgets |= {"total_steps": 2048, "max_episode_length": 20}
        text = re.sub(rf"(?m)^({'|'.join(budgets)}) = .*", "", text)
        plan.write_text("".join(f"{name} = {value}\n" for name, value in budgets.items()) + text, "utf-8")


def shrink_api(monkeypatch):
    """Make the Python functions use the small budgets, whatever the page asks for."""

    def shrink(name, budget):
        function = getattr(walker, name)
        monkeypatch.setattr(walker, name, lambda *arguments, **options: function(*arguments, **options | budget))

    for command in ("train", "evolve", "sweep", "compare", "batch"):
        shrink(command, BUDGETS[command])
    shrink("evaluate", {"episodes": 1})
    shrink("imitate", BUDGETS["train"])


def save_an_sb3_agent():
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    envs = VecNormalize(walker.make_sb3_env(2))
    PPO("MlpPolicy", envs, n_steps=8, batch_size=16, n_epochs=1, device="cpu").learn(16).save("ppo.zip")
    envs.save("vecnormalize.pkl")


def budget_for(words):
    """Return the options that make a command small. They go after the page's own, and so win over them."""
    if "--resume" in words:
        return {name: 2 for name in ("test_episodes", "confirm_seeds") if f"--{name}" in words}
    if words[:1] == ["report"] and "--suite" in words:
        return {"episodes": 1}
    return BUDGETS.get(words[0] if words and words[0] in COMMANDS else "train", {})


def run_command(command, cli):
    words = arguments_for_walker(command)
    if is_example_script(command):
        script = subprocess.run([sys.executable, *command[1:]], capture_output=True, text=True, timeout=600)
        assert script.returncode == 0, (command, script.stderr)
    elif {"--help", "--help-all"} & set(words):
        with pytest.raises(SystemExit, match=r"^0$"):
            cli(*words)
    else:
        outcome = cli(*words, *flags(**budget_for(words)))
        assert outcome.status == 0, (words, outcome.err)
        assert "report was not written" not in outcome.out + outcome.err, words


@pytest.mark.slow
@for_pages(filter(has_something_to_run, PAGES))
def test_a_reader_can_follow_the_page(page, cli, monkeypatch):
    """The blocks run in the page's order, in one folder, so that each can use what the earlier ones made."""
    for screen in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(screen, raising=False)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    shutil.copytree(ROOT / "examples", "examples")
    shrink_plans(Path("examples"))
    shrink_api(monkeypatch)
    if any("ppo.zip" in block for _, block in blocks_in(page, "python")):
        save_an_sb3_agent()
    namespace = {"__name__": "__main__"}
    for language, block in blocks_in(page, "python", *SHELLS):
        if language == "python":
            exec(compile(block, str(page), "exec"), namespace)
            continue
        for command in commands_of(language, block):
            if not is_excused(command):
                run_command(command, cli)


@for_pages(PAGES)
def test_each_command_is_run_or_has_a_reason_not_to_be(page):
    for command in commands_in(page):
        assert is_excused(command) or is_example_script(command) or arguments_for_walker(command) is not None, command


@for_pages(PAGES)
def test_no_command_hides_in_a_block_that_is_not_run(page):
    for _, block in blocks_in(page, "", "text"):
        for line in re.findall(r"(?m)^(?:\$ )?(python .*)", block):
            assert is_excused(line.split()), line


@pytest.fixture(scope="module")
def option_names():
    parsers = map(make_options.parser_of, COMMANDS)
    return {name for parser in parsers for name in parser._option_string_actions}


@for_pages(page for page in MANUAL if page != make_options.PAGE)
def test_the_options_that_a_page_mentions_exist(page, option_names):
    """This reaches the commands that are quoted within a sentence or a table, and those that are not run."""
    prose = re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text("utf-8"))
    quoted = [span.removeprefix("python main.py ").split() for span in re.findall(r"`([^`]+)`", prose)]
    of_walker = [words for words in quoted if words and (words[0] in COMMANDS or words[0].startswith("--"))]
    of_walker += filter(None, map(arguments_for_walker, commands_in(page)))
    mentioned = {word.partition("=")[0] for words in of_walker for word in words if word.startswith("--")}
    assert mentioned - option_names == set()


def test_the_page_of_options_is_up_to_date():
    assert make_options.PAGE.read_text("utf-8") == make_options.page(), "run make docs"


@pytest.mark.parametrize("cores", [1, 64])
def test_the_page_of_options_is_the_same_on_any_machine(cores, monkeypatch):
    usual = make_options.page()
    for module in ("defaults", "family", "execution"):
        monkeypatch.setattr(f"walker.config.{module}.usable_cores", lambda: cores)
    assert make_options.page() == usual


def test_the_documented_genes_are_accepted():
    [block] = [block for _, block in blocks_in(ROOT / "docs" / "evolution.md", "toml") if "[genes]" in block]
    settings = tomllib.loads(block)
    assert EvolveConfig.build(settings).genes.keys() == settings["genes"].keys()


@for_pages(PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
