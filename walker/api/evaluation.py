from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from walker.agent.policy import Policy


def load_policy(model: str | Path) -> "Policy":
    """From a `.pt` file, a run's name or folder, or the name of a shipped model."""
    from walker.agent.policy import Policy
    from walker.runs.models import load_model

    return Policy(load_model(model))
