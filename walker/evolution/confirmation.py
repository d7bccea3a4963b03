"""Tests a search's findings by fresh trainings on equal budgets: is the gain real, and which genes made it?"""

from collections.abc import Callable, Mapping
from typing import Any

from walker.envs.parameters import SEGMENTS
from walker.envs.score_interval import Row
from walker.evaluation.looks import count_look
from walker.evaluation.verdicts import confirm_gain, gene_effects
from walker.evolution.jobs import Job, JobFactory
from walker.evolution.space import body_of
from walker.reporting.gene_words import change_in_words, gene_label


class Reversions:
    """The winner with each gene put back to stock in turn.

    `options` holds those trainings' options by the gene's name. A gene that is at stock already has none.
    """

    def __init__(self, factory: JobFactory, genes: Mapping[str, Any]) -> None:
        own = factory.space.options_for(genes)
        stock = factory.config.training(**factory.space.baseline_body).plain()
        # A segment's gene is multiplied by scale_legs, so it is compared as the scale in force.
        legs = dict(zip(SEGMENTS, body_of(own).legs, strict=True))
        stock |= dict(zip(SEGMENTS, body_of(stock).legs, strict=True))
        self._values = {name: legs.get(name, value) for name, value in genes.items()}
        self._stock = stock
        self._bounds = {gene.name: gene.bound_at(genes[gene.name]) for gene in factory.space.genes}
        self.options: dict[str, dict[str, Any]] = {}
        for name, value in self._values.items():
            if value == stock[name]:
                continue
            if name in SEGMENTS:
                reverted = legs | {name: stock[name]}
                twin = SEGMENTS[(SEGMENTS.index(name) + 4) % 8]
                if twin not in genes:  # the legs are symmetric
                    reverted[twin] = stock[twin]
                self.options[name] = own | {"scale_legs": 1.0, "legs": list(reverted.values())}
            else:
                self.options[name] = own | {name: stock[name]}

    def result(self, effects: Mapping[str, Row], method: str) -> dict[str, Any]:
        """Return the keys of result.json for the effects that were measured, and the sentence that says how."""
        rows: list[dict[str, Any]] = []
        for name, value in self._values.items():
            figures = effects.get(name, {})
            row = {
                "gene": name,
                "label": gene_label(name, self._values),
                "words": change_in_words(name, value, self._stock[name], self._values),
                "value": value,
                "stock": self._stock[name],
                "at_bound": self._bounds[name],
                "effect": figures.get("mean"),
                "low": figures.get("low"),
                "high": figures.get("high"),
            }
            rows.append(row)
        rows.sort(key=lambda row: (row["effect"] is None, -(row["effect"] or 0)))
        return {"gene_effects": rows, "gene_effects_method": method}


def baseline_key(steps: int, repeat: int = 0) -> str:
    """Return the key of a baseline's job.

    The confirmation's first baseline training is the baseline itself, if both have the same number of steps.
    """
    return f"baseline-{steps}" + (f"-{repeat}" if repeat else "")


class Confirmation:
    """The fresh trainings that --confirm_seeds and --effect_seeds ask for. `options` and `jobs` are by their keys."""

    def __init__(self, factory: JobFactory, id: int, genes: Mapping[str, Any], lineage_steps: int) -> None:
        """Plan the trainings for the winner, which has this `id`, these `genes` and these `lineage_steps`."""
        config = factory.config
        self._config = config
        self.steps = config.confirm_steps or lineage_steps
        self.reversions = Reversions(factory, genes)
        self.options: dict[str, Mapping[str, Any]] = {}
        self.jobs: dict[str, Job] = {}
        self._keys: dict[str, list[str]] = {}  # by group
        groups = [
            ("winner", factory.space.options_for(genes), max(config.confirm_seeds, config.effect_seeds)),
            ("baseline", factory.space.baseline_body, config.confirm_seeds),
            *((f"stock-{name}", options, config.effect_seeds) for name, options in self.reversions.options.items()),
        ]
        for group, options, count in groups:
            self._keys[group] = []
            for repeat in range(count):
                key = baseline_key(self.steps, repeat) if group == "baseline" else f"{group}-{id}-{self.steps}-{repeat}"
                self.jobs[key] = factory.fresh_training(len(self.jobs), options, self.steps, repeat)
                self.options[key] = options
                self._keys[group].append(key)

    def result(self, summary_of: Callable[[str], Row], earlier: Row | None = None) -> dict[str, Any]:
        """Return the keys of result.json that these trainings settle.

        Args:
            summary_of: takes a job's key, and returns the summary of its model's episodes.
            earlier: the run's last result, whose `looks` records the tests that were made before this one.
        """
        config = self._config
        groups = {group: [summary_of(key) for key in keys] for group, keys in self._keys.items()}
        looks = {"confirmation": [], "gene_effects": []} | (earlier or {}).get("looks", {})
        result: dict[str, Any] = {"looks": looks}
        if config.confirm_seeds:
            sides = {"winner": groups["winner"][: config.confirm_seeds], "baseline": groups["baseline"]}
            look, looks["confirmation"] = count_look(sides, looks["confirmation"])
            figures, verdict = confirm_gain(sides["winner"], sides["baseline"], look)
            budget = {"seeds": config.confirm_seeds, "steps": self.steps, "episodes": config.confirm_episodes}
            origin = "afresh" if config.load is None else "on from the loaded model"
            result["confirmation"] = budget | figures
            result["verdict"] = f"Trained {origin} for {self.steps:,} steps each: {verdict}"
        if config.effect_seeds:
            winner = groups["winner"][: config.effect_seeds]
            reverted = {name: groups[f"stock-{name}"] for name in self.reversions.options}
            look, looks["gene_effects"] = count_look({"winner": winner} | reverted, looks["gene_effects"])
            result |= self.reversions.result(*gene_effects(winner, reverted, self.steps, look))
        return result
