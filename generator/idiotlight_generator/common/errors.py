"""The two ways in which a run fails, each with a message meant for the user."""


class InputError(ValueError):
    """The spec, a log, an argument or the toolchain is at fault. Exit status 2."""


class GoalError(RuntimeError):
    """The input is sound, but a check failed or the goal cannot be met. Exit status 1."""
