"""The `insulator` command. Each module here handles one subcommand's arguments and nothing else."""

import io
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from insulator_plugins.cli.configs import configs
from insulator_plugins.cli.convert import convert
from insulator_plugins.cli.doctor import doctor
from insulator_plugins.cli.heatmap import heatmap
from insulator_plugins.cli.inspect import inspect
from insulator_plugins.cli.models import models
from insulator_plugins.cli.prepare import prepare
from insulator_plugins.errors import InsulatorError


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


@app.callback()
def main() -> None:
    """Find damaged insulators in drone photos."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal may lack the letters of a user's names.


app.command()(inspect)
app.command()(prepare)
app.command()(models)
app.command()(heatmap)
app.command()(configs)
app.command()(convert)
app.command()(doctor)
