"""`insulator prepare`"""

import math
from pathlib import Path
from typing import Annotated

import typer

from insulator_plugins.cli._tile_options import TileSize, chosen_tile_size
from insulator_plugins.datasets.reading.formats.labels import class_name
from insulator_plugins.datasets.samples import DATA_YAML, SPLITS, Task
from insulator_plugins.errors import InsulatorError
from insulator_plugins.resources import MMDET_CONFIGS
from insulator_plugins.spelling import name_key
from insulator_plugins.zoo.weights import DEFAULT_FOR_FINE_TUNING


def prepare(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="SOURCE...", help="The folder with the photos and their labels, or reviewed reports."),
    ],
    out: Annotated[Path, typer.Argument(help="A new or empty folder for the dataset.")],
    split: Annotated[
        str | None,
        typer.Option(metavar="TRAIN:VAL:TEST", help="Split anew in these shares, such as 7:2:1."),
    ] = None,
    keep_split: Annotated[bool, typer.Option("--keep-split", help="Keep the source's split even if it leaks.")] = False,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename or merge a class. Repeatable.")
    ] = None,
    skip_invalid: Annotated[
        bool, typer.Option("--skip-invalid", help="Go on without the items that have problems.")
    ] = False,
    tile: Annotated[
        bool, typer.Option("--tile", help="Add each photo's tiles, cut as `insulator inspect` cuts them.")
    ] = False,
    tile_size: TileSize = None,
    task: Annotated[Task, typer.Option(help="obb writes slanted boxes, for oriented-box models.")] = Task.DETECT,
) -> None:
    """Turn labelled photos into a dataset for Ultralytics and MMDetection.

    Reads what the common labelling tools write. Copies of a photo, and shots of one tower, stay in one split.
    """
    from insulator_plugins.datasets.prepare import Options
    from insulator_plugins.datasets.prepare import prepare as prepare_dataset
    from insulator_plugins.datasets.summary import print_summary
    from insulator_plugins.report.store import is_report

    if keep_split and split is not None:
        raise InsulatorError("--split makes a new split and --keep-split keeps the old one. Give only one.")
    options = Options(
        shares=None if split is None else _parse_shares(split),
        keep_split=keep_split,
        renames=_parse_renames(rename or []),
        tile_size=chosen_tile_size(tile, tile_size),
        task=task,
    )
    others = [source for source in sources if not is_report(source)]
    if not others:
        from insulator_plugins.review.to_dataset import prepare_reports

        prepared = prepare_reports(sources, out, options, skip_invalid=skip_invalid)
    elif len(sources) == 1:
        prepared = prepare_dataset(sources[0], out, options, skip_invalid=skip_invalid)
    else:
        raise InsulatorError(
            f"{others[0]} is not a report, and only reports can be given together. "
            "Put labelled folders into one, and give that."
        )
    print_summary(prepared)
    typer.echo(_training_commands(out.absolute(), task))


def _training_commands(folder: Path, task: Task) -> str:
    from insulator_plugins.terminal import pasteable

    data = folder / DATA_YAML
    if task is Task.OBB:
        obb = pasteable(lambda shell: f"yolo obb train model=yolo11n-obb.yaml data={shell.word(data)}")
        return f"\nTrain one of Ultralytics' oriented-box models:\n{obb}"
    yolo = pasteable(lambda shell: f"yolo train model={DEFAULT_FOR_FINE_TUNING} data={shell.word(data)} batch=8 nbs=8")
    # `mim` looks bare names up inside MMDetection alone, so it gets the installed config's path.
    config = (MMDET_CONFIGS / DEFAULT_FOR_FINE_TUNING).with_suffix(".py")
    mim = pasteable(
        lambda shell: shell.with_variable("INSULATOR_DATA", folder, f"mim train mmdet {shell.word(config)}")
    )
    return f"\nTrain with Ultralytics:\n{yolo}\nor with MMDetection:\n{mim}"


def _parse_shares(text: str) -> dict[str, float]:
    try:
        shares = [float(part) for part in text.split(":")]
    except ValueError:
        shares = []
    if len(shares) not in (2, 3) or not all(0 <= share < math.inf for share in shares) or 0 in shares[:2]:
        raise InsulatorError(f"--split {text!r}: give shares like 8:1:1 or 9:1. Only test may be 0.")
    return dict(zip(SPLITS, shares, strict=False))


def _parse_renames(pairs: list[str]) -> dict[str, str]:
    renames: dict[str, str] = {}
    for pair in pairs:
        try:
            old, new = map(class_name, pair.rsplit("=", 1))
        except ValueError as error:
            raise InsulatorError(f"--rename {pair!r}: give two class names as OLD=NEW.") from error
        if renames.setdefault(name_key(old), new) != new:
            raise InsulatorError(f"--rename gives the class {old!r} two new names.")
    return renames
