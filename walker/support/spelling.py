"""The nearest known name to one that was mistyped."""

import difflib
from collections.abc import Iterable


def suggestion(word: str, known: Iterable[str], prefix: str = "") -> str:
    """Return "; did you mean …?" for the end of a message, or nothing if no known name is close."""
    close = difflib.get_close_matches(word, list(known), n=1)
    return f"; did you mean {prefix}{close[0]}?" if close else ""
