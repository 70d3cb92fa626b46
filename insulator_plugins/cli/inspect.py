"""`insulator inspect`"""

import atexit
import gc
from pathlib import Path
from typing import Annotated

import typer

from insulator_plugins.cli._tile_options import TileSize, chosen_tile_size
from insulator_plugins.cli._tower_options import TowerColumn, TowerCrs, TowerEncoding, TowerLayer, Towers, tower_file
from insulator_plugins.errors import InsulatorError
from insulator_plugins.terminal import printable, shells
from insulator_plugins.zoo.weights import DEFAULT_FOR_INSPECTION


def inspect(
    photos: Annotated[Path, typer.Argument(help="A folder of photos, with any subfolders, or one photo.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder, or a report to complete.")],
    model: Annotated[
        Path, typer.Option(help="Shipped weights, a .safetensors file, or an Ultralytics checkpoint or export.")
    ] = Path(DEFAULT_FOR_INSPECTION),
    towers: Towers = None,
    tower_column: TowerColumn = None,
    tower_crs: TowerCrs = None,
    tower_layer: TowerLayer = None,
    tower_encoding: TowerEncoding = None,
    conf: Annotated[
        float | None, typer.Option(help="The lowest confidence to report. Default: 0.3, or the report's.")
    ] = None,
    defect: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS", help="A defect class. Repeatable. Default: all but 'insulator'."),
    ] = None,
    close_look: Annotated[
        bool | None, typer.Option(help="Search each small string again, closely. Default: yes, or as the report did.")
    ] = None,
    read_discs: Annotated[
        bool | None, typer.Option(help="Read each string disc by disc. Default: yes, or as the report did.")
    ] = None,
    tile: Annotated[
        bool, typer.Option("--tile/--no-tile", help="Also search overlapping tiles, for very distant strings.")
    ] = False,
    tile_size: TileSize = None,
    device: Annotated[str | None, typer.Option(help="cpu, mps, or a GPU's number. Default: a GPU, if any.")] = None,
    float32: Annotated[
        bool, typer.Option("--float32", help="On a CPU, keep to plain PyTorch: no OpenVINO or bfloat16.")
    ] = False,
) -> None:
    """Turn a flight's photos into a defect report: a web page, a work order, tables and map layers.

    The photos are only read. Run the same command again to go on after an interruption.
    """
    from insulator_plugins.inference.results import NOT_INSPECTED
    from insulator_plugins.inspection import inspect_flight, summary
    from insulator_plugins.report.page import PAGE

    atexit.register(gc.freeze)  # Or Python ends by searching all of torch's objects for garbage.

    def say(line: str) -> None:
        typer.echo(printable(line))

    done = inspect_flight(
        photos,
        out,
        model=model,
        towers=tower_file(towers, tower_column, tower_crs, tower_layer, tower_encoding),
        conf=conf,
        defect_classes=defect or (),
        close_look=close_look,
        tile_size=chosen_tile_size(tile, tile_size),
        read_discs=read_discs,
        device=device,
        float32=float32,
        log=say,
    )
    next_steps = f"Open {out / PAGE}", f"Review with: insulator review {shells()[0].word(out)}"
    for line in (*summary(done.photos, done.manifest), *done.warnings, *done.unwritten, *next_steps):
        say(line)
    if any(result.status in NOT_INSPECTED for result in done.photos):
        raise InsulatorError("Some photos were not inspected, and may show defects. photos.csv lists them.")
    if done.unwritten:
        raise InsulatorError("Not every file was written. Run the command again.")
