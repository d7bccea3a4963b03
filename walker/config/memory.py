"""How much memory a training needs, reckoned before it takes any."""

from collections.abc import Mapping
from typing import Any

from walker.config.shape import Shape
from walker.physics.state import REPORT_WIDTH

PROCESS_BYTES = 400e6
WALKER_BYTES = {"fast": 15e3, "box2d": 1e6}
# Each worker has its own weights, their gradient, and autograd's. Rank 0 adds the shared weights with their two
# moments, the best so far, and the copies that a checkpoint passes through on its way to the disk.
COPIES_PER_WORKER, COPIES_PER_TRAINING = 3, 12


def training_bytes(shape: Shape, settings: Mapping[str, Any]) -> float:
    """A user's own network is taken to be as large as the built-in one."""
    samples = settings["num_envs"] * settings["num_steps"]
    kept = REPORT_WIDTH + 2 * shape.inputs + 4 * shape.lstm_size + shape.hidden_size
    updated = samples if settings["algo"] == "a3c" else min(samples, settings["minibatch_size"])
    activations = updated * (4 * shape.hidden_layers * shape.hidden_size + 16 * shape.lstm_size)
    floats = samples * kept + activations + COPIES_PER_WORKER * shape.weight_count
    worker = PROCESS_BYTES + 4 * floats + settings["num_envs"] * WALKER_BYTES[settings["sim"]]
    return float(settings["workers"] * worker + 4 * COPIES_PER_TRAINING * shape.weight_count)
