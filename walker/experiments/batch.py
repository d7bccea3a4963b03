"""`batch`: the runs of a plan, unattended."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from walker.config.experiments import BatchConfig, Member
from walker.config.settings import Roots
from walker.errors import InputError
from walker.experiments.members import finished_members, is_same_member, member_folder, model_digest, started_members
from walker.experiments.plan import SPELT_OUT_MEGABYTES, read_plan, spelt_out
from walker.experiments.run_group import RunGroup, earlier_run, origin_of
from walker.experiments.summary import pooled_searches
from walker.reporting.report import closing_report
from walker.runs.folder import RunFolder, list_runs
from walker.runs.identity import MEMBERS
from walker.runs.lifecycle import reopen_run
from walker.support.digests import digest
from walker.support.files import expanded, relative_path, write_atomically
from walker.support.observer import Observer
from walker.support.user_code import code_in


def _check_same_plan(run: RunFolder, plan: Path, members: Sequence[Member]) -> None:
    """Raise InputError if the batch was made from another plan.

    Its own plan may be edited freely, or moved. Another file must hold all the runs that were started.
    """
    started = {logs.name for logs in list_runs(run.logs / MEMBERS)}
    named = {member.name for member in members}
    source = origin_of(run).get("plan")
    has_moved = not source or not (run.logs.resolve() / source).exists()
    if not (source == relative_path(plan, run.logs) or started <= named or (has_moved and started & named)):
        raise InputError(f"the batch {run.name} already exists, and was made from another plan: choose another --name")


def _own_plan(run: RunFolder) -> list[Member]:
    """Return the members of the batch's copy of its plan. One that was cut short may be valid TOML, but is refused."""
    path = run.logs / "plan.toml"
    if not path.is_file() or path.stat().st_size < origin_of(run).get("plan_bytes", 0):
        raise InputError(
            f"cannot resume {run.name}: {path} is missing or cut short. Its runs are unharmed: give its PLAN.toml too"
        )
    return read_plan(path, SPELT_OUT_MEGABYTES)[1]


def _under_earlier_names(run: RunFolder, members: Sequence[Member], config: BatchConfig) -> list[Member]:
    """Return the members, each under the name that it started with. A name may come from a path that has changed."""
    started = {member.name: member for member in started_members(run)}
    unclaimed = {name: started[name] for name in sorted(started.keys() - {member.name for member in members})}

    def has_only_moved(saved: Member, now: Member) -> bool:
        is_same = is_same_member(saved, now, spelt_out=False) and digest(saved.options) != digest(now.options)
        return is_same and not member_folder(run, saved).edited_code(now.options)

    renamed = []
    for member in members:
        name = member.name
        if unclaimed and name not in started and (code_in(member.options) or "load" in member.options):
            now = member._replace(model_digest=model_digest(member.options, dict(config)))
            name = next((saved.name for saved in unclaimed.values() if has_only_moved(saved, now)), name)
            unclaimed.pop(name, None)
        renamed.append(member._replace(name=name))
    return renamed


def batch(plan: str | None, given: Mapping[str, Any], observer: Observer, resume: str | None = None) -> dict[str, Any]:
    """Run a batch, or go on with one, and return its result.

    Args:
        plan: the plan's file.
        given: the options that the user chose, each already read by its kind.
        observer: is told of notes and progress.
        resume: the batch to go on with. It follows its own copy of the plan, unless `plan` is given too.
    """
    run: RunFolder | None
    from_plan, members = read_plan(Path(plan)) if plan else ({}, [])
    if resume is not None:
        # The run says where its folders are now, which a plan may not know.
        placement = {name: value for name, value in from_plan.items() if name not in Roots.model_fields}
        run, config, _ = reopen_run(BatchConfig, "batch", resume, placement | dict(given))
        members = members or _own_plan(run)
    elif plan:
        options = from_plan | dict(given)
        config = BatchConfig.build({"name": Path(plan).stem.lstrip(".")} | options)
        run = earlier_run("batch", config, options)
    else:
        raise InputError("batch needs a PLAN.toml, or --resume RUN")
    dropped = []  # finished runs that the plan no longer names stay in the summary
    if run:
        members = _under_earlier_names(run, members, config)
        if plan and resume is None:
            _check_same_plan(run, expanded(plan), members)
        named = {member.name.lower() for member in members}
        dropped = [member for member in finished_members(run) if member.name.lower() not in named]
    logs = run.logs if run else expanded(config.log_dir) / str(config.name)
    source = relative_path(expanded(plan), logs) if plan else origin_of(run).get("plan")
    own_plan = spelt_out(members).encode()
    group = RunGroup(config, run, members + dropped, observer)
    with group.opened("batch", config, {"plan": source, "plan_bytes": len(own_plan)}):
        write_atomically(group.run.logs / "plan.toml", own_plan)
        group.work()
        result = group.finish({"pooled": pooled_searches(group.finished())})
    closing_report(group.run, observer, *group.networks)
    return result
