"""`insulator render`"""

from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from insulator_plugins.datasets.samples import DATA_YAML
from insulator_plugins.errors import InsulatorError


def render(
    out: Annotated[Path, typer.Argument(help="A new or empty folder for the dataset.")],
    backgrounds: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PHOTOS",
            help="A folder of photos with no insulator in them, or a labelled dataset, to draw over. Repeatable.",
        ),
    ] = None,
    count: Annotated[int, typer.Option(help="The number of scenes, which are split 8:1:1.")] = 1000,
    seed: Annotated[int, typer.Option(help="The same seed gives the same scenes.")] = 0,
) -> None:
    """Make a labelled synthetic dataset of glass, porcelain and composite strings.

    It has the layout of `insulator prepare`, and the classes of the shipped weights.
    """
    _require_extra()
    from insulator_plugins.datasets.contact_sheet import CONTACT_SHEET
    from insulator_plugins.datasets.rendering.dataset import render_dataset
    from insulator_plugins.terminal import printable

    dataset = render_dataset(out, count, seed, backgrounds or ())
    lines = [dataset.split_account]
    for split, samples in dataset.splits.items():
        boxes = Counter(box.name for sample in samples for box in sample.boxes)
        lines.append(f"  {split}: {len(samples):,}, with " + ", ".join(f"{boxes[n]:,} {n}" for n in dataset.names))
    lines += [f"Skipped: {file}: {cause}" for file, cause in dataset.remarks.problems]
    lines.append(f"See some in {out / CONTACT_SHEET}")
    lines.append(f"Train on {out / DATA_YAML} beside real photos, and score on real photos alone.")
    typer.echo("\n".join(map(printable, lines)))


def _require_extra() -> None:
    try:
        for module in ("cv2", "numba"):
            import_module(module)
    except ImportError as error:
        raise InsulatorError(
            f"Rendering needs Numba and OpenCV ({error}). Install the extra: pip install 'insulator-plugins[render]'"
        ) from error
