import html
import math
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from insulator_plugins.comparison.tables import TICK, Table, as_latex, as_markdown, read_history

NAMES = st.lists(st.sampled_from([*"\\`*_[]()<>|&~$#!;:/a1绝 ", "amp", "http", "<b>"]), min_size=1).map("".join)


@given(NAMES)
def test_markdown_shows_any_name_as_it_is(name):
    name = name.strip()
    table = Table(f"With {name}.", ["Model", "mAP50"], [[name, "0.5"]], "lr")
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(as_markdown(table))
    assert list(map(html.unescape, re.findall(r"<(?:td|p)\b[^>]*>([^<]*)</", page))) == [name, "0.5", f"With {name}."]


def test_markdown_keeps_plain_names_plain_and_a_row_on_one_line():
    assert "| yolo11n_mnv2_eca | a\\\\nb |" in as_markdown(Table("", "ab", [["yolo11n_mnv2_eca", "a\nb"]], "ll"))


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("a_b & 5% #1 $x$", r"a\_b \& 5\% \#1 \$x\$"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("[1] ~^^5c", r"{[}1{]} \textasciitilde{}\textasciicircum{}\textasciicircum{}5c"),
        ("a--b\n", r"a-{}-b\textbackslash{}n"),
    ],
)
def test_latex_shows_a_name_as_it_is(name, written):
    text = as_latex(Table(name, ["Model"], [[name]], "l"))
    assert f"\n{written} \\\\\n" in text
    assert rf"\caption{{{written}}}" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(tmp_path):
    rows = [[r"[a_b] & \oops ~^<|>`#$%{", TICK, "0.5 \N{PLUS-MINUS SIGN} 0.1"], ["*", "", "\N{MINUS SIGN}0.2"]]
    (tmp_path / "table.tex").write_text(as_latex(Table("100%", ["Model", "a=b", "AP"], rows, "lcr", {(0, 2)})), "utf-8")
    paper = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{table}\end{document}"
    subprocess.run(["pdflatex", "-halt-on-error", "-jobname=paper", paper], cwd=tmp_path, check=True)
    assert (tmp_path / "paper.pdf").stat().st_size


def test_a_history_skips_what_was_not_validated_or_cut_short_and_takes_a_repeated_epoch_once(tmp_path):
    lines = [
        "epoch,train/box_loss,train/cls_loss,metrics/mAP50(B),val/box_loss",
        "1,3,2,0,0",
        "2,9,9,0.1,1",
        "2,2,1,0,1",
    ]
    (tmp_path / "results.csv").write_text("\n".join([*lines, "3,1"]), "utf-8")
    history = read_history(tmp_path / "results.csv")
    assert list(history) == [1, 2]
    assert (math.isnan(history[1][0]), history[1][1], history[2]) == (True, 5, (0, 3))
