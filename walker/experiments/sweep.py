"""`sweep`: a training for each leg scale and seed, on equal budgets, and a verdict on each scale."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from walker.config.experiments import MOST_SCALES, Member, SweepConfig
from walker.config.origins import GIVEN, LOADED
from walker.errors import InputError
from walker.evaluation.looks import count_look, look_sentences
from walker.evaluation.statistics import Row, over_seeds, rank_groups
from walker.experiments.members import default_name, finished_members, is_same_member
from walker.experiments.run_group import RunGroup, earlier_run
from walker.reporting.plots import write_sweep_plot
from walker.reporting.report import closing_report
from walker.runs.folder import RunFolder, list_runs, open_run
from walker.runs.lifecycle import changed_settings, reopen_run, saved_settings
from walker.runs.tables import typed_rows
from walker.support.observer import Observer
from walker.support.user_code import code_in
from walker.training.loading import loaded_options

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
    episode_scores: Sequence[float] = ()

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
    """Return a scale's verdict for a table. "undertrained" becomes "did not walk" if that is the reason."""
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
    if failed := scales("failed"):
        sentences.append(f"No verdict on scale {failed}, where a training failed.")
    if unscored := scales("no score"):
        sentences.append(f"No score at scale {unscored}.")
    return " ".join(sentences)


def judge_scales(
    trainings: Mapping[float, Sequence[Trained]], failed: Collection[float] = (), earlier_looks: Sequence[str] = ()
) -> dict[str, Any]:
    """Return a row for each leg scale, and one verdict on them all. `failed` has the scales that lost a training."""
    ranked = {
        str(scale): [{"episode_scores": each.episode_scores or [each.score]} for each in trained]
        for scale, trained in trainings.items()
        if _is_fair(trained) and scale not in failed
    }
    look, looks = count_look(ranked, earlier_looks)
    verdicts = rank_groups(ranked, look)
    rows = []
    for scale, trained in trainings.items():
        unranked = "no score" if not trained else "failed" if scale in failed else "undertrained"
        figures = over_seeds([each.score for each in trained], [each.walks for each in trained])
        rows.append({"scale_legs": scale} | figures | {"verdict": verdicts.get(str(scale), unranked)})
    return {"scales": rows, "looks": looks, "verdict": " ".join([_sweep_verdict(rows), *look_sentences(look)])}


# Starting a sweep, or going on with one


def _configure(given: Mapping[str, Any]) -> SweepConfig:
    """Return a new sweep's settings, with a loaded model's shape and course, but never its leg scale."""
    loaded = loaded_options({name: value for name, value in given.items() if name != "scale_legs"})
    return SweepConfig.build(given, loaded | {"scale_legs": None})


def _fixed_settings(config: SweepConfig) -> dict[str, Any]:
    return {name: value for name, value in config if name not in {*SweepConfig.renewable(), "name", "preset"}}


def _differences(saved: SweepConfig, asked: SweepConfig) -> tuple[list[str], list[str]]:
    """Return the settings in which two sweeps differ: those that a user chose, and mere defaults."""
    changed = changed_settings(saved, _fixed_settings(asked))
    if "load" in changed and saved.load and asked.load:
        changed.remove("load")  # it may have moved, and each member checks its content
    chosen = [name for name in changed if {saved.origin(name), asked.origin(name)} & {GIVEN, LOADED}]
    if saved.preset != asked.preset and GIVEN in (saved.origin("preset"), asked.origin("preset")):
        chosen.append("preset")
    return chosen, [name for name in changed if name not in chosen]


def _default_name(config: SweepConfig) -> str:
    """Return a sweep's default name, which follows from its settings.

    The scales and the number of seeds do not affect it, so a wider sweep reuses the trainings of a narrower one.

    A sweep that was started when the defaults were different has another name. It is found by the options that its user
    chose. That does not work if it uses the user's code or a model, because those count by their content.
    """
    settings = {name: value for name, value in config.plain().items() if name not in SweepConfig.renewable()}
    name = default_name("sweep", settings, dict(config))
    existing = [logs for logs in list_runs(config.log_dir) if DEFAULT_NAME.fullmatch(logs.name)]
    if code_in(settings) or config.load or any(logs.name == name for logs in existing):
        return name
    for logs in existing:
        with suppress(InputError):
            saved = saved_settings(SweepConfig, open_run(logs.name, logs.parent))
            if saved.on_gpu == config.on_gpu and not _differences(saved, config)[0]:  # a GPU has defaults of its own
                return logs.name
    return name


def _continued(run: RunFolder, asked: SweepConfig, observer: Observer) -> SweepConfig:
    """Return the settings with which the run goes on: it keeps its defaults. Another sweep is refused."""
    saved = saved_settings(SweepConfig, run)
    chosen, retuned = _differences(saved, asked)
    if chosen:
        raise InputError(
            f"the sweep {run.name} was started with other options ({', '.join(chosen)}): give this one another --name"
        )
    if retuned:
        observer.note(f"{run.name} keeps the {', '.join(retuned)} that it was started with.")
    files = [*code_in(dict(asked)), *(["load"] if asked.load else [])]  # they may have moved
    return saved.renewed({name: getattr(asked, name) for name in (*SweepConfig.renewable(), *files, "name")})


def _earlier_members(run: RunFolder, config: SweepConfig) -> list[Member]:
    """Return the finished trainings at scales or seeds that are no longer asked for. They stay in the results."""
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


def _settings_to_save(config: SweepConfig, members: Sequence[Member]) -> SweepConfig:
    """Return the settings with the earlier scales added.

    Only a scale that has all its seeds is added, so that a resume does not start any new training.
    """
    names = {member.name for member in members}
    scales = dict.fromkeys(member.options["scale_legs"] for member in members)
    whole = [scale for scale in scales if all(config.member(scale, seed).name in names for seed in config.seed_range)]
    return config.renewed({"scale_legs": tuple(whole[:MOST_SCALES])})


def _trainings(members: Sequence[Member], group: RunGroup) -> dict[float, list[Trained]]:
    """Return the scored trainings of each scale, from the shortest legs to the longest."""
    scales = sorted({member.options["scale_legs"] for member in members})
    trainings: dict[float, list[Trained]] = {scale: [] for scale in scales}
    for each in group.finished():
        if each.result["score"] is not None:
            rows = typed_rows(each.folder.logs / "metrics.csv")
            checks = [(row["steps"], row["fitness"]) for row in rows if row.get("fitness") is not None]
            trained = Trained(each.result["score"], checks, each.result.get("walks"), each.result["episode_scores"])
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
        moved = {"load": given["load"]} if "load" in given else {}  # each member checks the model's content
        run, config, _ = reopen_run(SweepConfig, "sweep", resume, {name: given[name] for name in given.keys() - moved})
        if moved and not config.load:
            raise InputError("a resumed sweep keeps its loaded model; to change that, start a new one")
        config = config.renewed(moved)
    else:
        config = _configure(given)
        config = config.renewed({"name": config.name or _default_name(config)})
        run = earlier_run("sweep", config.as_batch, given)
        if run:
            config = _continued(run, config, observer)
    members = config.members + (_earlier_members(run, config) if run else [])
    group = RunGroup(config.as_batch, run, members, observer)
    with group.opened("sweep", _settings_to_save(config, members), {}):
        group.work()
        verdicts = judge_scales(
            _trainings(members, group),
            {member.options["scale_legs"] for member in group.failed()},
            group.earlier_looks(),
        )
        write_sweep_plot(verdicts["scales"], group.run.logs / "sweep.png")
        result = group.finish(verdicts)
    closing_report(group.run, observer, *group.networks)
    return result
