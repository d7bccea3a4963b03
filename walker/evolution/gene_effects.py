"""Which genes mattered: what the winner loses when each is put back to stock in turn."""

from collections.abc import Mapping
from typing import Any

from walker.config.genes import SEGMENTS, change_in_words, gene_label
from walker.evaluation.statistics import Estimate
from walker.evolution.job_factory import JobFactory
from walker.evolution.space import body_of

NOT_MEASURED = "The genes' effects were not measured, for that takes further trainings: add --effect_seeds 3."
BY_RETRAINING = (
    "An effect is the score on Box2D that is lost when that gene alone is put back to stock, over {seeds} fresh "
    "trainings a side of {steps:,} steps each. The 95% intervals hold for all genes together."
)
BY_SHARED_POLICY = (
    "An effect is the fitness that is lost when that gene alone is put back to stock, for the shared policy as it "
    "ended, on {episodes} paired terrains of the training simulator. That policy has practised on the winner's body, "
    "so the loss overstates what a fresh training would show; --effect_seeds measures that. The 95% intervals cover "
    "the terrains only, and hold for all genes together."
)


class Reversions:
    """`options` are those of training with one gene put back, for each gene that is not at stock already."""

    def __init__(self, factory: JobFactory, genes: Mapping[str, Any]) -> None:
        space = factory.space
        own, stock = space.options_for(genes), factory.config.training(**space.baseline_body).plain()
        legs, stock_legs = (dict(zip(SEGMENTS, body_of(each).legs, strict=True)) for each in (own, stock))
        # A segment's gene is multiplied by scale_legs, so it is compared as the scale in force.
        self._values = {name: ((dict(genes) | legs)[name], (stock | stock_legs)[name]) for name in genes}
        self.options: dict[str, dict[str, Any]] = {}
        for name, (value, usual) in self._values.items():
            if value == usual:
                continue
            if name in SEGMENTS:
                twin = SEGMENTS[(SEGMENTS.index(name) + 4) % 8]
                reverted = legs | {each: stock_legs[each] for each in (name, twin) if each == name or twin not in genes}
                self.options[name] = own | {"scale_legs": 1.0, "legs": list(reverted.values())}
            else:
                self.options[name] = own | {name: usual}

    def result(self, effects: Mapping[str, Estimate], method: str) -> dict[str, Any]:
        rows: list[dict[str, Any]] = []
        for name, (value, stock) in self._values.items():
            figures = effects[name].plain() if name in effects else dict.fromkeys(("mean", "low", "high"))
            words = {
                "label": gene_label(name, self._values),
                "words": change_in_words(name, value, stock, self._values),
            }
            rows.append(
                {"gene": name, **words, "value": value, "stock": stock, "effect": figures.pop("mean"), **figures}
            )
        rows.sort(key=lambda row: (row["effect"] is None, -(row["effect"] or 0)))
        return {"gene_effects": rows, "gene_effects_method": method}
