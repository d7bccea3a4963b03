"""Genomes, and what they stand for. A genome holds a position from 0 to 1 for each gene."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from walker.config.evolution import EvolveConfig
from walker.config.genes import PHYSICS_GENES, SEGMENTS, Gene, body_options
from walker.physics.body import STOCK_LEGS, Body, Physics, leg_scales

Genome = list[float]
BODY_OPTIONS = ("scale_legs", "legs", *PHYSICS_GENES)


def body_of(options: Mapping[str, Any]) -> Body:
    return Body(leg_scales(options["scale_legs"], options["legs"]), Physics(*(options[name] for name in PHYSICS_GENES)))


class Space:
    """`loaded` holds the settings of the model that seeds the search, if one does.

    `start` is the genome of the starting body and the tuned settings, and `baseline_body` what the winner must beat.
    """

    def __init__(self, config: EvolveConfig, loaded: Mapping[str, Any] | None = None) -> None:
        self._config, self.genes = config, config.gene_list
        self.names, self.size = [gene.name for gene in self.genes], len(self.genes)
        self.is_body = np.array([gene.is_body for gene in self.genes])
        usual = config.training().plain() | dict(zip(SEGMENTS, config.legs, strict=True))
        self.baseline_body = {"scale_legs": 1.0, "legs": STOCK_LEGS} | config.physics._asdict()
        if loaded:
            physics = {name: loaded[name] for name in PHYSICS_GENES if name in self.names}
            self.baseline_body |= physics | {name: loaded[name] for name in ("scale_legs", "legs")}
            usual |= physics | ({"scale_legs": loaded["scale_legs"]} if tuple(loaded["legs"]) == config.legs else {})
        for gene in self.genes:
            if gene.is_body and not gene.choices:  # the nearest body, for weights that were trained on this one
                usual[gene.name] = min(max(usual[gene.name], gene.low), gene.high)
        self.start = [gene.position_of(usual.get(gene.name, gene.high + 1)) for gene in self.genes]

    def bounded(self, genome: Sequence[float]) -> Genome:
        """Mirrored into 0 to 1, or trainings would be spent on the same few bounds.

        A shared policy's candidates cost little, so they are clipped, which lets a gene settle at its bound.
        """
        if self._config.shared_policy:
            return [min(max(float(position), 0.0), 1.0) for position in genome]
        return [1 - abs(float(position) % 2 - 1) for position in genome]

    def _width(self, gene: Gene) -> float:
        relative = gene.scale == "log" and self._config.shared_policy
        return math.log(gene.high / gene.low) if relative else float(gene.high - gene.low)

    def deviations(self, body: float, settings: float) -> list[float]:
        """In positions. `body` is in leg scales, and `settings` is a share of each range.

        A choice gets more, or it would hardly ever change.
        """
        return [
            max(settings, 0.5 / len(gene.choices))
            if gene.choices
            else min(body / self._width(gene), 1.0)
            if gene.is_body and gene.high > gene.low
            else settings
            for gene in self.genes
        ]

    def values(self, genome: Sequence[float]) -> dict[str, Any]:
        return {gene.name: gene.value_at(at) for gene, at in zip(self.genes, self.bounded(genome), strict=True)}

    def options_for(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The options of training that these genes set, and all of the body's."""
        return {name: getattr(self._config, name) for name in BODY_OPTIONS} | body_options(values)

    def options(self, genome: Sequence[float]) -> dict[str, Any]:
        return self.options_for(self.values(genome))

    def body(self, genome: Sequence[float]) -> Body:
        return body_of(self.options(genome))

    def legs(self, genome: Sequence[float]) -> tuple[float, ...]:
        return self.body(genome).legs

    def legs_text(self, genome: Sequence[float]) -> str:
        return " ".join(f"{scale:.10g}" for scale in self.legs(genome))
