"""What `--help` shows of each command: what it does, its usual options, and examples. `--help-all` has the rest."""

from collections.abc import Mapping
from typing import NamedTuple


class Command(NamedTuple):
    """One command's help.

    `usual` names the settings that `--help` lists, in order. Each example follows the program's name.
    `instead` says what to write in place of an option that only other commands have.
    """

    about: str
    usual: str
    examples: tuple[str, ...]
    instead: Mapping[str, str] = {}


COMMANDS = {
    "train": Command(
        "train one walker, test it and save it (the default command)",
        "name load preset algo model scale_legs env terrain vary curriculum total_steps max_seconds workers seed "
        "gpu_ids",
        ("--name first", "--algo ppo --scale_legs 1.2", "--env BipedalWalkerHardcore-v3 --algo ppo", "--resume first"),
    ),
    "evolve": Command(
        "search for the best legs and training settings by evolution",
        "name load preset shared_policy body strategy population generations steps_per_candidate max_seconds "
        "confirm_seeds algo env terrain workers scheduler seed",
        (
            "evolve --name search",
            "evolve --shared_policy --algo ppo --body segments",
            "evolve --resume search --confirm_seeds 3",
        ),
    ),
    "sweep": Command(
        "train several leg sizes on several seeds, and compare them",
        "scale_legs seeds name algo env total_steps workers scheduler",
        ("sweep --scale_legs 0.8 1.0 1.2 --seeds 3",),
    ),
    "batch": Command(
        "run the trainings and evolutions that a TOML plan lists",
        "name workers scheduler gpu_ids",
        ("batch examples/batch-plan.toml --name plan", "logs plan --status"),
    ),
    "compare": Command(
        "train several configs on the same seeds, and test which is better",
        "seeds cross name total_steps workers scheduler",
        ("compare a.toml b.toml --seeds 3", "compare worlds --cross"),
    ),
    "eval": Command(
        "score one or more trained models on Gymnasium's Box2D",
        "episodes seed suite breakdown trace grid env terrain difficulty scale_legs network workers",
        ("eval stock --episodes 200 --json", "eval hardcore --breakdown", "eval one two --suite tasks.csv"),
        {
            "--vary": "to try a range of values, give --grid NAME=FIRST:LAST:COUNT, or --suite with a CSV file",
            "--test_on": "give --suite for a suite or a CSV file, or --grid for a grid",
        },
    ),
    "play": Command(
        "watch a model walk in a window, a video or a web page",
        "video seed env terrain difficulty scale_legs network",
        ("play stock", "play stock evolved --video both.mp4"),
        dict.fromkeys(("--vary", "--test_on"), "play shows one task, so give each value as an option, as in --push 2"),
    ),
    "logs": Command(
        "list the runs, read a run's logs, or see how far it has come",
        "rank candidate log_dir",
        ("logs", "logs first --follow", "logs plan --status --follow"),
    ),
    "report": Command(
        "write an HTML report of a run, or compare several",
        "out suite episodes network log_dir",
        ("report first", "report one two --out both.html"),
    ),
    "plot": Command(
        "draw learning curves, or maps of tasks, for a paper",
        "out x y figure labels log_dir",
        ("plot one two --out curves.pdf", "plot teachers --figure map --labels uniform mine --out map.pdf"),
    ),
    "export": Command(
        "save a model as an ONNX file, for use in other programs", "onnx network", ("export stock --onnx stock.onnx",)
    ),
}
