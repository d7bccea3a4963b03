"""The search space: which options are genes, and between which bounds."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from walker.config.course import MULTIPLIER, SCALE
from walker.config.fields import Choice, Kind, Number, Spec, Switch
from walker.config.training import EPISODES, LEARNING, NETWORK, TrainConfig
from walker.envs.parameters import SEGMENTS
from walker.errors import InputError
from walker.physics.body import Physics
from walker.support.spelling import suggestion
from walker.support.toml import tidy_keys

LEG_GENES = ("scale_legs", *SEGMENTS)
PHYSICS_GENES = Physics._fields
SCALE_BOUNDS = (0.6, 1.6)
SEGMENT_BOUNDS = (0.25, 1.75)  # as in Ha's published search; a preset's segment_bounds replaces them
# The settings that are searched where the defaults are tuned for the task, with bounds as multiples of the default.
TUNED_FACTORS = {
    "lr": (2 / 3, 1.5),
    "final_effort_weight": (0.8, 2),
    "final_std_floor": (1 / 3, 4 / 3),
    "speed_limit": (0.9, 1.25),
}
# Those that are searched where nothing is tuned. The rollout's length goes from a quarter to four times its default.
WIDE_GENES = {
    "lr": {"scale": "log", "low": 3e-4, "high": 1e-2},
    "gamma": {"scale": "linear", "low": 0.95, "high": 0.999},
    "tau": {"scale": "linear", "low": 0.8, "high": 1.0},
    "entropy_coef": {"scale": "log", "low": 1e-3, "high": 0.1},
}
NEAR_A_BOUND = 0.01  # as a share of a gene's range
SPACING = Choice("linear", "log", "integer", "choice")
Table = dict[str, dict[str, Any]]


def _tidy(number: float) -> float:
    """Round to few enough digits that candidates.csv holds exactly the value in force."""
    return float(f"{number:.6g}")


class Gene(NamedTuple):
    """An option that is searched. Strategies see only its position, from 0 at `low` to 1 at `high`."""

    name: str
    scale: str
    low: Any = 0
    high: Any = 1
    choices: tuple[Any, ...] = ()

    @property
    def is_body(self) -> bool:
        return self.name in (*LEG_GENES, *PHYSICS_GENES)

    @property
    def extremes(self) -> tuple[Any, ...]:
        return tuple(self.choices) or (self.low, self.high)

    def value_at(self, position: float) -> Any:
        """Return the option's value at a position."""
        if self.choices:
            return self.choices[min(int(position * len(self.choices)), len(self.choices) - 1)]
        if self.scale == "integer":
            value = math.floor(self.low + position * (self.high + 1 - self.low))
        elif self.scale == "log":
            value = self.low * (self.high / self.low) ** position
        else:
            value = self.low + position * (self.high - self.low)
        return min(max(round(value) if isinstance(self.low, int) else _tidy(value), self.low), self.high)

    def position_of(self, value: Any) -> float:
        """Return a value's position, or the middle for a value that the gene cannot take."""
        if self.choices:
            return (self.choices.index(value) + 0.5) / len(self.choices) if value in self.choices else 0.5
        if value is None or not self.low <= value <= self.high or self.low == self.high:
            return 0.5
        if self.scale == "integer":
            return float((value + 0.5 - self.low) / (self.high + 1 - self.low))
        if self.scale == "log":
            return math.log(value / self.low) / math.log(self.high / self.low)
        return float((value - self.low) / (self.high - self.low))

    def bound_at(self, value: Any) -> str | None:
        """Return "low" or "high" if a value lies at that end of the range, so that a better one may lie beyond."""
        if self.choices or self.low == self.high:
            return None
        position = self.position_of(value)
        if value == self.low or position < NEAR_A_BOUND:
            return "low"
        return "high" if value == self.high or position > 1 - NEAR_A_BOUND else None


def _searchable() -> dict[str, Kind]:
    """Return the kind of each option that can be a gene.

    The ground cannot be a gene, because all candidates must take the same test.
    """
    kinds = {
        name: TrainConfig.kind_of(name)
        for name, field in TrainConfig.model_fields.items()
        if field.title in (NETWORK, LEARNING, EPISODES)
    }
    single = {name: kind for name, kind in kinds.items() if isinstance(kind, Number | Choice | Switch)}
    single |= {name: Choice(*kind.built_in) for name, kind in kinds.items() if isinstance(kind, Spec) and kind.built_in}
    return {**dict.fromkeys(("legs", *LEG_GENES), SCALE), **dict.fromkeys(PHYSICS_GENES, MULTIPLIER), **single}


