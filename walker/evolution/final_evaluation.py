"""What follows the search: the winner's final training, the baseline, the confirmation, and their scores on Box2D."""

from collections.abc import Mapping
from typing import Any

from walker.config.training import TrainConfig
from walker.evaluation.judge import summarise
from walker.evaluation.scorer import Scorer
from walker.evaluation.verdicts import NOT_MEASURED, unconfirmed_verdict
from walker.evaluation.walking import with_advice
from walker.evolution.confirmation import Confirmation, baseline_key
from walker.evolution.finalists import trained_on
from walker.evolution.jobs import Job, evaluator_in_this_process
from walker.evolution.outcome import Outcome
from walker.evolution.space import body_of
from walker.evolution.stages import NOT_WALKING, Evolution, Finding
from walker.evolution.store import Store
from walker.runs.lifecycle import resume_arguments
from walker.runs.logs import Log
from walker.runs.models import unpack_model
from walker.support.program import command
from walker.support.seeds import Purpose, derived_seed

NOT_OF_A_TRAINING = ("log_dir", "model_dir", "logger", "workers", "gpu_ids", "test_episodes")
GAVE_UP = "No verdict: the search stopped early because nothing walked, and it trained no baseline or confirmation."
NO_TIME = "No verdict yet: max_seconds left no time for the baseline or a confirmation. To train them: {}"
BASELINE_FIGURES = ("score", "score_low", "score_high", "score_std", "episode_scores", "episode_endings", "walks")


