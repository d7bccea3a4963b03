"""Kills trainings and evolutions at random moments, and checks that nothing is lost and no process is left.

python benchmarks/soak.py [--kills 50] [--seed 0]
python benchmarks/soak.py --watch python main.py evolve --generations 1000 --max_seconds 1200
"""

import argparse
import json
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from walker.evolution import checkpoint  # noqa: E402
from walker.runs import archive  # noqa: E402
from walker.runs.models import load_model  # noqa: E402
from walker.runs.tables import read_rows  # noqa: E402

STOP_SECONDS, ORPHAN_SECONDS, PATIENCE = 5, 10, 300
SMALL = "--hidden_size 16 --num_envs 32 --tester_episodes 2 --test_episodes 2 --stagnation_window 30 --name run"
# Each has a command, its options, and how long to let it work before a kill, at most.
SUBJECTS = {
    "training": ("train", "--workers 1 --num_steps 8 --total_steps 150000 --step_test 100", 0.6),
    "two workers": ("train", "--workers 2 --num_steps 8 --total_steps 400000 --step_test 100", 4),
    "evolution": ("evolve", "--workers 2 --population 4 --generations 4 --steps_per_candidate 12000 --inherit", 4),
}
REPEATABLE = ("training", "evolution")  # two workers on one model race, so no two such runs are alike
TABLES = ("metrics.csv", "candidates.csv", "generations.csv")
CLOCKED = {"seconds", "steps_per_second", "busy_share"}
GROWTH_ALLOWED = 1.1