def _read_gene(name: str, kind: Kind, entry: Any) -> dict[str, Any]:
    """Return one entry of the [genes] table, checked and with its scale filled in."""

    def read(key: str, value: Any, by: Kind = kind) -> Any:
        try:
            return by.read(value)
        except (ValueError, TypeError, OverflowError):
            raise InputError(f"{name}.{key} must be {by.describe()}, not {str(value)[:80]!r}") from None

    entry = tidy_keys(entry, f"{name}.") if isinstance(entry, Mapping) else {}
    is_whole = isinstance(kind, Number) and kind.whole
    usual = "choice" if "choices" in entry else "integer" if is_whole else "linear"
    scale = read("scale", entry.pop("scale", usual), SPACING)
    if scale == "choice" or not isinstance(kind, Number):
        if entry.keys() != {"choices"} or not isinstance(entry["choices"], list | tuple) or not entry["choices"]:
            raise InputError(f"{name} must be a table like {{choices = [A, B]}}")
        return {"scale": "choice", "choices": [read("choices", choice) for choice in entry["choices"]]}
    if entry.keys() != {"low", "high"}:
        raise InputError(f'{name} must be a table like {{low = A, high = B, scale = "log"}} or {{choices = [A, B]}}')
    low, high = read("low", entry["low"]), read("high", entry["high"])
    if low > high:
        raise InputError(f"{name} has low {low:g} above high {high:g}")
    if scale == "log" and low <= 0:
        raise InputError(f"{name} has a log scale, so its low must be above 0")
    if scale == "integer" and (low % 1 or high % 1):
        raise InputError(f"{name} has an integer scale, so its low and high must be whole numbers")
    return {"scale": scale, "low": low, "high": high}


class GeneTable(Kind):
    """Reads the [genes] table of a config file."""

    def read(self, value: Any) -> Table:
        if not isinstance(value, Mapping):
            raise TypeError
        table, kinds = tidy_keys({str(name): entry for name, entry in value.items()}, ""), _searchable()
        for name in table.keys() - kinds.keys():
            if name in TrainConfig.model_fields:
                raise InputError(
                    f"{name} cannot be a gene: only body, physics, network, learning and episode options can"
                )
            raise InputError(f"{name} is not an option of training{suggestion(name, kinds)}")
        return {name: _read_gene(name, kinds[name], entry) for name, entry in table.items()}


def _between(low: float, high: float, scale: str = "linear") -> dict[str, Any]:
    return {"scale": scale, "low": _tidy(low), "high": _tidy(high)}


def wide_genes(start: Mapping[str, Any]) -> Table:
    """Return genes over wide ranges of the learner's main settings."""
    steps = start["num_steps"]
    return WIDE_GENES | {"num_steps": {"scale": "log", "low": max(steps // 4, 1), "high": min(4 * steps, 10_000)}}


def tuned_genes(tuned: Mapping[str, Any]) -> Table:
    """Return genes around the tuned values of the settings that move a score most."""
    genes = {}
    for name, (least, most) in TUNED_FACTORS.items():
        kind = TrainConfig.kind_of(name)
        assert isinstance(kind, Number)
        low, high = max(tuned[name] * least, kind.low), min(tuned[name] * most, kind.high)
        genes[name] = _between(low, high, "log" if low else "linear")
    return genes


def body_genes(table: Table, chosen: Mapping[str, Any], segment_bounds: Sequence[float]) -> Table:
    """Return the genes of the legs that the option `body` asks for.

    Their bounds come from the user's `table`. Otherwise they are the default ones, narrowed to legal leg scales.
    """
    if chosen["body"] == "scale":
        names = LEG_GENES[:1]
        low, high = SCALE_BOUNDS
        factors = chosen["legs"]  # what each gene is multiplied by
    else:
        names = SEGMENTS[: 4 if chosen["symmetric"] else 8]
        low, high = segment_bounds
        factors = [chosen["scale_legs"]]
    shared = ("legs",) if chosen["body"] == "segments" else ()
    for name in table.keys() & {"legs", *LEG_GENES} - {*names, *shared}:
        raise InputError(f"genes has {name}, but with body {chosen['body']} the body's genes are {', '.join(names)}")
    # Rounded inwards, so that a bound times a factor is still a legal scale.
    least = math.ceil(1e4 * SCALE.low / min(factors)) / 1e4
    most = math.floor(1e4 * SCALE.high / max(factors)) / 1e4
    spacing = "log" if chosen["shared_policy"] else "linear"
    usual = table.get("legs", _between(min(max(low, least), most), min(max(high, least), most), spacing))
    return {name: table.get(name, usual) for name in names}


def body_options(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return genes' values as options of training: `legs_1` and the rest become `legs`."""
    legs = [values[name] for name in SEGMENTS if name in values]
    options = {name: value for name, value in values.items() if name not in SEGMENTS}
    return options | ({"legs": legs * (len(SEGMENTS) // len(legs))} if legs else {})
