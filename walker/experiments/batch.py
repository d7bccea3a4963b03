"""`batch`: the runs of a plan, unattended."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from walker.config.execution import PLACEMENT
from walker.config.experiments import BatchConfig
from walker.config.plan import read_plan, spelt_out
from walker.experiments.run_group import RunGroup, earlier_run
from walker.reporting.report import closing_report
from walker.runs.folder import RunFolder
from walker.runs.lifecycle import reopen_run
from walker.support.files import write_atomically
from walker.support.observer import Observer


def batch(plan: str | None, given: Mapping[str, Any], observer: Observer, resume: str | None = None) -> dict[str, Any]:
    """A resumed batch follows its own copy of the plan, unless it is given one."""
    run: RunFolder | None
    if resume is not None:
        run, config, _ = reopen_run(BatchConfig, "batch", resume, given, PLACEMENT)
        _, members = read_plan(Path(plan) if plan else run.logs / "plan.toml")
    else:
        assert plan is not None
        from_plan, members = read_plan(Path(plan))
        config = BatchConfig.build({"name": Path(plan).stem.lstrip(".")} | from_plan | dict(given))
        run = earlier_run("batch", config, str(config.name))
    series = RunGroup(config, members, observer)
    with series.opened("batch", run, config.plain()):
        write_atomically(series.run.logs / "plan.toml", spelt_out(members))
        series.work()
        result = series.run.finish(series.result())
    closing_report(series.run, observer)
    return result
