"""Where runs are kept. Every command's settings take these from here."""

from collections.abc import Mapping
from typing import Any

from walker.config.fields import Settings, Text, option

FILES = "files"


class LogRoot(Settings):
    log_dir: str = option("logs", Text(), FILES, "where runs keep their logs")


class Roots(LogRoot):
    model_dir: str = option("models", Text(), FILES, "where runs keep their models")


def roots_in(given: Mapping[str, Any]) -> dict[str, str]:
    """Both, as they were given or by default."""
    return {name: given.get(name, field.default) for name, field in Roots.model_fields.items()}
