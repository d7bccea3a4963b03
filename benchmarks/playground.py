"""The playground's size and speed, and its agreement with Python. It needs Chromium and the test requirements.

python -m benchmarks.playground [writing] [speed] [agreement]
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.reporting.browser import chromium
from tests.viewing.playground import kit
from walker.physics.wasm.binary import module_code
from walker.runs.models import shipped_models

ROOT = Path(__file__).parents[1]
PARTS = ("writing", "speed", "agreement")
LARGEST = ("evolved-wild", "generalist")
RACERS = (*LARGEST, "stock-hardcore", "evolved-hardcore")
SLOWDOWN, WATCHED_SECONDS, TIMED_STEPS, EPISODES = 4, 8, 400, 50
BUSY = "TaskDuration"
# Counts the frames and the first walker's steps, while all four walk.
WATCH = """const frame = () => new Promise(requestAnimationFrame), [walker] = race.walkers;
    const started = await frame(), before = walker.steps;
    let now = started, frames = 0;
    for (; now - started < 1000 * given; frames++) now = await frame();
    const allWalk = race.race.episode === 0 && race.walkers.every(each => each.isRunning);
    return [(now - started) / 1000, frames, (walker.steps - before) / content.constants.STEPS_PER_SECOND, allWalk];"""


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def print_writing(path: Path) -> None:
    seconds, cpu_seconds = [], []
    for _ in range(5):
        started, used = time.perf_counter(), children_cpu_seconds()
        subprocess.run(
            [sys.executable, ROOT / "main.py", "play", *LARGEST, "--page", path], check=True, stdout=subprocess.PIPE
        )
        seconds.append(time.perf_counter() - started)
        cpu_seconds.append(children_cpu_seconds() - used)
    print(
        f"Two models: {path.stat().st_size / 1e6:.2f} MB, written in {statistics.median(seconds):.1f} s, "
        f"or {statistics.median(cpu_seconds):.1f} CPU s (medians of 5, at a load of {os.getloadavg()[0]:.1f})."
    )


def busy_seconds(session) -> float:
    """Return the CPU time of the page's main thread, which other programs do not change as they do the clock's."""
    return next(each["value"] for each in session.send("Performance.getMetrics")["metrics"] if each["name"] == BUSY)


def print_speed(browser, path: Path) -> None:
    kit.write_page(path, *RACERS, env="BipedalWalkerHardcore-v3")
    with kit.playground(browser, path) as page:
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        before = busy_seconds(session)
        kit.ask(page, "for (let step = 0; step < given; step++) race.stepRace(); race.startRace(0);", TIMED_STEPS)
        per_step = (busy_seconds(session) - before) / TIMED_STEPS

        session.send("Emulation.setCPUThrottlingRate", {"rate": SLOWDOWN})
        page.click("#play")
        seconds, frames, simulated, all_walk = kit.ask(page, WATCH, WATCHED_SECONDS)
    assert all_walk, "a walker fell, so that fewer than four were timed"
    print(
        f"Four walkers take {1000 * per_step:.2f} ms of CPU for a step. With the processor slowed {SLOWDOWN} times, "
        f"they run at {simulated / seconds:.2f} times real time, and {frames / seconds:.0f} frames a second "
        f"(at a load of {os.getloadavg()[0]:.1f})."
    )


def print_agreement(browser, path: Path) -> None:
    models = list(shipped_models())
    gaps = []
    for group in (models[::2], models[1::2]):
        with kit.playground(browser, kit.write_page(path, *group)) as page:
            gaps += [kit.action_gap(page, lane, model) for lane, model in enumerate(group)]
    print(f"The actions of {len(gaps)} shipped models differ from load_policy's by at most {max(gaps):.1e}.")

    with kit.playground(browser, path) as page:
        gaps = np.abs(np.subtract(*kit.single_steps(page, 100))).max(axis=-1)
    print(
        f"{gaps.size:,} single steps: the largest difference in a step's report has a median of {np.median(gaps):.0e}, "
        f"and {np.mean(gaps < 2e-3):.2%} are under 0.002."
    )

    for model in ("stock-grass", "evolved-wild"):
        with kit.playground(browser, kit.write_page(path, model)) as page:
            found, expected = kit.page_returns(page, EPISODES), kit.cpu_returns(model, EPISODES)
        error = np.std(found - expected, ddof=1) / EPISODES**0.5
        print(
            f"{model}, {EPISODES} episodes: {found.mean():.1f} in the page and {expected.mean():.1f} on the CPU. "
            f"The difference has a standard error of {error:.2g}."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"{', '.join(unknown)} is not one of {', '.join(PARTS)}")
    print(f"The simulator is {len(module_code().read()) / 1e3:.0f} kB of WebAssembly.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "page.html")
        if "writing" in parts:
            print_writing(path)
        with chromium() as browser:
            if "speed" in parts:
                print_speed(browser, path)
            if "agreement" in parts:
                print_agreement(browser, path)


if __name__ == "__main__":
    main()
