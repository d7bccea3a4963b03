"""The time and size of an evolution's report. It fails above 30 s or 10 MB.

    python benchmarks/report_size.py [--generations 50] [--population 22] [--keep FOLDER]

The candidates are synthetic, with 12 genes, and two of each generation are tested again in the next.
The time is that of the whole `report` command, which plays two shipped models on Box2D.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from tests.reporting.synthetic import synthetic_evolution  # noqa: E402
from walker.reporting.candidates import Search  # noqa: E402

MOST_SECONDS, MOST_MEGABYTES = 30, 10


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--generations", type=int, default=50)
    parser.add_argument("--population", type=int, default=22)
    parser.add_argument("--keep", metavar="FOLDER", help="copy the report here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run = synthetic_evolution(Path(folder), options.generations, options.population)
        started, candidates = time.monotonic(), len(Search(run).candidates)
        subprocess.run([sys.executable, ROOT / "main.py", "report", run.logs], check=True, stdout=subprocess.DEVNULL)
        seconds, megabytes = time.monotonic() - started, (run.logs / "report.html").stat().st_size / 1e6
        if options.keep:
            shutil.copy(run.logs / "report.html", options.keep)
    cpu = os.times().children_user + os.times().children_system
    print(f"{candidates:,} candidates: {seconds:.1f} s ({cpu:.1f} s of CPU), {megabytes:.2f} MB")
    return int(seconds > MOST_SECONDS or megabytes > MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