def require(condition: object, fault: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {fault}")


def living(session: int) -> list[psutil.Process]:
    """A process stays in its session after its parent has died."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


class Run:
    def __init__(self, subject: str, folder: Path) -> None:
        self.subject, self.logs, self.models = subject, folder / "logs/run", folder / "models/run"
        self._folder, self._output = folder, folder / "output.txt"
        self._saved_steps = 0
        folder.mkdir()

    @property
    def finished(self) -> bool:
        return (self.logs / "result.json").exists()

    def start(self) -> subprocess.Popen[bytes]:
        """It returns once the run has been taken hold of, and has said where its logs are."""
        command, options, _ = SUBJECTS[self.subject]
        arguments = "--resume run" if self.logs.exists() else f"{options} {SMALL}"
        with self._output.open("w") as output:
            line = [sys.executable, str(ROOT / "main.py"), command, *arguments.split()]
            process = subprocess.Popen(line, cwd=self._folder, stdout=output, stderr=output, start_new_session=True)
        while process.poll() is None and "Logs:" not in self._output.read_text():
            time.sleep(0.02)
        return process

    def complete(self, process: subprocess.Popen[bytes] | None = None) -> None:
        status = (process or self.start()).wait(PATIENCE)
        require(status == 0, f"status {status} in {self._folder}: {self._output.read_text()}")

    def kill(self, rng: random.Random) -> tuple[str, float, float] | None:
        """What was done, the seconds until it stopped, and until all had gone. None if it finished first."""
        process = self.start()
        time.sleep(rng.uniform(0, SUBJECTS[self.subject][2]))
        if process.poll() is not None or self.finished:
            self.complete(process)
            return None
        number, target = rng.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT]), "parent"
        with suppress(psutil.Error):
            workers = [each for each in living(process.pid) if "spawn_main" in str(each.cmdline())]
            if workers and rng.random() < 0.4:
                rng.choice(workers).send_signal(number)
                time.sleep(rng.uniform(0.2, 1))
                target = "a worker, then the parent"
        sent = time.monotonic()
        if process.poll() is None:
            # A terminal sends Ctrl-C to the whole group.
            (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        status, stopped = process.wait(PATIENCE), time.monotonic() - sent
        while living(process.pid):
            require(time.monotonic() - sent < ORPHAN_SECONDS, f"processes are left: {living(process.pid)}")
            time.sleep(0.05)
        gone, said = time.monotonic() - sent, self._output.read_text()
        require("Traceback" not in said and stopped < STOP_SECONDS, f"{number.name} took {stopped:.1f} s: {said}")
        if not self.finished:
            orderly = status == 130 and "--resume run" in said
            require(status == -number if number == signal.SIGKILL else orderly, f"status {status}: {said}")
        self.check_files()
        return f"{number.name} to {target}", stopped, gone

    def check_files(self) -> None:
        for path in self.models.rglob("*.pt"):  # each raises if it does not open
            if self.subject == "evolution" and path.name == "last.pt":
                archive.load(path, checkpoint.KIND)
            else:
                load_model(path)
        if self.subject != "evolution" and (self.models / "last.pt").exists():
            before, self._saved_steps = self._saved_steps, load_model(self.models / "last.pt").steps
            require(self._saved_steps >= before, f"{self.models / 'last.pt'} went back from {before} steps")

    def outcome(self) -> dict[str, object]:
        """All that it has left, less what depends on the clock."""
        tables = {name: read_rows(self.logs / name) for name in TABLES}
        for rows in tables.values():
            require(all(None not in (*row, *row.values()) for row in rows), f"a row is torn in {self.logs}")
        steps = [int(row["steps"]) for row in tables["metrics.csv"]]
        require(steps == sorted(set(steps)), f"a row is doubled in {self.logs}")
        tables["result.json"] = [json.loads((self.logs / "result.json").read_text())]
        weights = {name: tensor.tolist() for name, tensor in load_model(self.models).weights.items()}
        return {"best.pt": weights} | {
            name: [{key: row[key] for key in row.keys() - CLOCKED} for row in rows] for name, rows in tables.items()
        }


def torment(subject: str, kills: int, seed: int, root: Path) -> list[tuple[str, float, float]]:
    """Kill and resume runs of one subject, then finish the last, and check what each has left."""
    rng, runs, done = random.Random(f"{subject} {seed}"), [], []
    while len(done) < kills:
        if not runs or runs[-1].finished:
            runs.append(Run(subject, root / f"{subject} {len(runs)}"))
        if killed := runs[-1].kill(rng):
            done.append(killed)
            print(f"{subject:12} {killed[0]:38} stopped in {killed[1]:.2f} s", flush=True)
    if runs and not runs[-1].finished:
        runs[-1].complete()
    outcomes = [run.outcome() for run in runs]
    if subject in REPEATABLE:
        unbroken = Run(subject, root / f"{subject} unbroken")
        unbroken.complete()
        for run, outcome in zip(runs, outcomes, strict=True):
            unlike = [name for name, value in unbroken.outcome().items() if outcome[name] != value]
            require(not unlike, f"{run.logs} differs from {unbroken.logs} in {unlike}")
    return done


def soak(kills: int, seed: int) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` would have the runs ignore it
    root = Path(tempfile.mkdtemp(prefix="walker-soak-"))
    print(f"Working in {root}, which is kept if anything fails.")
    shares = {"evolution": kills // 4, "training": kills - 2 * (kills // 4), "two workers": kills // 4}
    with ThreadPoolExecutor(2) as pool:  # most of the time goes to starting Python, on one core
        jobs = [pool.submit(torment, subject, share, seed, root) for subject, share in shares.items()]
    done = [killed for job in jobs for killed in job.result()]
    shutil.rmtree(root)
    print(*(f"{count} × {what}" for what, count in sorted(Counter(each[0] for each in done).items())), sep="\n")
    print(
        f"Passed: {kills} kills. The slowest stop took {max(each[1] for each in done):.2f} s, "
        f"and the last process left within {max(each[2] for each in done):.2f} s."
    )


def watch(command: list[str], every: float) -> None:
    """Flat means that the last third's median is within a tenth of the middle third's; the first is warming up."""
    process, started, samples = psutil.Popen(command, stdout=sys.stderr), time.monotonic(), []
    print("seconds  processes  memory (MB)  open files")
    while process.poll() is None:
        with suppress(psutil.Error):
            tree = [process, *process.children(recursive=True)]
            memory, files = sum(each.memory_info().rss for each in tree) / 1e6, sum(each.num_fds() for each in tree)
            samples.append((memory, files))
            print(f"{time.monotonic() - started:7.0f}  {len(tree):9}  {memory:11.0f}  {files:10}", flush=True)
        with suppress(psutil.TimeoutExpired):
            process.wait(every)
    require(process.returncode == 0, f"the command ended with status {process.returncode}")
    require(third := len(samples) // 3, "it ended too soon to tell; lower --every")
    for name, values in zip(("memory (MB)", "open files"), zip(*samples, strict=True), strict=True):
        middle, last = statistics.median(values[third:-third]), statistics.median(values[-third:])
        print(f"{name}: {middle:.0f} in the middle third, {last:.0f} in the last, {max(values):.0f} at most")
        require(last <= GROWTH_ALLOWED * middle, f"{name} grew")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0, help="of the moments, signals and targets")
    parser.add_argument("--every", type=float, default=15, help="seconds between the samples of --watch")
    parser.add_argument("--watch", nargs=argparse.REMAINDER, help="run this command, and follow its process tree")
    options = parser.parse_args()
    if options.watch:
        watch(options.watch, options.every)
    else:
        soak(options.kills, options.seed)
