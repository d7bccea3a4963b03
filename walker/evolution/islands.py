"""Trains shared policies, and takes the winner from them.

An island is one search with its own policy. A single one trains in the run's own folders, on all workers. Several
train as jobs, a worker each, under islands/N.
"""

import math
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from walker.config.evolution import EvolveConfig
from walker.errors import InputError, RunError
from walker.evolution.checkpoint import read_checkpoint
from walker.evolution.jobs import JobFactory
from walker.evolution.outcome import FEWEST_TO_TRIM, Outcome, OutOfTime
from walker.evolution.search import with_outcome
from walker.evolution.shared_policy import BodyPopulation
from walker.evolution.space import BODY_OPTIONS, Space, body_of
from walker.evolution.stages import LAST_STAGE, NOT_WALKING, Evolution, Finding, Winner
from walker.evolution.store import SEARCH, Store
from walker.evolution.strategies import Child
from walker.evolution.tables import CANDIDATES, GENERATIONS, Tables, write_cells
from walker.evolution.timing import comparison_steps, has_time_for, island_count, seconds_left, shared_search_steps
from walker.learning.network import fold_context
from walker.runs.archive import with_arrays
from walker.runs.folder import RunFolder
from walker.runs.lifecycle import cannot_resume, check_sizes, refusing
from walker.runs.logs import Log
from walker.runs.models import Model, load_model, pack_model, unpack_model
from walker.runs.shipping import bring_back, job_on
from walker.support.digests import content_digest
from walker.support.files import grown_bytes, write_atomically
from walker.support.observer import Observer
from walker.support.seeds import Purpose, derived_seed
from walker.training.preflight import gpu_in_turn
from walker.training.train import train_in

# The episodes of the tests after the training, as multiples of tester_episodes.
ISLAND_MULTIPLE = 8
WINNER_MULTIPLE = 2
KEPT_MULTIPLE = 0.5
Walker = tuple[Mapping[str, Any], bytes]  # a body's options, and a model for it


class IslandFolder(RunFolder):
    def finish(self, result: dict[str, Any]) -> dict[str, Any]:
        """Return `result` without writing result.json, because the evolution goes on after the training."""
        return result


class Island(NamedTuple):
    """All that a worker needs to train an island."""

    config: EvolveConfig
    training: dict[str, Any]  # the options that its one training has besides
    loaded: bytes | None

    @property
    def start(self) -> Model | None:
        return unpack_model(self.loaded) if self.loaded else None

    def population(self, run: RunFolder) -> BodyPopulation:
        return BodyPopulation(Space(self.config, self.start.settings if self.start else None), self.config, run.logs)


def train_island(observer: Observer, run: IslandFolder, island: Island) -> dict[str, Any]:
    """Train an island on from its folder's checkpoint, and return the training's result."""
    config = island.config
    training = config.training(
        **island.training, total_steps=config.total_steps, stop_when_solved=config.stop_when_solved
    )
    start = load_model(run.checkpoint) if run.checkpoint.exists() else island.start
    if start and start.progress and start.settings["total_steps"] == training.total_steps:
        training = training.renewed({"step_test": start.settings["step_test"]})  # whatever the workers are now
    return train_in(run, training, start, observer, island.population(run))


class TrainedIsland:
    """An island's policy and population, as its training left them. `result` is the training's."""

    def __init__(self, number: int, folder: IslandFolder, island: Island, result: dict[str, Any]) -> None:
        self.number = number
        self.folder = folder
        self.result = result
        self._model = load_model(folder.checkpoint)
        saved = self._model.progress or {}
        self.population = island.population(folder)
        self.population.restore(with_arrays(saved["population"]))
        self._weights = saved["weights_with_context"]
        self._shape = island.config.training().shape._replace(context_size=self.population.context_size)
        self.ended_by = NOT_WALKING if result["stopped_early"] else result["ended_by"]

    def walker(self, options: Mapping[str, Any]) -> Walker:
        """Return an ordinary model for a body, by folding that body into the policy's weights."""
        weights = fold_context(self._weights, self._shape, self.population.contexts(np.array([body_of(options)])))
        settings = self._model.settings | {name: options[name] for name in BODY_OPTIONS}
        return options, pack_model(self._model._replace(weights=weights, settings=settings, progress=None))


def _island_folders(run: RunFolder, count: int = 0) -> list[IslandFolder]:
    """Return the run's island folders, or those for `count` new islands if it has none."""
    paths = [path for root in (run.logs, run.models) for path in root.glob("islands/*")]
    begun = [int(path.name) for path in paths if path.name.isdecimal()]
    names = map(str, range(max(begun) + 1 if begun else count))
    return [IslandFolder(run.logs / "islands" / name, run.models / "islands" / name, "train") for name in names]


