"""`sweep`: a training for each leg scale and seed, on equal budgets, and a verdict on each scale."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from walker.config.execution import PLACEMENT
from walker.config.experiments import MOST_SCALES, Member, SweepConfig
from walker.config.user_code import code_in
from walker.errors import InputError
from walker.evaluation.statistics import Row, over_seeds, rank
from walker.experiments.members import default_name, finished_members, is_same_member
from walker.experiments.run_group import RunGroup, earlier_run, origin_of
from walker.reporting.plots import write_sweep_plot
from walker.reporting.report import closing_report
from walker.runs.folder import RunFolder, list_runs, open_run
from walker.runs.lifecycle import changed_settings, reopen_run, saved_settings
from walker.runs.migrations import chosen_in_format_1
from walker.runs.tables import typed_rows
from walker.support.observer import Observer
from walker.training.loading import with_loaded_options

RENEWABLE = PLACEMENT | {"scale_legs", "seeds"}
DEFAULT_NAME = re.compile("sweep-[0-9a-f]{8}")
LOW_SCORE = 100.0  # a third of the course
LAST_SHARE = 0.25  # of a training's steps
LATE_GAIN = 30.0  # in fitness, over that share


# The verdict


class Trained(NamedTuple):
    """One training of a sweep. `checks` holds the steps and the fitness at each of the tester's checks."""

    score: float
    checks: Sequence[tuple[int, float]]
    walks: bool | None = None

    @property
    def is_undertrained(self) -> bool:
        """Whether its score is low, or it was still learning fast in the last quarter of its steps."""
        late = (1 - LAST_SHARE) * max((steps for steps, _ in self.checks), default=0)
        earlier = [fitness for steps, fitness in self.checks if steps <= late]
        gain = max(fitness for _, fitness in self.checks) - max(earlier) if earlier else 0.0
        return self.score < LOW_SCORE or gain > LATE_GAIN


def _is_fair(trained: Sequence[Trained]) -> bool:
    """Return whether a scale can be ranked: none of its trainings failed to walk, and under half are undertrained."""
    if any(each.walks is False for each in trained):
        return False
    return sum(each.is_undertrained for each in trained) < len(trained) / 2


def shown_verdict(scale: Row) -> str:
    """Return a scale's verdict, with "did not walk" for that kind of "undertrained"."""
    return "did not walk" if scale["walks"] is False else str(scale["verdict"])


def _sweep_verdict(rows: Sequence[Row]) -> str:
    def scales(verdict: str) -> str:
        return ", ".join(f"{row['scale_legs']:g}" for row in rows if shown_verdict(row) == verdict)

    sentences = []
    if scales("tied"):
        sentences.append(f"Scales {scales('tied')} are tied: the test cannot tell them apart, though more seeds may.")
    elif scales("worse"):
        sentences.append(f"Scale {scales('best')} walks best, beyond noise.")
    elif scales("best"):
        sentences.append(f"Scale {scales('best')} is the only one with a fair score.")
    if scales("undertrained"):
        sentences.append(f"Undertrained at scale {scales('undertrained')}: raise --total_steps for a fair comparison.")
    if not_walking := scales("did not walk"):
        sentences.append(f"No verdict on scale {not_walking}, where a training did not learn to walk.")
    if unscored := scales("no score"):
        sentences.append(f"No score at scale {unscored}.")
    return " ".join(sentences)


def judge_scales(trainings: Mapping[float, Sequence[Trained]]) -> dict[str, Any]:
    """Return a row for each leg scale, and one verdict on them all."""
    scores = {scale: [each.score for each in trained] for scale, trained in trainings.items()}
    verdicts = rank({scale: scores[scale] for scale, trained in trainings.items() if _is_fair(trained)})
    rows = [
        {"scale_legs": scale}
        | over_seeds(scores[scale], [each.walks for each in trained])
        | {"verdict": verdicts.get(scale, "undertrained" if trained else "no score")}
        for scale, trained in trainings.items()
    ]
    return {"scales": rows, "verdict": _sweep_verdict(rows)}


# Starting a sweep, or going on with one


