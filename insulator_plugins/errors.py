"""The error that users are meant to read."""


class InsulatorError(ValueError):
    """Bad input or set-up. The message names the cause; the `insulator` command prints it alone."""
