"""Brings the progress in a checkpoint of format 1 up to date."""

from typing import Any

LEVELS = ("legs", "stump", "stairs", "pit")


def current_progress(saved: dict[str, Any]) -> dict[str, Any]:
    shared, worker = saved["shared"], saved["worker"]
    if "counters" in shared:
        return saved
    tasks = {"curriculum": dict(zip(LEVELS, shared["levels"].tolist(), strict=True))}
    best = saved["tester"]["best"]
    return saved | {
        "shared": shared | {"counters": shared["tallies"]},
        "worker": worker | {"marks": [worker["logged"]], "tasks": tasks, "algorithm": None},
        "tester": saved["tester"] | {"best": best and best | {"mean_return": best["fitness"]}},
        "metrics": {"seconds": saved["reporter"]["seconds"], "marks": [saved["reporter"]["reported"]]},
    }
