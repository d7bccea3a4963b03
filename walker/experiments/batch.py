"""`batch`: the runs of a plan, unattended."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from walker.config.execution import PLACEMENT
from walker.config.experiments import BatchConfig, Member
from walker.config.plan import SPELT_OUT_MEGABYTES, read_plan, spelt_out
from walker.errors import InputError
from walker.experiments.member_folders import finished_members
from walker.experiments.run_group import RunGroup, earlier_run, origin_of
from walker.reporting.report import closing_report
from walker.runs.folder import RunFolder, list_runs
from walker.runs.identity import MEMBERS
from walker.runs.lifecycle import reopen_run
from walker.support.files import expanded, relative_path, write_atomically
from walker.support.observer import Observer


def _check_same_plan(run: RunFolder, plan: Path, members: Sequence[Member]) -> None:
    """The batch's own plan may be edited freely. Another file must hold the runs that were started."""
    started, named = {logs.name for logs in list_runs(run.logs / MEMBERS)}, {member.name for member in members}
    if source := origin_of(run).get("plan"):
        is_same = source == relative_path(plan, run.logs) or started <= named
        is_same = is_same or (not (run.logs.resolve() / source).exists() and bool(started & named))
    else:
        is_same = not started or bool(started & named)
    if not is_same:
        raise InputError(f"the batch {run.name} already exists, and was made from another plan: choose another --name")


def _own_plan(run: RunFolder) -> tuple[dict[str, Any], list[Member]]:
    """One that was cut short may still be valid TOML, and would quietly lose runs or their options."""
    path = run.logs / "plan.toml"
    if not path.is_file() or path.stat().st_size < origin_of(run).get("plan_bytes", 0):
        raise InputError(
            f"cannot resume {run.name}: {path} is missing or cut short. Its runs still stand: give its PLAN.toml too"
        )
    return read_plan(path, SPELT_OUT_MEGABYTES)


def batch(plan: str | None, given: Mapping[str, Any], observer: Observer, resume: str | None = None) -> dict[str, Any]:
    """A resumed batch follows its own copy of the plan, unless it is given one."""
    run: RunFolder | None
    if resume is not None:
        run, config, _ = reopen_run(BatchConfig, "batch", resume, given, PLACEMENT)
        _, members = read_plan(Path(plan)) if plan else _own_plan(run)
        logs = run.logs
    elif plan is None:
        raise InputError("batch needs a PLAN.toml, or --resume RUN")
    else:
        from_plan, members = read_plan(Path(plan))
        config = BatchConfig.build({"name": Path(plan).stem.lstrip(".")} | from_plan | dict(given))
        run, logs = earlier_run("batch", config, from_plan | dict(given)), expanded(config.log_dir) / str(config.name)
        if run:
            _check_same_plan(run, expanded(plan), members)
    origin = {"plan": relative_path(expanded(plan), logs) if plan else origin_of(run).get("plan")}
    if run:  # finished runs that the plan no longer names stay in the summary
        named = {member.name.lower() for member in members}
        members += [member for member in finished_members(run) if member.name.lower() not in named]
    group, own_plan = RunGroup(config, run, members, observer), spelt_out(members).encode()
    with group.opened("batch", config.plain(), origin | {"plan_bytes": len(own_plan)}):
        write_atomically(group.run.logs / "plan.toml", own_plan)
        group.work()
        result = group.finish({})
    closing_report(group.run, observer, *group.networks)
    return result
