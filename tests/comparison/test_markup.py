import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from insulator_plugins.comparison.markup import Table, as_latex, as_markdown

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
