"""After the search: train the winner on, train the baseline and the confirmation, and score them all."""

from collections.abc import Mapping
from typing import Any

from walker.evaluation.judge import summarise
from walker.evolution.budget import StageProgress
from walker.evolution.confirmation import Confirmation, baseline_key, unconfirmed_verdict
from walker.evolution.finalists import trained_on
from walker.evolution.finding import Finding, Winner
from walker.evolution.gene_effects import NOT_MEASURED
from walker.evolution.job_factory import JobFactory
from walker.evolution.jobs import Evaluate, Job
from walker.evolution.scorer import Scorer
from walker.evolution.space import body_of
from walker.evolution.store import Store
from walker.runs.logs import Log

NOT_OF_A_TRAINING = ("log_dir", "model_dir", "logger", "workers", "gpu_ids", "test_episodes")


class FinalEvaluation:
    """After `run`, `winner` and `baseline` hold the models that were scored."""

    def __init__(self, factory: JobFactory, store: Store, scorer: Scorer, finding: Finding) -> None:
        self._factory, self._config, self._store, self._scorer = factory, factory.config, store, scorer
        self.winner, self._facts, self._final_steps, self.baseline = finding
        self._options, self._stock = factory.space.options_for(self.winner.genes), factory.space.baseline_body
        lineage_steps = self.winner.lineage_steps + self._final_steps
        self._confirmation = Confirmation(factory, self.winner.id, self.winner.genes, lineage_steps)
        # A shared policy's baseline would cost as much as its search, so a confirmation's first stands in for it.
        stands_in = self._config.shared_policy and self._config.confirm_seeds and self.baseline is None
        self._baseline_steps = self._facts.get("baseline_steps") or (
            self._confirmation.steps if stands_in else lineage_steps
        )
        self._final_key = f"final-{self.winner.id}-{lineage_steps}"
        self._fresh: dict[str, bytes] = {}

    def _jobs(self, on_all_workers: bool) -> dict[str, Job]:
        """The longest first, so that the workers end together."""
        factory, jobs = self._factory, {}
        if self.baseline is None:
            options = self._stock | (self._config.placement if on_all_workers else {})
            jobs[baseline_key(self._baseline_steps)] = factory.fresh_training(1, options, self._baseline_steps)
        if self._final_steps:
            jobs[self._final_key] = factory.final_training(0, self._options, self.winner.model, self._final_steps)
        jobs |= self._confirmation.jobs
        return dict(sorted(jobs.items(), key=lambda item: -(item[1].training or {})["total_steps"]))

    def run(self, log: Log, progress: StageProgress, in_this_process: Evaluate) -> dict[str, Any]:
        config, scorer, steps = self._config, self._scorer, self._facts["steps"]
        alone = config.is_local and config.shared_policy and not self._confirmation.jobs
        if not self._final_steps:
            scorer.request(self.winner.model, self._options, config.test_episodes)
        if self.baseline is not None:
            scorer.request(self.baseline, self._stock, config.test_episodes)
        jobs = self._jobs(alone)
        progress.count(0, len(jobs))
        for finished, (key, outcome) in enumerate(self._store.outcomes(jobs, in_this_process if alone else None), 1):
            progress.count(finished, len(jobs))
            is_baseline = key == baseline_key(self._baseline_steps) and self.baseline is None
            if key == self._final_key or is_baseline:
                steps += outcome.steps
                shown = "failed" if outcome.fitness is None else f"fitness {outcome.fitness:.4g}"
                log.info(f"The {key.partition('-')[0]} training, on the same terrains: {shown}")
            if key == self._final_key:
                self.winner = trained_on(self.winner, outcome, self._store, key, self._final_steps)
                scorer.request(self.winner.model, self._options, config.test_episodes)
            elif outcome.fitness is not None:
                self._fresh[key] = model = self._store.model(key)
                if is_baseline:
                    self.baseline = model
                    scorer.request(model, self._stock, config.test_episodes)
                if key in self._confirmation.jobs:
                    scorer.request(model, self._confirmation.options[key], config.confirm_episodes)
        scorer.wait(progress)
        return self._result(self.winner) | {"steps": steps}

    def _settings(self, options: Mapping[str, Any], steps: int) -> dict[str, Any]:
        settings = self._config.training(**options, total_steps=steps).plain()
        return {name: value for name, value in settings.items() if name not in NOT_OF_A_TRAINING}

    def _result(self, winner: Winner) -> dict[str, Any]:
        config, played, body = self._config, self._scorer.episodes, body_of(self._options)
        ours = summarise(played(winner.model, config.test_episodes), body.physics)
        theirs = summarise(played(self.baseline, config.test_episodes))
        result: dict[str, Any] = self._confirmation.reversions.result({}, NOT_MEASURED)
        result |= self._facts | {"physics": {}} | ours
        result |= {
            "fitness": winner.fitness,
            "shared_policy": config.shared_policy,
            "genes": list(winner.genes),
            "best_candidate": winner.id,
            "best_genes": winner.genes,
            "legs": list(body.legs),
            "lineage": winner.lineage,
            "lineage_steps": winner.lineage_steps,
            **{
                f"baseline_{name}": theirs[name] for name in ("score", "score_std", "episode_scores", "episode_endings")
            },
            "baseline_steps": self._baseline_steps if self.baseline else 0,
            "winner_settings": self._settings(self._options, winner.lineage_steps),
            "baseline_settings": self._settings(self._stock, winner.lineage_steps),
            "confirmation": None,
            "verdict": unconfirmed_verdict(ours, theirs),
        }
        result |= self._confirmation.result(
            lambda key: summarise(played(self._fresh.get(key), config.confirm_episodes))
        )
        if config.fitness != "return":
            result["verdict"] += " The search selected by its own fitness, not by this score."
        return result
