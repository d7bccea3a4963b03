"""`sweep`: a training for each leg scale and seed, on equal budgets."""

from collections.abc import Mapping
from typing import Any

from walker.config.execution import PLACEMENT
from walker.config.experiments import SweepConfig
from walker.config.plan import digest
from walker.experiments.run_group import RunGroup, earlier_run
from walker.experiments.verdicts import Trained, judge_scales
from walker.reporting.report import closing_report
from walker.reporting.sweep_plot import write_sweep_plot
from walker.runs.folder import RunFolder
from walker.runs.lifecycle import reopen_run
from walker.runs.tables import read_rows
from walker.support.observer import Observer
from walker.training.train import with_loaded_model

RENEWABLE = PLACEMENT | {"scale_legs", "seeds"}


def _configure(given: Mapping[str, Any]) -> SweepConfig:
    """The default name leaves out the scales and the count of seeds, so a wider sweep reuses a narrower one."""
    scales = {name: value for name, value in given.items() if name == "scale_legs"}
    options, _ = with_loaded_model({name: value for name, value in given.items() if name not in scales})
    options.pop("scale_legs", None)  # the loaded model's own
    config = SweepConfig.build(options | scales)
    shared = {name: value for name, value in config.plain().items() if name not in RENEWABLE}
    return config.model_copy(update={"name": config.name or f"sweep-{digest(shared)}"})


def _trainings(config: SweepConfig, series: RunGroup) -> dict[float, list[Trained]]:
    trainings: dict[float, list[Trained]] = {scale: [] for scale in sorted(config.scale_legs)}
    for member in config.members:
        folder = series.folder(member)
        if (result := folder.result()) and result["score"] is not None:
            rows = read_rows(folder.logs / "metrics.csv")
            checks = [(int(row["steps"]), float(row["fitness"])) for row in rows if row["fitness"]]
            trainings[member.options["scale_legs"]].append(Trained(result["score"], checks))
    return trainings


def sweep(given: Mapping[str, Any], observer: Observer, resume: str | None = None) -> dict[str, Any]:
    """`given` holds the options that the user chose, each already read by its kind."""
    run: RunFolder | None
    if resume is not None:
        run, config, _ = reopen_run(SweepConfig, "sweep", resume, given, RENEWABLE)
    else:
        config = _configure(given)
        run = earlier_run("sweep", config.as_batch, str(config.name))
    series = RunGroup(config.as_batch, config.members, observer)
    with series.opened("sweep", run, config.plain()):
        series.work()
        verdicts = judge_scales(_trainings(config, series))
        write_sweep_plot(verdicts["scales"], series.run.logs / "sweep.png")
        result = series.run.finish(series.result() | verdicts)
    closing_report(series.run, observer)
    return result
