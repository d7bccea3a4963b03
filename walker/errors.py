"""The ways in which a command ends early. Each message is complete, and fit to show a user."""


class InputError(ValueError):
    """An option, a file or a model cannot be used."""


class RunError(RuntimeError):
    """A run began, and could not go on."""


class Interrupted(KeyboardInterrupt):
    """A run was asked to stop, and has saved its state. The message holds the arguments that resume it."""
