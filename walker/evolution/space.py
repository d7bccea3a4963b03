"""Genomes, and what they stand for. A genome holds a position from 0 to 1 for each gene."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from walker.config.evolution import EvolveConfig
from walker.config.genes import SEGMENTS, body_options
from walker.physics.body import leg_scales

Genome = list[float]


def folded(genome: Sequence[float]) -> Genome:
    """Mirrored into 0 to 1. Clipping would pile candidates up on the bounds."""
    return [1 - abs(float(position) % 2 - 1) for position in genome]


class Space:
    """`loaded` holds the settings of the model that seeds the search, if one does."""

    def __init__(self, config: EvolveConfig, loaded: Mapping[str, Any] | None = None) -> None:
        self._config, self.genes = config, config.gene_list
        self.names = [gene.name for gene in self.genes]
        self.is_body = np.array([gene.is_body for gene in self.genes])
        usual = config.training().plain() | dict(zip(SEGMENTS, config.legs, strict=True))
        if loaded and tuple(loaded["legs"]) == config.legs:
            usual["scale_legs"] = loaded["scale_legs"]
        for gene in self.genes:
            if gene.is_body and not gene.choices:  # the nearest body, for weights that were trained on this one
                usual[gene.name] = min(max(usual[gene.name], gene.low), gene.high)
        self.start = [gene.position_of(usual.get(gene.name, gene.high + 1)) for gene in self.genes]

    def deviations(self, body: float, settings: float) -> list[float]:
        """In positions. `body` is in leg scales, and `settings` is a share of each range.

        A choice gets more, or it would hardly ever change.
        """
        return [
            max(settings, 0.5 / len(gene.choices))
            if gene.choices
            else min(body / (gene.high - gene.low), 1.0)
            if gene.is_body and gene.high > gene.low
            else settings
            for gene in self.genes
        ]

    def values(self, genome: Sequence[float]) -> dict[str, Any]:
        return {gene.name: gene.value_at(position) for gene, position in zip(self.genes, folded(genome), strict=True)}

    def options(self, genome: Sequence[float]) -> dict[str, Any]:
        return body_options(self.values(genome))

    def body(self, genome: Sequence[float]) -> dict[str, Any]:
        options = self.options(genome)
        return {name: options.get(name, getattr(self._config, name)) for name in ("scale_legs", "legs")}

    def legs(self, genome: Sequence[float]) -> tuple[float, ...]:
        return leg_scales(**self.body(genome))
