"""A network's shape, and the memory that training it needs. Both are computed without importing torch."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE, REPORT_WIDTH, SURVEY_SIZE

CHANNELS = 16  # of the first convolution; the second has twice as many
HEAD_SIZE = 2 * ACTION_SIZE  # each motor's mean, and then its spread
Sizes = list[tuple[int, int]]  # each layer's inputs and outputs


class Shape(NamedTuple):
    """A network's layout. `context_size` counts the inputs after the frames, which tell a shared policy its body."""

    model: str
    stack_frames: int
    hidden_size: int
    lstm_size: int
    hidden_layers: int = 2
    network: Any = None
    context_size: int = 0
    dead_zone: float = 0.0
    initial_std: float | None = None
    critic_size: int = 0
    critic_sees_ground: bool = False

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Shape":
        return cls(**{name: settings[name] for name in cls._fields if name in settings})

    @property
    def inputs(self) -> int:
        return OBSERVATION_SIZE * self.stack_frames + self.context_size

    @property
    def survey_size(self) -> int:
        """The inputs that only the critic has. A user's own network has none."""
        return SURVEY_SIZE if self.critic_sees_ground and self.network is None else 0

    @property
    def convolutions(self) -> int:
        return 2 if self.model == "CONV" else 0

    @property
    def trunk_sizes(self) -> Sizes:
        """The inputs and outputs of each of the policy's hidden layers.

        In CONV, two convolutions replace the first hidden layer. At least one dense layer always follows them.
        """
        size = self.hidden_size
        if not self.convolutions:
            return [(self.inputs, size), *[(size, size)] * (self.hidden_layers - 1)]
        features = OBSERVATION_SIZE // 4 * 2 * CHANNELS + self.context_size
        dense = [(features, size), *[(size, size)] * (self.hidden_layers - 2)]
        return [(2 * self.stack_frames, CHANNELS), (2 * CHANNELS, 2 * CHANNELS), *dense]

    @property
    def head_sizes(self) -> Sizes:
        return [(self.lstm_size or self.hidden_size, HEAD_SIZE)]

    @property
    def critic_sizes(self) -> Sizes:
        size, layers = (self.critic_size, 2) if self.critic_size else (self.hidden_size, self.hidden_layers)
        return [(self.inputs + self.lstm_size + self.survey_size, size), *[(size, size)] * (layers - 1), (size, 1)]

    @property
    def weight_count(self) -> int:
        layers = (*self.trunk_sizes, *self.head_sizes, *self.critic_sizes)
        lstm = 4 * self.lstm_size * (self.hidden_size + self.lstm_size + 2)
        return lstm + sum((inputs + 1) * outputs for inputs, outputs in layers)


PROCESS_BYTES = 400e6
WALKER_BYTES = {"fast": 15e3, "box2d": 1e6}
# Each worker has its own weights, their gradient, and autograd's. Rank 0 adds the shared weights with their two
# moments, the best so far, and the copies that a checkpoint passes through on its way to the disk.
COPIES_PER_WORKER, COPIES_PER_TRAINING = 3, 12


def training_bytes(shape: Shape, settings: Mapping[str, Any]) -> float:
    """Return an estimate of all workers' memory. A user's own network is taken to be as large as the built-in one."""
    samples = settings["num_envs"] * settings["num_steps"]
    reports = settings["action_repeat"] * REPORT_WIDTH
    kept = reports + 2 * (shape.inputs + shape.survey_size) + 4 * shape.lstm_size + shape.hidden_size
    updated = samples if settings["algo"] == "a3c" else min(samples, settings["minibatch_size"])
    activations = updated * (4 * shape.hidden_layers * shape.hidden_size + 16 * shape.lstm_size)
    floats = samples * kept + activations + COPIES_PER_WORKER * shape.weight_count
    worker = PROCESS_BYTES + 4 * floats + settings["num_envs"] * WALKER_BYTES[settings["sim"]]
    return float(settings["workers"] * worker + 4 * COPIES_PER_TRAINING * shape.weight_count)
