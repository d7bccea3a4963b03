"""Places an evolution's shared policies: one in the run's own folders, or an island on each worker."""

import math
import time
from typing import Any, NamedTuple

from walker.config.evolution import EvolveConfig
from walker.errors import InputError, RunError
from walker.evolution.context import Evolution
from walker.evolution.job_factory import ISLANDS, derived_seed
from walker.evolution.resuming import refusing
from walker.evolution.shared_policy.island import (
    Island,
    IslandFolder,
    files_of,
    train_island,
    train_island_away,
    write_files,
)
from walker.evolution.tables import CANDIDATES
from walker.runs.folder import RunFolder
from walker.runs.lifecycle import cannot_resume, check_sizes
from walker.runs.logs import Log
from walker.runs.models import load_model
from walker.training.placement import gpu_in_turn

TRAINING_SHARE = 0.85  # of max_seconds; the rest is for testing and scoring


class Trained(NamedTuple):
    """`result` is its training's."""

    number: int
    folder: IslandFolder
    island: Island
    result: dict[str, Any]


def _island_folders(run: RunFolder, count: int = 0) -> list[IslandFolder]:
    """So many, or those that the run has begun."""
    begun = [
        int(path.name) for root in (run.logs, run.models) for path in root.glob("islands/*") if path.name.isdecimal()
    ]
    names = map(str, range(max(begun) + 1 if begun else count))
    return [IslandFolder(run.logs / "islands" / name, run.models / "islands" / name, "train") for name in names]


def check_islands(run: RunFolder, config: EvolveConfig) -> None:
    """Whether a resume has all that it needs."""
    folders: list[RunFolder] = [*_island_folders(run)] or [run]
    for folder in folders:
        if not folder.checkpoint.exists():
            if any(
                path.exists() for path in (folder.logs / "result.json", folder.best_model, folder.logs / CANDIDATES)
            ):
                raise cannot_resume(run, f"{folder.checkpoint} is missing")
            continue
        with refusing(run):
            saved = load_model(folder.checkpoint).progress or {}
        if saved.get("population", {}).get("identity") != config.identity:
            raise cannot_resume(run, f"{folder.checkpoint} is not of the search in {run.logs / 'config.toml'}")
        check_sizes(
            run, {str((folder.logs / name).relative_to(run.logs)): size for name, size in saved["sizes"].items()}
        )
        if saved["population"]["chosen"] and saved["population"]["generation"] < config.generations:
            raise InputError(
                f"{run.name} has chosen its body, so it takes no more generations; more total_steps train it on"
            )


def _seconds(evolution: Evolution, rounds: int) -> float | None:
    """The search's part of max_seconds, beside the trainings that follow it."""
    config = evolution.config
    if config.max_seconds is None:
        return None
    own = config.total_steps or 1
    fresh = 2 * config.confirm_seeds + len(config.genes) * config.effect_seeds
    later = fresh * (config.confirm_steps or own) + (0 if config.confirm_seeds else own)
    left = config.max_seconds - (time.monotonic() - evolution.started)
    return max(TRAINING_SHARE * left * own / (rounds * own + later), 0.001)


def train_islands(evolution: Evolution) -> list[Trained]:
    """Those that did not fail."""
    run, config, executor, loaded = evolution.run, evolution.config, evolution.executor, evolution.factory.loaded
    count = config.islands or (1 if config.is_local else executor.size)
    is_here = run.checkpoint.exists() or (config.is_local and count == 1)
    if not (folders := _island_folders(run, 0 if is_here else count)):
        options = config.placement | {"logger": config.logger, "max_seconds": _seconds(evolution, 1)}
        folder, island = IslandFolder(run.logs, run.models, run.kind, True), Island(config.plain(), options, loaded)
        return [Trained(0, folder, island, train_island(evolution.observer, folder, island))]
    seconds, islands, futures = _seconds(evolution, math.ceil(len(folders) / executor.size)), [], {}
    for folder in reversed(folders):  # the highest number says how many there are
        write_files(folder, [{}, {}])
    for number, folder in enumerate(folders):
        settings = config.plain() | {"seed": derived_seed(config.seed, ISLANDS, number), "workers": 1}
        islands.append(
            Island(settings, {"gpu_ids": gpu_in_turn(config.gpu_ids, number), "max_seconds": seconds}, loaded)
        )
        call = (train_island, folder) if executor.shares_disk else (train_island_away, files_of(folder))
        futures[number] = executor.submit(*call, islands[-1])
    evolution.progress.begin(f"{len(folders)} islands", seconds)
    trained, cause = [], ""
    with Log(run.logs / "rank_0.log") as log:
        for number, job in executor.finished(futures, evolution.progress):
            for trouble in job.troubles:
                log.warning(f"Island {number}: {trouble}")
            if job.value is None:
                cause = job.cause
                evolution.observer.note(f"Warning: island {number} failed: {cause}")
                continue
            if files := job.value.pop("files", None):
                write_files(folders[number], files)
            log.info(f"Island {number} has had {job.value['steps']:,} steps: fitness {job.value['fitness']:.4g}")
            trained.append(Trained(number, folders[number], islands[number], job.value))
    if not trained:
        raise RunError(f"every island failed. The last: {cause}")
    return sorted(trained, key=lambda each: each.number)
