"""Runs another library's function with some of its globals replaced, and patches nothing."""

from collections.abc import Callable
from types import FunctionType
from typing import Any


def with_globals(function: Callable[..., Any], **values: Any) -> Callable[..., Any]:
    """The same code, reading its own copy of its module's globals, so that no other caller or thread is affected."""
    return FunctionType(function.__code__, function.__globals__ | values, closure=function.__closure__)