def check_islands(run: RunFolder, config: EvolveConfig) -> None:
    """Raise InputError unless each island has all that it needs to go on, and can do what is asked."""
    folders: list[RunFolder] = [*_island_folders(run)] or [run]
    for folder in folders:
        with refusing(run):
            checkpoint = read_checkpoint(folder, config)
        if checkpoint is None:
            later_files = (folder.logs / "result.json", folder.best_model, folder.logs / CANDIDATES)
            if any(path.exists() for path in later_files):
                raise cannot_resume(run, f"{folder.checkpoint} is missing")
            continue
        sizes = (load_model(folder.checkpoint).progress or {})["sizes"]
        check_sizes(run, {str((folder.logs / name).relative_to(run.logs)): size for name, size in sizes.items()})
        if checkpoint["evaluator"]["chosen"] and checkpoint["generations"] < config.generations:
            raise InputError(
                f"{run.name} has chosen its body, so it takes no more generations; "
                "a larger --total_steps trains that body further"
            )


def _search_share(config: EvolveConfig, workers: int) -> float:
    """Return the islands' share of the evolution's time."""
    own_steps = shared_search_steps(config, workers)
    return own_steps / (own_steps + comparison_steps(config, workers, config.total_steps or 0))


def _training_seconds(evolution: Evolution, rounds: int) -> float | None:
    """Return each island's part of max_seconds, if there is such a limit and `rounds` of them run in turn."""
    config = evolution.config
    return config.max_seconds and max(seconds_left(config, evolution.started) / rounds, 0.001)


def train_islands(evolution: Evolution) -> list[TrainedIsland]:
    """Train the run's islands to the end of their budget, and return those that did not fail."""
    run, config = evolution.run, evolution.config
    count = island_count(config, evolution.executor.size)
    is_single = run.checkpoint.exists() or (config.is_local and count == 1)
    folders = _island_folders(run, 0 if is_single else count)
    if folders:
        return _train_as_jobs(evolution, folders)
    options = config.placement | {"logger": config.logger, "max_seconds": _training_seconds(evolution, 1)}
    island = Island(config, options, evolution.factory.loaded)
    folder = IslandFolder(run.logs, run.models, run.kind, drafting=True)
    evolution.progress.begin("the shared policy", _search_share(config, evolution.executor.size))
    return [TrainedIsland(0, folder, island, train_island(evolution.progress, folder, island))]


def _train_as_jobs(evolution: Evolution, folders: list[IslandFolder]) -> list[TrainedIsland]:
    config, executor = evolution.config, evolution.executor
    rounds = math.ceil(len(folders) / executor.size)
    seconds = _training_seconds(evolution, rounds)
    for folder in reversed(folders):  # the highest number says how many there are
        folder.logs.mkdir(parents=True, exist_ok=True)
        folder.models.mkdir(parents=True, exist_ok=True)
    islands, futures = [], {}
    for number, folder in enumerate(folders):
        settings = config.renewed({"seed": derived_seed(config.seed, Purpose.ISLANDS, number)})
        options = {"gpu_ids": gpu_in_turn(config.gpu_ids, number), "max_seconds": seconds}
        islands.append(Island(settings, options, evolution.factory.loaded))
        futures[number] = executor.submit(*job_on(folder, executor.shares_disk, train_island, islands[number]))

    evolution.progress.begin(f"{len(folders)} islands", _search_share(config, executor.size))
    trained = []
    cause = ""
    with Log(evolution.run.logs / "rank_0.log") as log:
        for finished, (number, job) in enumerate(executor.finished(futures, evolution.progress), 1):
            evolution.progress.count(finished, len(folders))
            for trouble in job.troubles:
                log.warning(f"Island {number}: {trouble}")
            if job.value is None:
                cause = job.cause
                evolution.observer.note(f"Warning: island {number} failed: {cause}")
                continue
            result = bring_back(folders[number], job.value)
            log.info(f"Island {number} has had {result['steps']:,} steps: fitness {result['fitness']:.4g}")
            trained.append(TrainedIsland(number, folders[number], islands[number], result))
    if not trained:
        raise RunError(f"every island failed. The last: {cause}")
    return sorted(trained, key=lambda each: each.number)


