"""Values as a reader wants them."""

import math
from collections.abc import Mapping
from typing import Any


def shown(value: object) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(shown, value))
    if isinstance(value, dict):
        return "; ".join(f"{name}\N{NO-BREAK SPACE}{shown(item)}" for name, item in value.items())
    if value is None or value == "" or (isinstance(value, float) and not math.isfinite(value)):
        return "–"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) and abs(value) >= 10_000 else str(value)


def tooltip(values: Mapping[str, object]) -> str:
    return "\n".join(f"{name}: {shown(value)}" for name, value in values.items() if value is not None)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def score_text(result: Mapping[str, Any], key: str = "score") -> str | None:
    if result.get(key) is None:
        return None
    spread = result.get(f"{key}_std")
    return f"{result[key]:.1f}" + ("" if spread is None else f"\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{spread:.1f}")
