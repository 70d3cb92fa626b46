"""The `insulator` command. Each public module here is a subcommand: its function of the same name."""

import io
import os
import pkgutil
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from insulator_plugins import __version__
from insulator_plugins.errors import InsulatorError
from insulator_plugins.offline import disable_telemetry
from insulator_plugins.ultralytics.hooks.offline import OFFLINE_SWITCHES


class PlainErrors(TyperGroup):
    """Ends any subcommand that meets bad input or a failing disk with the message alone and status 1."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # `insulator ... | head`, which Typer ends quietly.
        except (InsulatorError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(1) from error


app = typer.Typer(cls=PlainErrors, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"insulator-plugins {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Find damaged insulators in drone photos."""
    disable_telemetry()
    os.environ.update(OFFLINE_SWITCHES)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal may lack the letters of a user's names.


for module in pkgutil.iter_modules(__path__):
    if not module.name.startswith("_"):
        app.command()(getattr(import_module(f"{__name__}.{module.name}"), module.name))
