"""A network and a reward of your own.

python main.py --algo ppo --workers 2 --network examples/my_network.py:layer_norm \\
    --reward examples/my_network.py:upright
"""

from torch import Tensor, nn


def layer_norm(inputs: int, outputs: int) -> nn.Module:
    """Called once for the policy, and once for the critic."""
    hidden = [nn.Linear(inputs, 64), nn.LayerNorm(64), nn.ReLU(), nn.Linear(64, 64), nn.LayerNorm(64), nn.ReLU()]
    head = nn.Linear(64, outputs)
    nn.init.normal_(head.weight, std=0.001)  # so that the first actions are gentle
    return nn.Sequential(*hidden, head)


def upright(step) -> Tensor:
    """The usual reward, less a little for each step that the hull is tilted."""
    return step.reward - 0.1 * step.observation[..., 0].square()
