"""Short hashes, by which a run recognises the same settings, code or model. They are stored in saved runs."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any


def content_digest(content: bytes) -> str:
    """Return a hash of these bytes, in 16 letters."""
    return hashlib.sha256(content).hexdigest()[:16]


def digest(options: Mapping[str, Any], letters: int = 8) -> str:
    """Return a hash of these options, whatever their order. By default it is short enough to go in a name."""
    return content_digest(json.dumps(options, sort_keys=True).encode())[:letters]
