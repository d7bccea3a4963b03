"""Charts as picture files."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from walker.errors import RunError
from walker.reporting.chart import STYLE, Spec
from walker.reporting.heat_map import heat_map
from walker.runs.outputs import write_output

CONVERTER = Path(__file__).with_name("converter.py")


def _without_hover(spec: Spec) -> Spec:
    layers = [_without_hover(layer) for layer in spec.get("layer", []) if not layer.get("name", "").startswith("hover")]
    return spec | {"layer": layers} if layers else spec


def write_picture(spec: Spec, path: str | Path) -> None:
    """As SVG or PDF if the name ends so, or else as PNG."""
    text = json.dumps(_without_hover(spec) | {"config": STYLE, "padding": 10}, ensure_ascii=False)
    command = [sys.executable, "-P", "-X", "utf8", str(CONVERTER), Path(path).suffix.lower()]
    child = subprocess.run(command, input=text.encode(errors="replace"), capture_output=True)
    if child.returncode:
        errors = child.stderr.decode(errors="replace").strip() or f"status {child.returncode}"
        raise RunError(f"cannot draw {path}: {errors.splitlines()[-1]}")
    write_output(Path(path), child.stdout)


def write_heat_map(
    rows: Sequence[Mapping[str, Any]], x: str, y: str | None, value: str, title: str, path: str | Path
) -> None:
    write_picture(heat_map(rows, x, y, value, title), path)