def _with_loaded_model(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options with a loaded model's shape and course, but never its leg scale."""
    scales = {name: value for name, value in given.items() if name == "scale_legs"}
    options = with_loaded_options({name: value for name, value in given.items() if name not in scales})
    options.pop("scale_legs", None)
    return options | scales


def _differences(run: RunFolder, options: Mapping[str, Any], asked: SweepConfig) -> tuple[list[str], list[str]]:
    """Return the settings in which `asked` differs from the run: those that a user chose, and mere defaults."""
    saved = saved_settings(SweepConfig, run)
    given = origin_of(run).get("given")
    if given is None:
        chosen = chosen_in_format_1(SweepConfig.build(saved).plain())
        by_default = SweepConfig.tuned_defaults(options).keys() - {*options, *chosen}
    else:
        by_default = SweepConfig.model_fields.keys() - {*options, *given}
    changed = changed_settings(SweepConfig, saved, {name: value for name, value in asked if name not in RENEWABLE})
    if "load" in changed and "load" in saved and "load" in options:
        changed.remove("load")  # it may have moved, and each member checks its content
    return [name for name in changed if name not in by_default], [name for name in changed if name in by_default]


def _default_name(options: Mapping[str, Any], config: SweepConfig) -> str:
    """Return a name that leaves out the scales and the count of seeds, so that a wider sweep reuses a narrower one.

    An earlier release had other defaults, and so other names. Its sweeps are found by their settings, unless
    they use code or a model, whose content they did not record.
    """
    settings = {name: value for name, value in config.plain().items() if name not in RENEWABLE}
    name = default_name("sweep", settings, dict(config))
    existing = [logs for logs in list_runs(config.log_dir) if DEFAULT_NAME.fullmatch(logs.name)]
    if code_in(options) or "load" in options or any(logs.name == name for logs in existing):
        return name
    for logs in existing:
        with suppress(InputError):
            run = open_run(logs.name, logs.parent)
            on_gpu = run.settings().get("gpu_ids", [-1])[0] >= 0  # a GPU has defaults of its own
            if run.kind == "sweep" and on_gpu == config.on_gpu and not _differences(run, options, config)[0]:
                return run.name
    return name


def _going_on(run: RunFolder, options: Mapping[str, Any], asked: SweepConfig, observer: Observer) -> SweepConfig:
    """Return the settings with which the run goes on: it keeps its defaults. Another sweep is refused."""
    chosen, retuned = _differences(run, options, asked)
    if chosen:
        raise InputError(
            f"the sweep {run.name} was started with other options ({', '.join(chosen)}): give this one another --name"
        )
    if retuned:
        observer.note(f"{run.name} keeps the {', '.join(retuned)} that it was started with.")
    renewed = {name: getattr(asked, name) for name in (*RENEWABLE, *options, "name")}
    return SweepConfig.build(saved_settings(SweepConfig, run) | renewed)


def _earlier_members(run: RunFolder, config: SweepConfig) -> list[Member]:
    """Return the sweep's finished trainings at scales or seeds that are no longer asked for. They stay in."""
    asked = {member.name for member in config.members}
    found = []
    for saved in finished_members(run):
        member = config.member(saved.options.get("scale_legs", 0), saved.options.get("seed", 0))
        if member.name == saved.name and member.name not in asked:
            # A change of model must not drop the member in silence: the group refuses it.
            as_loaded = member._replace(model_digest=saved.model_digest)
            if is_same_member(saved, as_loaded, spelt_out=True):
                found.append(member)
    return found


def _settings_to_save(config: SweepConfig, members: Sequence[Member]) -> dict[str, Any]:
    """Return the settings with the earlier scales too, where those have all the seeds, so a resume adds no training."""
    names = {member.name for member in members}
    scales = dict.fromkeys(member.options["scale_legs"] for member in members)
    whole = [scale for scale in scales if all(config.member(scale, seed).name in names for seed in config.seed_range)]
    return config.plain() | {"scale_legs": whole[:MOST_SCALES]}


def _trainings(members: Sequence[Member], group: RunGroup) -> dict[float, list[Trained]]:
    """Return the scored trainings of each scale, from the shortest legs to the longest."""
    scales = sorted({member.options["scale_legs"] for member in members})
    trainings: dict[float, list[Trained]] = {scale: [] for scale in scales}
    for each in group.finished():
        if each.result["score"] is not None:
            rows = typed_rows(each.folder.logs / "metrics.csv")
            checks = [(row["steps"], row["fitness"]) for row in rows if row.get("fitness") is not None]
            trained = Trained(each.result["score"], checks, each.result.get("walks"))
            trainings[each.member.options["scale_legs"]].append(trained)
    return trainings


def sweep(given: Mapping[str, Any], observer: Observer, resume: str | None = None) -> dict[str, Any]:
    """Run a sweep, or go on with one, and return its result.

    Args:
        given: the options that the user chose, each already read by its kind.
        observer: is told of notes and progress.
        resume: the sweep to go on with.
    """
    run: RunFolder | None
    if resume is not None:
        run, config, _ = reopen_run(SweepConfig, "sweep", resume, given, RENEWABLE | {"load"})
        if config.load and "load" not in run.settings():
            raise InputError("a resumed sweep keeps its load; to change that, start a new one")
    else:
        options = _with_loaded_model(given)
        config = SweepConfig.build(options)
        config = config.model_copy(update={"name": config.name or _default_name(options, config)})
        run = earlier_run("sweep", config.as_batch, given)
        if run:
            config = _going_on(run, options, config, observer)
    origin = origin_of(run) if run else {"given": list(given)}
    config = config.chosen_by_user(origin.get("given", SweepConfig.model_fields))
    members = config.members + (_earlier_members(run, config) if run else [])
    group = RunGroup(config.as_batch, run, members, observer)
    with group.opened("sweep", _settings_to_save(config, members), origin):
        group.work()
        verdicts = judge_scales(_trainings(members, group))
        write_sweep_plot(verdicts["scales"], group.run.logs / "sweep.png")
        result = group.finish(verdicts)
    closing_report(group.run, observer, *group.networks)
    return result
