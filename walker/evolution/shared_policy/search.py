"""The search with a shared policy, from its training to its winner, its other walkers and its genes' effects."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from walker.agent.network import fold_context
from walker.config.evolution import EvolveConfig
from walker.errors import RunError
from walker.evaluation.statistics import paired_difference
from walker.evolution.breeder import Generation, retested
from walker.evolution.context import Evolution
from walker.evolution.finding import Finding, Winner, earlier_finding
from walker.evolution.gene_effects import BY_SHARED_POLICY, Reversions
from walker.evolution.job_factory import JobFactory
from walker.evolution.outcome import BATCHES, Outcome
from walker.evolution.scorer import digest
from walker.evolution.shared_policy.islands import Trained, train_islands
from walker.evolution.space import BODY_OPTIONS, body_of
from walker.evolution.store import SEARCH, Store
from walker.evolution.strategies import Child
from walker.evolution.tables import CANDIDATES, GENERATIONS, Tables, write_cells
from walker.runs.archive import with_arrays
from walker.runs.models import load_model, pack_model
from walker.support.files import grown_bytes, write_atomically

# Multiples of tester_episodes.
ISLAND_MULTIPLE, EFFECT_MULTIPLE, KEPT_MULTIPLE = 8, 2, 0.5
Walker = tuple[Mapping[str, Any], bytes]  # a body's options, and a model for it


class SharedPolicy:
    """An island's policy and population, as its training left them."""

    def __init__(self, trained: Trained, config: EvolveConfig) -> None:
        self.trained, self._model = trained, load_model(trained.folder.checkpoint)
        saved, self.population = self._model.progress or {}, trained.island.population(trained.folder)
        self.population.restore(with_arrays(saved["population"]))
        self._weights, self.solved = saved["weights_with_context"], saved["tester"]["solved"]
        self._shape = config.training().shape._replace(context_size=self.population.context_size)

    def walker(self, options: Mapping[str, Any]) -> Walker:
        """With the body folded into the weights, it is an ordinary model."""
        weights = fold_context(self._weights, self._shape, self.population.contexts(np.array([body_of(options)])))
        settings = self._model.settings | {name: options[name] for name in BODY_OPTIONS}
        return options, pack_model(self._model._replace(weights=weights, settings=settings, progress=None))


def _test(factory: JobFactory, store: Store, walkers: list[Walker], multiple: float) -> list[Outcome]:
    """On the same fresh terrains."""
    episodes = max(round(multiple * factory.config.tester_episodes), BATCHES)
    keys = [f"test-{digest(model)}-{episodes}" for _, model in walkers]
    jobs = {
        key: factory.final_test(turn, *walker)._replace(episodes=episodes)
        for turn, (key, walker) in enumerate(zip(keys, walkers, strict=True))
    }
    outcomes = dict(store.outcomes(jobs))
    return [outcomes[key] for key in keys]


def _gene_effects(factory: JobFactory, store: Store, policy: SharedPolicy, genes: Mapping[str, Any]) -> dict[str, Any]:
    reversions = Reversions(factory, genes)
    bodies = [factory.space.options_for(genes), *reversions.options.values()]
    own, *others = _test(factory, store, [*map(policy.walker, bodies)], EFFECT_MULTIPLE)
    effects = {
        name: paired_difference(own.batch_fitnesses, other.batch_fitnesses, len(others))
        for name, other in zip(reversions.options, others, strict=True)
        if own.batch_fitnesses and other.batch_fitnesses
    }
    episodes = max(EFFECT_MULTIPLE * factory.config.tester_episodes, BATCHES)
    return reversions.result(effects, BY_SHARED_POLICY.format(episodes=episodes))


def _publish_kept(evolution: Evolution, store: Store, policy: SharedPolicy) -> Mapping[str, Any]:
    """The policy has changed since they were tested, so they are tested again as they are saved."""
    run, space, breeder = evolution.run, evolution.factory.space, policy.population.breeder
    walkers = {each.id: policy.walker(space.options(each.genome)) for each in breeder.kept}
    outcomes = _test(evolution.factory, store, list(walkers.values()), KEPT_MULTIPLE)
    kept = [retested(*pair) for pair in zip(breeder.kept, outcomes, strict=True) if pair[1].fitness is not None]
    showcase = breeder.strategy.showcase(kept)
    write_cells(run.models, showcase, lambda id: walkers[id][1])
    Tables(run.logs, space).write_archive(showcase)
    for id, (_, model) in () if showcase.cells else walkers.items():
        (run.models / SEARCH[0]).mkdir(exist_ok=True)
        write_atomically(run.models / SEARCH[0] / f"{id}.pt", model)
    return showcase.result


def _stands(earlier: Mapping[str, Any], config: EvolveConfig) -> bool:
    solved = earlier["ended_by"] == "stop_when_solved" and config.stop_when_solved
    return solved or earlier["lineage_steps"] >= (config.total_steps or 0)


def search_with_shared_policy(evolution: Evolution) -> Finding:
    run, config, factory, space = evolution.run, evolution.config, evolution.factory, evolution.factory.space
    if (earlier := run.last_result()) and _stands(earlier, config):
        return earlier_finding(run, earlier)
    policies = [SharedPolicy(trained, config) for trained in train_islands(evolution)]
    began = time.monotonic()
    evolution.progress.begin("testing the winner")
    walkers: list[Walker] = [
        (space.options(each.population.leader[1]), each.trained.folder.best_model.read_bytes()) for each in policies
    ]
    with evolution.final_store() as (store, _):
        outcomes = _test(factory, store, walkers, ISLAND_MULTIPLE if len(walkers) > 1 else EFFECT_MULTIPLE)
        best = max(range(len(policies)), key=lambda turn: outcomes[turn].merit)
        policy, outcome = policies[best], outcomes[best]
        if outcome.fitness is None:
            raise RunError(f"the winner's test failed: {store.last_trouble}")
        id, genome = policy.population.leader
        facts = {
            **_gene_effects(factory, store, policy, space.values(genome)),
            **_publish_kept(evolution, store, policy),
        }
    number, folder, _, result = policy.trained
    if folder.logs != run.logs:
        for name in (CANDIDATES, GENERATIONS, "metrics.csv"):
            write_atomically(run.logs / name, grown_bytes(folder.logs / name))
        write_atomically(run.checkpoint, folder.checkpoint.read_bytes())
        facts["best_island"] = number
        facts["islands"] = [
            {"island": each.trained.number, "fitness": tested.fitness, "legs": list(body_of(options).legs)}
            for each, tested, (options, _) in zip(policies, outcomes, walkers, strict=True)
        ]
    generations = policy.population.generations
    if id is None:
        id = generations * config.population
        last = Generation(max(generations - 1, 0), {id: Child(genome)}, {})
        Tables(run.logs, space).add_candidates(last, {id: outcome}, "centre")
    cut_short = "stop_when_solved" if policy.solved else "max_seconds"
    facts |= {
        "generations": generations,
        "ended_by": "total_steps" if result["steps"] >= (config.total_steps or 0) else cut_short,
        "steps": sum(each.trained.result["steps"] for each in policies),
        "seconds": max(each.trained.result["seconds"] for each in policies) + time.monotonic() - began,
    }
    evolution.progress.begin("the winner and the baseline")
    return Finding(Winner(id, space.values(genome), walkers[best][1], outcome.fitness, [id], result["steps"]), facts)