def search_with_shared_policy(evolution: Evolution) -> Finding:
    """Run or resume the search, and return the winner of the best island."""
    run, config, factory = evolution.run, evolution.config, evolution.factory
    space = factory.space
    islands = train_islands(evolution)
    spent = {
        "generations": max(each.population.search.generations for each in islands),
        "steps": sum(each.result["steps"] for each in islands),
        "seconds": max(each.result["seconds"] for each in islands),
    }
    # A policy whose search or schedules were cut off would be no match for a baseline that had the whole of its own.
    if any(each.ended_by == "max_seconds" for each in islands):
        raise OutOfTime(**spent)

    began = time.monotonic()
    evolution.progress.begin("testing the winner")
    walkers: list[Walker] = [
        (space.options(each.population.leader[1]), each.folder.best_model.read_bytes()) for each in islands
    ]
    with evolution.final_store() as (store, _):
        outcomes = _test(factory, store, walkers, ISLAND_MULTIPLE if len(walkers) > 1 else WINNER_MULTIPLE)
        best = max(range(len(islands)), key=lambda index: outcomes[index].merit)
        island, outcome = islands[best], outcomes[best]
        if outcome.fitness is None:
            raise RunError(f"the winner's test failed: {store.last_trouble}")
        id, genome = island.population.leader
        facts = _publish_kept(evolution, store, island)
    if island.folder.logs != run.logs:  # the run's own tables and checkpoint are the best island's
        for name in (CANDIDATES, GENERATIONS, "metrics.csv"):
            write_atomically(run.logs / name, grown_bytes(island.folder.logs / name))
        write_atomically(run.checkpoint, island.folder.checkpoint.read_bytes())
        facts["best_island"] = island.number
        facts["islands"] = [
            {
                "island": each.number,
                "fitness": tested.fitness,
                "walks": tested.walks,
                "legs": list(body_of(options).legs),
            }
            for each, tested, (options, _) in zip(islands, outcomes, walkers, strict=True)
        ]
    generations = island.population.search.generations
    if id is None:
        id = generations * config.population
        Tables(run.logs, space).add_centre(max(generations - 1, 0), id, Child(genome), outcome)
    steps = island.result["steps"]
    facts |= spent | {
        "generations": generations,
        "refunds_stalls": config.fitness == "return",
        "ended_by": island.ended_by,
        "out_of_time": False,
        "seconds": spent["seconds"] + time.monotonic() - began,
    }
    evolution.progress.begin(LAST_STAGE, 1.0)
    share = _search_share(config, evolution.executor.size)
    is_compared = has_time_for(spent["seconds"] * (1 - share) / share, config, evolution.started)
    winner = Winner(id, space.values(genome), walkers[best][1], outcome, [id], steps)
    return Finding(winner, facts, is_compared=is_compared)


def _test(factory: JobFactory, store: Store, walkers: list[Walker], multiple: float) -> list[Outcome]:
    """Return the walkers' outcomes on the same fresh terrains: `multiple` times tester_episodes of them."""
    episodes = max(round(multiple * factory.config.tester_episodes), FEWEST_TO_TRIM)
    keys = [f"test-{content_digest(model)}-{episodes}" for _, model in walkers]
    jobs = {
        key: factory.final_test(turn, *walker)._replace(episodes=episodes)
        for turn, (key, walker) in enumerate(zip(keys, walkers, strict=True))
    }
    outcomes = dict(store.outcomes(jobs))
    return [outcomes[key] for key in keys]


def _publish_kept(evolution: Evolution, store: Store, island: TrainedIsland) -> dict[str, Any]:
    """Save a model for each body that the strategy keeps, and return the strategy's keys for result.json.

    The policy has changed since they were tested, so they are tested again as they are saved.
    """
    run, space = evolution.run, evolution.factory.space
    search = island.population.search
    walkers = {each.id: island.walker(space.options(each.genome)) for each in search.kept}
    outcomes = _test(evolution.factory, store, list(walkers.values()), KEPT_MULTIPLE)
    tested = zip(search.kept, outcomes, strict=True)
    kept = [with_outcome(candidate, outcome) for candidate, outcome in tested if outcome.fitness is not None]
    showcase = search.strategy.showcase(kept)
    write_cells(run.models, showcase, lambda id: walkers[id][1])
    Tables(run.logs, space).write_archive(showcase)
    if not showcase.cells:
        for id, (_, model) in walkers.items():
            (run.models / SEARCH.folder).mkdir(exist_ok=True)
            write_atomically(run.models / SEARCH.folder / f"{id}.pt", model)
        return dict(showcase.result)
    # A walker whose speed or energy has changed moves to another cell, and may leave its own empty.
    return {**showcase.result, "dropped_cells": sorted(search.showcase().cells.keys() - showcase.cells.keys())}
