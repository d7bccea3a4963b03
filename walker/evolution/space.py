"""Turns genomes into bodies and settings. A genome holds a position from 0 to 1 for each gene."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from walker.config.evolution import EvolveConfig
from walker.config.genes import PHYSICS_GENES, Gene, body_options
from walker.envs.parameters import SEGMENTS
from walker.physics.body import LONGEST_LEG, STOCK_LEGS, Body, Physics, leg_scales

Genome = list[float]
LENGTHS = (SEGMENTS[1:4:2], SEGMENTS[5:8:2])  # the genes for the thigh and the shin of each leg
ROOM_FOR_ROUNDING = 0.9999
BODY_OPTIONS = ("scale_legs", "legs", *PHYSICS_GENES)


def body_of(options: Mapping[str, Any]) -> Body:
    """Return the legs and physics that a training's options describe."""
    return Body(leg_scales(options["scale_legs"], options["legs"]), Physics(*(options[name] for name in PHYSICS_GENES)))


class Space:
    """The genes of a search.

    Attributes:
        start: the genome of the starting body and the tuned settings.
        baseline_body: the options of the body that the winner must beat.
        is_body: for each gene, whether it belongs to the legs or the physics.
    """

    def __init__(self, config: EvolveConfig, loaded: Mapping[str, Any] | None = None) -> None:
        """Find the genes and the starting genome. `loaded` holds the settings of the starting model, if any."""
        self._config = config
        self.genes = config.gene_list
        self.names = [gene.name for gene in self.genes]
        self.size = len(self.genes)
        self.is_body = np.array([gene.is_body for gene in self.genes])
        free = {gene.name: index for index, gene in enumerate(self.genes) if gene.scale in ("linear", "log")}
        self._length_genes = [[free[name] for name in leg] for leg in LENGTHS if free.keys() >= set(leg)]

        start = config.training().plain() | dict(zip(SEGMENTS, config.legs, strict=True))
        self.baseline_body = {"scale_legs": 1.0, "legs": STOCK_LEGS} | config.physics._asdict()
        if loaded:
            physics = {name: loaded[name] for name in PHYSICS_GENES if name in self.names}
            self.baseline_body |= physics | {name: loaded[name] for name in ("scale_legs", "legs")}
            start |= physics
            if tuple(loaded["legs"]) == config.legs:
                start["scale_legs"] = loaded["scale_legs"]
        for gene in self.genes:
            if gene.is_body and not gene.choices:  # the nearest body, for weights that were trained on this one
                start[gene.name] = min(max(start[gene.name], gene.low), gene.high)
        self.start = [gene.position_of(start.get(gene.name)) for gene in self.genes]

    def bounded(self, genome: Sequence[float]) -> Genome:
        """Return the genome with each position brought into the range from 0 to 1.

        With a shared policy, positions are clipped, so that a gene can settle at its bound. Otherwise they are mirrored
        at the bounds, so that costly trainings are not spent on the same boundary values again and again.
        """
        if self._config.shared_policy:
            return self._within_lidar_range([min(max(float(position), 0.0), 1.0) for position in genome])
        return self._within_lidar_range([1 - abs(float(position) % 2 - 1) for position in genome])

    def _within_lidar_range(self, genome: Genome) -> Genome:
        """Shorten each leg that is so long that the lidar would not reach the ground. It keeps its proportions."""
        for leg in self._length_genes:
            lengths = [self.genes[index].value_at(genome[index]) for index in leg]
            share = LONGEST_LEG / (self._config.scale_legs * sum(lengths))
            if share < 1:
                for index, length in zip(leg, lengths, strict=True):
                    gene = self.genes[index]
                    genome[index] = gene.position_of(max(length * share * ROOM_FOR_ROUNDING, gene.low))
        return genome

    def deviations(self, body: float, settings: float) -> list[float]:
        """Return each gene's standard deviation, in positions.

        Args:
            body: that of the body's genes, in leg scales.
            settings: that of the other genes, as a share of each one's range.
        """
        return [self._deviation(gene, body, settings) for gene in self.genes]

    def _deviation(self, gene: Gene, body: float, settings: float) -> float:
        if gene.choices:  # a choice needs a wider deviation, or it would hardly ever change
            return max(settings, 0.5 / len(gene.choices))
        if not gene.is_body or gene.high == gene.low:
            return settings
        is_relative = gene.scale == "log" and self._config.shared_policy  # a step is then a share of its value
        width = math.log(gene.high / gene.low) if is_relative else float(gene.high - gene.low)
        return min(body / width, 1.0)

    def values(self, genome: Sequence[float]) -> dict[str, Any]:
        """Return each gene's value, by its name."""
        return {gene.name: gene.value_at(at) for gene, at in zip(self.genes, self.bounded(genome), strict=True)}

    def options_for(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the options of training that these genes' values set, and all of the body's."""
        return {name: getattr(self._config, name) for name in BODY_OPTIONS} | body_options(values)

    def options(self, genome: Sequence[float]) -> dict[str, Any]:
        return self.options_for(self.values(genome))

    def body(self, genome: Sequence[float]) -> Body:
        """Return a genome's body, under the disturbances that every candidate meets."""
        return replace(body_of(self.options(genome)), disturbances=self._config.disturbances)

    def legs(self, genome: Sequence[float]) -> tuple[float, ...]:
        return self.body(genome).legs

    def legs_text(self, genome: Sequence[float]) -> str:
        return " ".join(f"{scale:.10g}" for scale in self.legs(genome))
