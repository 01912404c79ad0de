import re

import pytest

from matesweep.analysis.report import markup
from matesweep.analysis.report.exhibits import Best, Table, grouped, plain
from matesweep.analysis.report.words import named, points


def table(rows, labels=("Name",), columns=(("", "Value"),), caption=""):
    return Table(name="t", title="Title", caption=caption, labels=labels, columns=columns, rows=rows)


def latex(*arguments, **options):
    return markup.latex(table(*arguments, **options), simulated=False).decode()


@pytest.mark.parametrize(
    ("name", "escaped"),
    [
        ("<b>", r"\textless{}b\textgreater{}"),
        ("a_b&c", r"a\_b\&c"),
        ("$x$", r"\$x\$"),
        ("[red]", "{[}red{]}"),
        ("\\input{x}", r"\textbackslash{}input\{x\}"),
        ("100% #1", r"100\% \#1"),
        ("a--b", "a-{}-b"),
        ("two\n\nlines", "two  lines"),
    ],
)
def test_names_stay_text_in_latex(name, escaped):
    text = latex([[name, "1"]], columns=grouped([name], name), caption=named(name))
    assert f"\n{escaped} & 1 \\\\" in text
    assert f"\\multicolumn{{1}}{{c}}{{{escaped}}}" in text
    assert f"\\texttt{{{escaped}}}" in text


def test_latex_is_booktabs_with_real_minus_signs_and_bold():
    text = latex([["a", points(-0.01)], ["b", Best("2")]])
    assert re.findall(r"\\\w+rule", text) == ["\\toprule", "\\midrule", "\\bottomrule"]
    assert "a & $-$1.0 \\\\\nb & \\textbf{2} \\\\" in text


def test_every_latex_table_of_simulated_data_says_so(sweep):
    for each in sweep.exhibits(Table).values():
        assert "(simulated data)" in markup.latex(each, simulated=True).decode()
    assert "simulated" not in latex([["a", "1"]])


def test_a_long_table_breaks_across_pages_and_says_where_it_is_cut():
    rows = [[str(row), "1"] for row in range(markup.MOST_ROWS + 1)]
    assert "longtable" not in latex(rows[: markup.PAGE_ROWS])
    assert "\\begin{longtable}" in latex(rows[: markup.PAGE_ROWS + 1])
    assert "Only the first" not in latex(rows[:-1])
    assert f"Only the first {markup.MOST_ROWS} rows" in latex(rows)


def test_empty_columns_and_repeated_labels_are_left_out():
    rows = [["a", "x", "", "1"], ["a", "y", "", "1"], ["b", "y", "", ""]]
    grid = markup.grid(table(rows, labels=("First", "Second"), columns=plain("Empty", "Value")))
    assert grid.headings == ["Value"]
    assert grid.blocks == [[["a", "x", "1"], ["", "y", "1"]], [["b", "y", ""]]]
