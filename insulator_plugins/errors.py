"""The error that users are meant to read."""

from importlib.util import find_spec


class InsulatorError(ValueError):
    """Bad input or set-up. The message names the cause; the `insulator` command prints it alone."""


def require_extra(extra: str, module: str, needed_by: str) -> None:
    """Says what to install if `module`, which comes with that extra, is missing. `needed_by` starts the sentence."""
    if not find_spec(module):
        raise InsulatorError(
            f'{needed_by} needs the `{extra}` extra. In the checkout, run: pip install ".[{extra}]" '
            f"(or anywhere: pip install {module})"
        )
