"""A search strategy of your own, the cross-entropy method:

python main.py evolve --strategy examples/my_strategy.py:CrossEntropy

A genome holds a position from 0 to 1 for each gene. The attributes are saved for --resume.
"""

import numpy as np


class CrossEntropy:
    def __init__(self, space, config):
        self.mean, self.spread = np.array(space.start), np.full(space.size, 0.2)

    def ask(self, count, parents, seed):
        return np.random.default_rng(seed).normal(self.mean, self.spread, (count, len(self.mean))).clip(0, 1)

    def tell(self, children):
        """They come best first."""
        best = np.array([child.genome for child in children[: len(children) // 3 + 1]])
        self.spread = 0.7 * self.spread + 0.3 * np.sqrt(np.mean((best - self.mean) ** 2, axis=0))
        self.mean = best.mean(axis=0)