class FinalEvaluation:
    """Turns a finding into a result. After `run`, `winner` and `baseline` hold the models that were scored."""

    def __init__(self, evolution: Evolution, finding: Finding) -> None:
        config, factory = evolution.config, evolution.factory
        # The verdict, where there is to be no baseline and no confirmation.
        self._uncompared = GAVE_UP if finding.facts["ended_by"] == NOT_WALKING else None
        if not finding.is_compared:
            self._uncompared = self._uncompared or NO_TIME.format(command(resume_arguments(evolution.run)))
        self._evolution = evolution
        self._config = config
        self._scorer = Scorer(evolution.run, config, evolution.executor)
        self.winner, self._facts, self._final_steps, self.baseline, _ = finding
        self._steps: int = self._facts["steps"]
        self._winner_options = factory.space.options_for(self.winner.genes)
        self._baseline_options = factory.space.baseline_body

        lineage_steps = self.winner.lineage_steps + self._final_steps
        self._confirmation = Confirmation(factory, self.winner.id, self.winner.genes, lineage_steps)
        if self._uncompared:
            self._confirmation.jobs.clear()
        self._confirmation_models: dict[str, bytes] = {}
        self._baseline_steps = self._facts.get("baseline_steps") or lineage_steps
        # A baseline that only stands in for a real one cannot give the verdict.
        if not config.confirm_seeds and self._baseline_steps != lineage_steps:
            self.baseline = None
            self._baseline_steps = lineage_steps
        elif config.shared_policy and config.confirm_seeds and self.baseline is None:
            # The baseline would cost as much as the whole search, so the confirmation's first stands in for it.
            self._baseline_steps = self._confirmation.steps
        # Each is None if there is no such training to do.
        self._baseline_key = (
            baseline_key(self._baseline_steps) if self.baseline is None and not self._uncompared else None
        )
        self._final_key = f"final-{self.winner.id}-{lineage_steps}" if self._final_steps else None

    def run(self) -> dict[str, Any]:
        """Do the trainings, score each model as soon as it is there, and return the content of result.json."""
        config, progress = self._config, self._evolution.progress
        if self._final_key is None:
            self._scorer.request(self.winner.model, self._winner_options, config.test_episodes)
        if self.baseline is not None:
            self._scorer.request(self.baseline, self._baseline_options, config.test_episodes)
        # A shared policy had all the workers, and so does its baseline if nothing else needs them.
        on_all_workers = config.is_local and config.shared_policy and not self._confirmation.jobs
        run_jobs = evaluator_in_this_process(progress) if on_all_workers else None
        jobs = self._jobs(on_all_workers)
        progress.count(0, len(jobs))
        with self._evolution.final_store() as (store, log):
            for finished, (key, outcome) in enumerate(store.outcomes(jobs, run_jobs), 1):
                progress.count(finished, len(jobs))
                self._keep_and_score(key, outcome, store, log)
        self._scorer.wait(progress)
        return self._result()

    def _jobs(self, on_all_workers: bool) -> dict[str, Job]:
        """Return the trainings with the longest first, so that the workers end together."""
        factory = self._evolution.factory
        jobs = {}
        if self._baseline_key:
            options = self._baseline_options | (self._config.placement if on_all_workers else {})
            jobs[self._baseline_key] = factory.fresh_training(1, options, self._baseline_steps)
        if self._final_key:
            jobs[self._final_key] = factory.final_training(
                0, self._winner_options, self.winner.model, self._final_steps
            )
        jobs |= self._confirmation.jobs
        return dict(sorted(jobs.items(), key=lambda item: -(item[1].training or item[1].test).total_steps))

    def _keep_and_score(self, key: str, outcome: Outcome, store: Store, log: Log) -> None:
        """Keep a finished training's model, and start to score it."""
        config = self._config
        if key in (self._final_key, self._baseline_key):
            self._steps += outcome.steps
            shown = "failed" if outcome.fitness is None else f"fitness {outcome.fitness:.4g}"
            log.info(f"The {'final' if key == self._final_key else 'baseline'} training, on the same terrains: {shown}")
        if key == self._final_key:
            self.winner = trained_on(self.winner, outcome, store, key, self._final_steps)
            self._scorer.request(self.winner.model, self._winner_options, config.test_episodes)
        if outcome.fitness is None:
            return
        if key == self._baseline_key:
            self.baseline = store.model(key)
            self._scorer.request(self.baseline, self._baseline_options, config.test_episodes)
        if key in self._confirmation.jobs:
            self._confirmation_models[key] = store.model(key)
            self._scorer.request(store.model(key), self._confirmation.options[key], config.confirm_episodes)

    def _as_train_options(self, training: TrainConfig, *left_out: str) -> dict[str, Any]:
        """Return a training's settings as options for `train`.

        Settings that had no effect, or that only say where the training ran, are left out.
        """
        left_out += (*NOT_OF_A_TRAINING, *training.unread())
        options = {name: value for name, value in training.plain().items() if name not in left_out}
        return options | ({"load": self._config.load} if self._config.load else {})

    def _winner_settings(self) -> dict[str, Any]:
        """Return the result's `winner_settings` and `winner_repeatable`.

        The winner is repeatable if training with its settings gives the very same model. Only then do they include a
        seed.
        """
        config, winner = self._config, self.winner
        own = unpack_model(winner.model).settings
        is_one_whole_training = (
            not config.shared_policy
            and not config.final_steps
            and len(winner.lineage) == 1
            and own["seed"] == derived_seed(config.seed, Purpose.CANDIDATE_TRAINING, winner.id)
            and own["total_steps"] <= winner.lineage_steps  # or it was stopped at halfway
        )
        if is_one_whole_training:
            as_trained = {name: own[name] for name in ("seed", "total_steps", "step_test")}
            settings = self._as_train_options(config.training(**self._winner_options | as_trained))
        else:
            training = config.training(**self._winner_options, total_steps=winner.lineage_steps)
            settings = self._as_train_options(training, "seed")
        return {"winner_settings": settings, "winner_repeatable": is_one_whole_training}

    def _summary(self, model: bytes | None, options: Mapping[str, Any], episodes: int) -> dict[str, Any]:
        return summarise(self._scorer.episodes(model, episodes), self._config.training(**options))

    def _result(self) -> dict[str, Any]:
        config, winner = self._config, self.winner
        baseline_training = self._evolution.factory.fresh_training(
            0, self._baseline_options, self._baseline_steps
        ).training
        assert baseline_training is not None
        ours = self._summary(winner.model, self._winner_options, config.test_episodes)
        ours["why_not"] = with_advice(ours["why_not"] or winner.test.why_not, config) if not ours["walks"] else None
        if ours["walks"] is None:  # there was no test on Box2D
            ours["walks"] = winner.test.walks
        theirs = self._summary(self.baseline, self._baseline_options, config.test_episodes)
        result: dict[str, Any] = (
            self._facts | {"physics": {}} | ours | self._confirmation.reversions.result({}, NOT_MEASURED)
        )
        result |= {
            "steps": self._steps,
            "fitness": winner.test.fitness,
            "shared_policy": config.shared_policy,
            "genes": list(winner.genes),
            "best_candidate": winner.id,
            "best_genes": winner.genes,
            "legs": list(body_of(self._winner_options).legs),
            "lineage": winner.lineage,
            "lineage_steps": winner.lineage_steps,
            **{f"baseline_{name}": theirs[name] for name in BASELINE_FIGURES},
            "baseline_steps": self._baseline_steps if self.baseline else 0,
            **self._winner_settings(),
            "baseline_settings": self._as_train_options(baseline_training),
            "confirmation": None,
            "verdict": unconfirmed_verdict(ours, theirs),
        }
        earlier = self._evolution.run.last_result() or {}
        if self._uncompared:
            return result | {"verdict": self._uncompared, "looks": earlier.get("looks", {})}
        result |= self._confirmation.result(
            lambda key: self._summary(
                self._confirmation_models.get(key), self._confirmation.options[key], config.confirm_episodes
            ),
            earlier,
        )
        if config.fitness != "return":
            result["verdict"] += " The search selected by its own fitness, not by this score."
        return result
