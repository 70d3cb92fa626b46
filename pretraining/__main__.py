"""`python -m pretraining`"""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from insulator_plugins.errors import InsulatorError
from insulator_plugins.zoo.weights import WEIGHTS
from pretraining.models import weights_file
from pretraining.runs import RUNS, SHIPPED_RUNS, Run
from pretraining.sources import read_photos
from pretraining.training import train

_COARSEST_STRIDE = 32

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def pretrain(
    out: Annotated[Path, typer.Argument(help="The folder for the weights. A run whose file is there is skipped.")],
    idd: Annotated[Path | None, typer.Option(help="IDD, prepared.")] = None,
    idd_large: Annotated[Path | None, typer.Option(help="Some of IDD's training photos at 1280 px, labelled.")] = None,
    cplid: Annotated[Path | None, typer.Option(help="CPLID, prepared with --rename defect=broken.")] = None,
    rendered: Annotated[Path | None, typer.Option(help="A synthetic dataset from `insulator render`.")] = None,
    aerial: Annotated[Path | None, typer.Option(help="Photos with no insulator in them.")] = None,
    run: Annotated[list[str] | None, typer.Option(help=f"Only this one of {', '.join(RUNS)}. Repeatable.")] = None,
    start: Annotated[Path | None, typer.Option(help="A .safetensors file for the one --run to start from.")] = None,
    device: Annotated[str, typer.Option(help="As torch names it. Only `cpu` has been run.")] = "cpu",
    workers: Annotated[int, typer.Option(min=0, help="Processes that draw the batches.")] = 0,
    steps: Annotated[int | None, typer.Option(min=1, help="In place of each run's own, for a short try.")] = None,
    batch: Annotated[int | None, typer.Option(min=2, help="Likewise.")] = None,
    size: Annotated[int | None, typer.Option(min=_COARSEST_STRIDE, help="Likewise.")] = None,
    random_trunks: Annotated[bool, typer.Option("--random-trunks", help="Download no trunk from the hub.")] = False,
) -> None:
    """Train the shipped models anew: base in two runs, and then lite, taught by base.

    Run the same command again to go on after an interruption.
    """
    given = {"idd": idd, "idd_large": idd_large, "cplid": cplid, "rendered": rendered, "aerial": aerial}
    try:
        if size and size % _COARSEST_STRIDE:
            raise InsulatorError(f"--size must be a multiple of {_COARSEST_STRIDE}.")
        names = run or [each.name for each in SHIPPED_RUNS]
        if start and len(names) > 1:
            raise InsulatorError("--start is for one run. Name it with --run.")
        runs = [_shortened(each, steps, batch, size) for each in _still_to_run(names, out, start)]
        photos = read_photos({source: folder for source, folder in given.items() if folder})
        if not any(len(photo.boxes) for photo in photos):
            raise InsulatorError("Name at least one labelled dataset, such as --rendered FOLDER.")
        counts = Counter(photo.source for photo in photos)
        typer.echo("Training photos: " + ", ".join(f"{source} {counts[source]:,}" for source in given))
        out.mkdir(parents=True, exist_ok=True)
        for each in runs:
            file = train(each, photos, out, start=start, device=device, workers=workers, pretrained=not random_trunks)
            typer.echo(f"Wrote {file}")
    except (InsulatorError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error


def _still_to_run(names: list[str], out: Path, start: Path | None) -> list[Run]:
    if unknown := set(names) - set(RUNS):
        raise InsulatorError(f"There is no run {min(unknown)!r}. Choose from {', '.join(RUNS)}.")
    done = [name for name in RUNS if weights_file(out, name).exists()]
    runs = [run for run in RUNS.values() if run.name in names and run.name not in done]
    for run in runs:
        for needed in filter(None, (None if start else run.start, run.teacher)):
            if needed not in (*done, *names, *WEIGHTS):
                raise InsulatorError(f"{run.name} needs {weights_file(out, needed)}. Add --run {needed}.")
    for name in done:
        typer.echo(f"Keeping {weights_file(out, name)}")
    return runs


def _shortened(run: Run, steps: int | None, batch: int | None, size: int | None) -> Run:
    """The average shrinks with the run, or it would hardly leave the first weights."""
    steps = steps or run.steps
    average_over = max(run.average_over * steps / run.steps, 1)
    return replace(run, steps=steps, average_over=average_over, batch=batch or run.batch, size=size or run.size)


if __name__ == "__main__":
    app()
