"""The functions that open and score a policy."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from walker.api.notes import WarnCaller
from walker.api.runs import Result
from walker.errors import InputError

if TYPE_CHECKING:
    from walker.agent.policy import Policy


def load_policy(model: str | Path, network: Any = None) -> "Policy":
    """Return the policy in a `.pt` or `.onnx` file, a run (by its name or folder), or a shipped model.

    Opening a model runs no code, so one that was trained with your own `network` needs it again.
    """
    from walker.agent.opening import open_policy

    return open_policy(model, network)


def evaluate(policy: Any, episodes: int | None = None, seed: int = 0, **options: Any) -> Result:
    """Score a policy on Gymnasium's Box2D. It takes the options of `eval`, and returns what `--json` prints.

    `policy` may be anything that `load_policy` takes or returns. It may also be a function from an observation to an
    action, or an object with such a method `act`. If it has a `reset()`, that is called at each episode's start.

    A function walks the stock body and course unless the keywords say otherwise. It runs in this process unless
    `workers` is given.

    `episodes` is 100 by default, as in `eval`. For the suite `stumps` or a file of tasks, those are divided among the
    tasks.
    """
    from walker.config.scoring import EvalConfig
    from walker.evaluation.evaluate import evaluate

    given = EvalConfig.read_values(options | {"episodes": episodes, "seed": seed})
    if "grid" in given:
        raise InputError("a grid gives no score: to play one, use the command eval MODEL --grid")
    return Result(evaluate(policy, given, WarnCaller()))
