from typing import Any


class Result(dict[str, Any]):
    """What the run's result.json holds. `result.score` and `result["score"]` are the same."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None
