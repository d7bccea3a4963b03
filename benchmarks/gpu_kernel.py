"""What the GPU's kernel compiles to. It needs the `cuda` extra, but no GPU. `benchmarks.gpu --only kernel` runs it."""

import re

from walker.physics.constants import VELOCITY_PASSES
from walker.physics.cuda.binary import check_toolkit
from walker.support.machine import check_installed

HOPPER = (9, 0)
KINDS = {"instructions": ";", "loads": r"ld\.global", "stores": r"st\.global", "local": r"\.local", "float64": r"\.f64"}


def velocity_loops(lines: list[str]) -> list[list[str]]:
    """Each loop that follows the setting of a counter to VELOCITY_PASSES, or to one less."""
    labels = {line.rstrip(":"): number for number, line in enumerate(lines) if line.startswith("$")}
    jumps = [(found[1], number) for number, line in enumerate(lines) if (found := re.search(r"bra\S*\s+(\S+);", line))]
    loops = {labels[label]: end for label, end in jumps if labels[label] < end}
    counter = re.compile(rf"mov\.\S+\s+\S+, ({VELOCITY_PASSES}|{VELOCITY_PASSES - 1});")
    counts = [number for number, line in enumerate(lines) if counter.search(line)]
    starts = [min(start for start in loops if start > count) for count in counts]
    return [lines[start : loops[start]] for start in starts]


def print_kernel() -> None:
    check_installed("numba_cuda", "cuda")
    check_toolkit()
    from walker.physics.cuda.compiler import assemble, compile_ptx

    ptx = compile_ptx(HOPPER)
    lines = ptx.splitlines()
    solve, replay = velocity_loops(lines)
    print(f"| PTX for sm_90 | {' | '.join(KINDS)} |\n|---|{'---|' * len(KINDS)}")
    for name, part in {"whole kernel": lines, "a velocity pass": solve, "a pass after an impact": replay}.items():
        counts = [sum(bool(re.search(pattern, line)) for line in part) for pattern in KINDS.values()]
        print(f"| {name} | {' | '.join(f'{count:,}' for count in counts)} |")
    print("\nAssembled:", ", ".join(re.findall(r"\d+ (?:registers|stack|bytes lmem)", assemble(ptx, HOPPER)[1])))
    if any(".f64" in line for line in solve + replay):
        raise SystemExit("float64 has crept into the velocity passes")
