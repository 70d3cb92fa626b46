"""The `insulator` command. Each module here handles one subcommand's arguments and nothing else."""

import typer

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Find damaged insulators in drone photos."""
