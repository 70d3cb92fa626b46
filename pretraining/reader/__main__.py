"""`python -m pretraining.reader`"""

import math
import sys
from pathlib import Path
from typing import Annotated

import typer

from insulator_plugins.datasets.rendering.backgrounds import training_photos
from insulator_plugins.datasets.samples import Remarks
from insulator_plugins.errors import InsulatorError
from pretraining.reader import training
from pretraining.reader.shards import load_shards, make_shards

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def strips(
    folder: Annotated[Path, typer.Argument(help="Where the strips go. Files that are there are kept.")],
    backgrounds: Annotated[list[Path] | None, typer.Option(help="As for `insulator render`. Repeatable.")] = None,
    files: Annotated[int, typer.Option(min=1, help="Each takes 0.65 MB for each of --size.")] = 320,
    size: Annotated[int, typer.Option(min=1, help="Rendered strips in a file. It has twice as many drawings.")] = 32,
    workers: Annotated[int, typer.Option(min=1, help="Processes.")] = 1,
    seconds: Annotated[float, typer.Option(help="Begin no file after this time.")] = math.inf,
) -> None:
    """Render and draw strings, and cut backgrounds for them."""
    sources = [training_photos(source, Remarks(source)) for source in backgrounds or []]
    typer.echo(f"Photos for backgrounds: {[len(source) for source in sources]}")
    make_shards(folder, sources, files, size, workers, seconds)


@app.command()
def train(
    folder: Annotated[Path, typer.Argument(help="What `strips` made. It must fit into the device's memory twice.")],
    out: Annotated[Path, typer.Argument(help="The .safetensors file to write. An interrupted run goes on.")],
    device: Annotated[str, typer.Option(help="As torch names it.")] = "cpu",
    steps: Annotated[int, typer.Option(min=1)] = 20_000,
    batch: Annotated[int, typer.Option(min=2)] = 512,
    rate: Annotated[float, typer.Option(min=0, help="The highest learning rate.")] = 0.005,
    bfloat16: Annotated[bool, typer.Option("--bfloat16", help="On a CPU too. Faster where it has them.")] = False,
    seconds: Annotated[float, typer.Option(min=1, help="End by this time, if the steps take longer.")] = math.inf,
    start: Annotated[Path | None, typer.Option(help="Weights to go on from.")] = None,
) -> None:
    """Train the string reader."""
    stored = load_shards(folder, device)
    typer.echo(f"{len(stored['layers']):,} strips and {len(stored['backgrounds']):,} backgrounds")
    out.parent.mkdir(parents=True, exist_ok=True)
    training.train(
        stored,
        out,
        steps=steps,
        batch_size=batch,
        rate=rate,
        bfloat16=bfloat16,
        seconds=seconds,
        start=start,
        log=typer.echo,
    )


if __name__ == "__main__":
    try:
        app()
    except (InsulatorError, OSError) as error:
        sys.exit(f"Error: {error}")
