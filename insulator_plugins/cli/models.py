"""`insulator models`"""

from rich.console import Console
from rich.table import Column, Table


def models() -> None:
    """List the shipped models, with their sizes and their rows in the papers."""
    from insulator_plugins.zoo.specs import list_models, measure, read_spec, read_yaml

    figures = [Column(title, justify="right") for title in ("Parameters", "MiB", "GFLOPs", "Paper MB")]
    table = Table(Column("Name", no_wrap=True), *figures, "Paper's row", box=None, pad_edge=False)
    table.caption = "With its YAML's number of classes. GFLOPs: convolutions, at 640 px. MiB: float32 weights."
    for name in list_models():
        size, paper = measure(read_spec(name), image_size=640), read_yaml(name).get("paper")
        table.add_row(
            name,
            f"{size.parameters:,}",
            f"{size.bytes / 2**20:.1f}",
            f"{size.flops / 1e9:.1f}",
            *((str(paper["megabytes"]), f"{paper['name']} paper: {paper['row']}") if paper else ()),
        )
    console = Console()
    console.width = max(console.width, 120)  # a narrower table would cut the figures short
    console.print(table)
