"""Turns the warnings that the command line would print into Python warnings."""

import sys
import warnings

from walker.support.observer import Observer

PREFIX = "Warning: "


class WarnCaller(Observer):
    """Issues each warning as if from the line of the user's code that called a public function.

    The public function must make this observer itself. The caller's line is recorded at that moment, because a warning
    may later come from any depth of the stack, or from another thread.
    """

    def __init__(self) -> None:
        public_function = sys._getframe(1)
        caller = public_function.f_back or public_function
        self._file = caller.f_code.co_filename
        self._line = caller.f_lineno
        self._module = caller.f_globals.get("__name__", "<string>")
        self._already_shown = caller.f_globals.setdefault("__warningregistry__", {})

    def note(self, text: str) -> None:
        if text.startswith(PREFIX):
            message = text.removeprefix(PREFIX)
            warnings.warn_explicit(message, UserWarning, self._file, self._line, self._module, self._already_shown)
