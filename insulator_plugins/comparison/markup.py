"""A table of plain text as Markdown and as LaTeX, in which no name is taken for markup."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from insulator_plugins.terminal import printable

# An underscore inside a word means nothing to Markdown, and most models' names have one.
_MARKDOWN_SIGN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|@")
_LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # At the start of a row, they would belong to the \\ before it.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", '"': "''"}
    | {"\N{PLUS-MINUS SIGN}": r"$\pm$", "\N{MINUS SIGN}": "$-$"}
)


@dataclass(frozen=True)
class Table:
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    alignment: str  # "l" or "r" for each column


def as_markdown(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(_markdown, cells))} |"

    rule = "".join({"l": "|---", "r": "|--:"}[side] for side in table.alignment) + "|"
    return "\n".join([line(table.headings), rule, *map(line, table.rows), "", _markdown(table.caption), ""])


def as_latex(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return rf"{' & '.join(map(_latex, cells))} \\"

    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}",
        rf"\caption{{{_latex(table.caption)}}}",
        r"\resizebox{\linewidth}{!}{%",
        rf"\begin{{tabular}}{{{table.alignment}}}",
        *(r"\toprule", line(table.headings), r"\midrule", *map(line, table.rows), r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join([*lines, ""])


def _markdown(text: str) -> str:
    return _MARKDOWN_SIGN.sub(r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX_SIGNS))
