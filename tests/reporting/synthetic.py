"""Run folders filled with made-up figures, so that a report of a long search costs no training."""

import shutil

import numpy as np

from walker.physics.body import leg_area
from walker.runs.folder import create_run
from walker.runs.tables import append_rows

LEG_GENES = [f"legs_{number}" for number in range(1, 9)]
GENES = [*LEG_GENES, "lr", "gamma", "entropy_coef", "optimizer"]
MEASURES = ["fitness", "status", "seconds", "steps", "energy", "leg_area", "legs"]


def new_run(root, kind, name, **settings):
    roots = {"log_dir": str(root / "logs"), "model_dir": str(root / "models")}
    return create_run(kind, roots | {"name": name} | settings, name)


def _candidate(random, generation, id, parents):
    legs = np.mean([[row[gene] for gene in LEG_GENES] for row in parents] or [[1.0] * 8], axis=0)
    legs = np.clip(legs + random.normal(0, 0.12, 8), 0.4, 2.0).round(4).tolist()
    fitness = 310 - 90 * np.abs(np.subtract(legs, [0.6, 1.4] * 4)).sum() + random.normal(0, 15)
    row = {"generation": generation, "candidate": id, "parents": " ".join(str(row["candidate"]) for row in parents)}
    row |= dict(zip(LEG_GENES, legs, strict=True)) | {"optimizer": str(random.choice(["Adam", "RMSprop"]))}
    row |= {"lr": 10 ** random.uniform(-4, -2), "gamma": random.uniform(0.97, 0.999), "entropy_coef": random.random()}
    row |= {"seconds": 2.0, "steps": 1000, "energy": random.uniform(20, 60), "leg_area": leg_area(legs)}
    outcome = {"status": "failed"} if id % 17 == 3 else {"status": "ok", "fitness": float(fitness)}
    return row | outcome | {"legs": " ".join(map(str, legs))}


def synthetic_evolution(root, model, generations, population):
    """Finished, with `model` as both its winner and its baseline."""
    run, random, best = new_run(root, "evolve", "search", strategy="ga"), np.random.default_rng(0), []
    for generation in range(generations):
        ids = range(generation * population, (generation + 1) * population)
        rows = [_candidate(random, generation, id, random.permutation(best)[:2].tolist()) for id in ids]
        append_rows(run.logs / "candidates.csv", ["generation", "candidate", "parents", *GENES, *MEASURES], rows)
        ranked = sorted((row for row in rows if "fitness" in row), key=lambda row: -row["fitness"])
        best, fitness = ranked[:4], np.array([row["fitness"] for row in ranked])
        summary = {"generation": generation, "best": fitness.max(), "mean": fitness.mean(), "spread": fitness.std()}
        append_rows(run.logs / "generations.csv", list(summary), [summary])
    for name in ("best.pt", "baseline.pt"):
        shutil.copy(model, run.models / name)
    winner, result = best[0], {"episodes": 100, "solved": True, "verdict": "A made-up verdict.", "genes": GENES}
    for side, mean in (("", 320), ("baseline_", 305)):
        scores = random.normal(mean, 5, 100)
        result |= {f"{side}score": scores.mean(), f"{side}score_std": scores.std()}
        result[f"{side}episode_scores"] = scores.tolist()
    result |= {"best_candidate": winner["candidate"], "best_genes": {gene: winner[gene] for gene in GENES}}
    run.finish(result | {"legs": [winner[gene] for gene in LEG_GENES], "lineage": [winner["candidate"]]})
    return run


def synthetic_sweep(root, scores):
    """Finished. `scores` maps each leg scale to its seeds' scores."""
    run, scales = new_run(root, "sweep", "sweep"), []
    for scale, seeds in scores.items():
        for seed, score in enumerate(seeds):
            roots = {"log_dir": str(run.logs / "runs"), "model_dir": str(run.models / "runs")}
            member = new_run(root, "train", f"legs{scale}-seed{seed}", scale_legs=scale, seed=seed, **roots)
            rows = [{"steps": step * 1e5, "seconds": step, "fitness": score * step / 9} for step in range(10)]
            append_rows(member.logs / "metrics.csv", list(rows[0]), rows)
            member.finish({"score": score, "score_std": 4.0, "episodes": 100, "solved": score >= 300})
        mean = float(np.mean(seeds))
        low, high = (mean - 20, mean + 20) if len(seeds) > 1 else (None, None)
        scales.append({"scale_legs": scale, "scores": seeds, "mean": mean, "low": low, "high": high, "verdict": "even"})
    run.finish({"scales": scales, "verdict": "A made-up verdict."})
    return run
