"""A YAML's rows with links in place of numbers, so that rows can come and go."""

from dataclasses import dataclass, replace
from typing import Any


@dataclass(eq=False)
class Row:
    inputs: list["Row"]  # none for the image
    module: str
    arguments: list[Any]
    repeats: int = 1

    def copy(self, inputs: list["Row"], width: int | None = None) -> "Row":
        """The same module on other inputs. `width` replaces its first argument, the output channels."""
        return replace(self, inputs=inputs, arguments=[width or self.arguments[0], *self.arguments[1:]])


class Graph:
    def __init__(self, model: dict[str, Any]) -> None:
        self.rows: list[Row] = []
        for source, repeats, module, arguments in model["backbone"] + model["head"]:
            sources = source if isinstance(source, list) else [source]
            self.rows.append(Row([self.rows[one] for one in sources if self.rows], module, arguments, repeats))
        backbone = self.rows[: len(model["backbone"])]
        self.neck = self.rows[len(backbone) : -1]  # without the rows that `insert_after` adds
        self.backbone_end = backbone[-1]
        # What the neck reads from the backbone, finest first.
        self.taps = [row for row in backbone if any(row in reader.inputs for reader in self.neck)]

    def insert_after(self, row: Row, module: str, arguments: list[Any], readers: list[Row] | None = None) -> Row:
        """A new row that reads `row`, and that `readers` read in its place. By default all do."""
        new = Row([row], module, list(arguments))
        self.redirect(row, new, readers)
        self.rows.insert(self.rows.index(row) + 1, new)
        if row is self.backbone_end:
            self.backbone_end = new
        return new

    def redirect(self, old: Row, new: Row, readers: list[Row] | None = None) -> None:
        for reader in readers or self.rows:
            reader.inputs = [new if one is old else one for one in reader.inputs]
        self.taps = [new if tap is old else tap for tap in self.taps]

    def sections(self) -> dict[str, list[Any]]:
        rows = []
        for index, row in enumerate(self.rows):
            sources = [self.rows.index(one) for one in row.inputs] or [-1]
            if row is not self.rows[-1]:
                sources = [-1 if source == index - 1 else source for source in sources]
            rows.append([sources if len(sources) > 1 else sources[0], row.repeats, row.module, row.arguments])
        count = self.rows.index(self.backbone_end) + 1
        return {"backbone": rows[:count], "head": rows[count:]}
