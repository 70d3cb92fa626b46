"""`insulator models`"""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import staged_file
from insulator_plugins.resources import MODEL_YAMLS
from insulator_plugins.ultralytics.building.variants.names import FAMILIES, SCALES, SUFFIXES, WORDS, Variant


def models(
    name: Annotated[str | None, typer.Argument(help="A model or variant whose YAML to print.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write the YAML to this new file, or into this folder.")] = None,
) -> None:
    """List the models and explain the variants' names, or write one's YAML out for editing."""
    if name is None:
        if out is not None:
            raise InsulatorError("--out needs a name, as in: insulator models yolo11s_eca.yaml --out .")
        _explain_variants()
        _list_models()
        return
    file = name if name.endswith((".yaml", ".yml")) else f"{name}.yaml"
    text = _yaml_text(file)
    if out is None:
        typer.echo(text, nl=False)
        return
    target = out if out.suffix in (".yaml", ".yml") else out / Path(file).name
    if target.exists() or target.is_symlink():
        raise InsulatorError(f"{target} exists. Move it away, or choose another name.")
    with staged_file(target) as draft:
        draft.write_text(text, encoding="utf-8")
    typer.echo(f"Wrote {target}")


def _yaml_text(file: str) -> str:
    from insulator_plugins.ultralytics.building.variants.derive import derive, stock_yaml
    from insulator_plugins.ultralytics.building.yaml_text import document

    if file in (path.name for path in MODEL_YAMLS.glob("*.yaml")):
        return (MODEL_YAMLS / file).read_text(encoding="utf-8")
    if not Variant.is_meant(file):
        raise InsulatorError(f"{file} is neither a shipped model nor a variant. `insulator models` lists them.")
    variant = Variant.parse(file)
    return (
        f"# {Path(file).stem}, made from Ultralytics' {stock_yaml(variant).name} (AGPL-3.0).\n"
        "# The file's name gives the scale, as the s of yolo11s does. Without one, the first of `scales` is used.\n"
        + document(derive(variant))
    )


def _explain_variants() -> None:
    typer.echo("Variants: a stock model's name with any of these words, as in model=yolo11s_eca_bifpn-seg.yaml\n")
    for word, meaning in WORDS.items():
        typer.echo(f"  _{word:<7}{meaning}")
    typer.echo(
        f"\nModels: {', '.join(FAMILIES)}. Scales: {', '.join(SCALES)}. Endings: -{', -'.join(SUFFIXES)}.\n"
        "Ultralytics' YOLOv5u has a u after its scale, as in yolov5su_eca.yaml.\n"
        "To edit one: insulator models yolo11s_eca_bifpn.yaml --out .\n"
    )


def _list_models() -> None:
    from insulator_plugins.zoo.listing import IMAGE_SIZE, listing

    figures = [Column(title, justify="right") for title in ("Parameters", "MiB", "GFLOPs", "Paper MB")]
    table = Table(Column("Name", no_wrap=True), *figures, "Paper's row", box=None, pad_edge=False)
    table.caption = (
        f"With its YAML's number of classes. GFLOPs: at {IMAGE_SIZE} px, with attention. MiB: float32 weights."
    )
    for name, parameters, size, flops, paper in listing():
        table.add_row(
            name,
            f"{parameters:,}",
            f"{size / 2**20:.1f}",
            f"{flops / 1e9:.1f}",
            *((str(paper["megabytes"]), f"{paper['name']} paper: {paper['row']}") if paper else ()),
        )
    console = Console()
    console.width = max(console.width, 120)  # a narrower table would cut the figures short
    console.print(table)
