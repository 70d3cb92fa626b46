"""The option that `insulator prepare` and `insulator inspect` share."""

from typing import Annotated

import typer

from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.tiles import SMALLEST_TILE_SIZE, TILE_SIZE

TileSize = Annotated[
    int | None,
    typer.Option(min=SMALLEST_TILE_SIZE, metavar="PIXELS", help=f"A tile's side. Default: {TILE_SIZE}."),
]


def chosen_tile_size(tile: bool, tile_size: int | None) -> int | None:
    if tile_size and not tile:
        raise InsulatorError("--tile-size needs --tile.")
    return (tile_size or TILE_SIZE) if tile else None
