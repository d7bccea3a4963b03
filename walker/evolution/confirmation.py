"""Fresh trainings on equal budgets: of the winner, of the baseline, and of the winner with a gene put back."""

from collections.abc import Callable, Mapping
from typing import Any

from walker.evaluation.statistics import baseline_verdict, compare_groups, welch_difference
from walker.evolution.gene_effects import BY_RETRAINING, Reversions
from walker.evolution.job_factory import JobFactory
from walker.evolution.jobs import Job

Summary = Mapping[str, Any]  # as `summarise` gives


def baseline_key(steps: int, repeat: int = 0) -> str:
    return f"baseline-{steps}" + (f"-{repeat}" if repeat else "")


class Confirmation:
    """`options` and `jobs` are by each training's key."""

    def __init__(self, factory: JobFactory, id: int, genes: Mapping[str, Any], lineage_steps: int) -> None:
        config, space = factory.config, factory.space
        self._config, self.steps, self.reversions = (
            config,
            config.confirm_steps or lineage_steps,
            Reversions(factory, genes),
        )
        self.options: dict[str, Mapping[str, Any]] = {}
        self.jobs: dict[str, Job] = {}
        self._keys: dict[str, list[str]] = {}
        groups = [
            ("winner", space.options_for(genes), max(config.confirm_seeds, config.effect_seeds)),
            ("baseline", space.baseline_body, config.confirm_seeds),
            *((f"stock-{name}", options, config.effect_seeds) for name, options in self.reversions.options.items()),
        ]
        for group, options, count in groups:
            self._keys[group] = []
            for repeat in range(count):
                key = baseline_key(self.steps, repeat) if group == "baseline" else f"{group}-{id}-{self.steps}-{repeat}"
                self.jobs[key] = factory.fresh_training(len(self.jobs), options, self.steps, repeat)
                self.options[key] = options
                self._keys[group].append(key)

    def result(self, summary_of: Callable[[str], Summary]) -> dict[str, Any]:
        """The keys of result.json that these trainings settle."""
        groups = {group: [summary_of(key) for key in keys] for group, keys in self._keys.items()}
        return (self._confirmed(groups) if self._config.confirm_seeds else {}) | (
            self._effects(groups) if self._config.effect_seeds else {}
        )

    def _confirmed(self, groups: Mapping[str, list[Summary]]) -> dict[str, Any]:
        seeds = self._config.confirm_seeds
        compared = compare_groups({"the winner": groups["winner"][:seeds], "the baseline": groups["baseline"]})
        sides = {
            name: {key: row[key] for key in ("scores", "mean", "fall_rate")}
            | {"median": row["episode_median"], "failed": seeds - row["trainings"]}
            for name, row in zip(("winner", "baseline"), compared["groups"], strict=True)
        }
        gap: dict[str, Any] = next(iter(compared["differences"]), {})
        confirmation = {"seeds": seeds, "steps": self.steps, "episodes": self._config.confirm_episodes, **sides}
        confirmation |= {"difference": gap.get("mean"), "low": gap.get("low"), "high": gap.get("high")}
        confirmation["confirmed"] = (gap.get("low") or 0) > 0
        origin = "afresh" if self._config.load is None else "on from the loaded model"
        verdict = f"Trained {origin} for {self.steps:,} steps each: {compared['verdict']}"
        if gap:
            verdict += _medians_and_falls(*((side["median"], side["fall_rate"]) for side in sides.values()))
        if failed := sum(side["failed"] for side in sides.values()):
            verdict += f" {failed} of the {2 * seeds} trainings failed."
        return {"confirmation": confirmation, "verdict": verdict}

    def _effects(self, groups: Mapping[str, list[Summary]]) -> dict[str, Any]:
        seeds, names = self._config.effect_seeds, self.reversions.options
        scores = {name: [each["score"] for each in group[:seeds] if each["episodes"]] for name, group in groups.items()}
        effects = {
            name: welch_difference(scores["winner"], scores[f"stock-{name}"], len(names))
            for name in names
            if scores["winner"] and scores[f"stock-{name}"]
        }
        return self.reversions.result(effects, BY_RETRAINING.format(seeds=seeds, steps=self.steps))


def _medians_and_falls(winner: tuple[float, float], baseline: tuple[float, float]) -> str:
    return (
        f" The winner's median episode is {winner[0]:.1f} and it fell in {winner[1]:.1%}; "
        f"the baseline's is {baseline[0]:.1f} and it fell in {baseline[1]:.1%}."
    )


def unconfirmed_verdict(winner: Summary, baseline: Summary) -> str:
    verdict = baseline_verdict(winner["episode_scores"], baseline["episode_scores"])
    if not (winner["episodes"] and baseline["episodes"]):
        return f"{verdict} The winner is unconfirmed."
    verdict += _medians_and_falls(*((side["score_median"], side["fall_rate"]) for side in (winner, baseline)))
    return f"{verdict} This is unconfirmed, for trainings differ too: --confirm_seeds 5 trains both afresh."
