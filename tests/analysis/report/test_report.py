"""The report as a user gets it."""

import base64
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from support import TINY, matesweep, shard_files

QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)
A4_TEXT_WIDTH = 688


@pytest.fixture
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


def test_the_report_opens_alone_and_offline_in_a_browser(browser, published, names, tmp_path):
    out, _ = published
    alone = tmp_path / "report.html"
    shutil.copy(out / "report.html", alone)
    page, requests, complaints = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(alone.as_uri())

    def each(selector, value):
        return page.eval_on_selector_all(selector, f"all => all.map(each => {value})")

    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    assert complaints == []
    assert page.inner_text("#answer").startswith("Against oracle and fixed, consensus (all 5 matchers agree)")
    assert each("img", "each.naturalWidth > 0 && each.alt > ''") == [True] * len(
        list(out.glob("figures/*.png"))
    )
    assert all(each("a[href^='#']", "document.querySelector(each.hash) != null"))
    assert {*names, "<i>$q$_&"} <= set(each("td", "each.textContent"))
    assert each("i, td b, script", "each.outerHTML") == []

    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 1000})
    assert max(each("table, img, pre", "each.getBoundingClientRect().right")) <= A4_TEXT_WIDTH


def test_every_figure_and_table_has_its_files(published):
    out, _ = published
    linked = set(re.findall(r'href="((?:tables|figures)/.+?)"', (out / "report.html").read_text()))
    assert all((out / name).is_file() for name in linked)
    made = {
        str(each.relative_to(out)) for pattern in ("figures/*", "tables/*.tex") for each in out.glob(pattern)
    }
    assert made == {name for name in linked if not name.endswith(".csv")}
    assert {name.rpartition(".")[2] for name in made} == {"pdf", "png", "tex"}


def test_names_stay_text_in_figures_spreadsheets_and_the_console(published, awkward, names):
    out, printed = published
    figures = re.findall(r"svg\+xml;base64,([^\"]+)", (out / "report.html").read_text())
    labels = {text for each in figures for text in ElementTree.fromstring(base64.b64decode(each)).itertext()}
    assert {*names, "<i>$q$_&"} <= labels
    assert set(pd.read_parquet(out / "tables/eer.parquet")["matcher"]) == set(names)
    assert set(pd.read_csv(out / "tables/eer.csv")["matcher"]) == {*names, "'=1+1"} - {"=1+1"}
    assert "<i>$q$_&" in printed
    planned = matesweep("plan", *awkward, f"out={out}").out
    assert all(name in planned for name in names)


def test_analyze_needs_only_a_copy_of_out_and_searches_nothing(awkward, published, tmp_path):
    out, _ = published
    copy = shutil.copytree(out, tmp_path / "copy", ignore=shutil.ignore_patterns("figures", "report.html"))
    inputs = Path(dict(each.split("=", 1) for each in awkward)["dataset.path"]).parent
    before, hidden = shard_files(copy), inputs.rename(tmp_path / "hidden")
    try:
        assert matesweep("analyze", copy).status == 0
        for file in out / "report.html", *out.glob("figures/*"), *out.glob("tables/*"):
            assert (copy / file.relative_to(out)).read_bytes() == file.read_bytes(), file
        assert matesweep("analyze", copy, "analysis.split=true", "report.figures=false").status == 0
    finally:
        hidden.rename(inputs)
    assert (
        "one half of the people and scored on the other, both ways round"
        in (copy / "report.html").read_text()
    )
    assert before and shard_files(copy) == before


def test_without_figures_the_report_keeps_its_answer_tables_and_notes(tmp_path):
    assert matesweep("run", *TINY, "matchers.count=1", f"out={tmp_path}").status == 0
    page = (tmp_path / "report.html").read_text()
    assert "<img" not in page and not (tmp_path / "figures").exists()
    assert "This run has no rank consensus" in page and "there is only one matcher" in page
    assert (
        "<b>Simulated data.</b>" in page and "(simulated data)" in (tmp_path / "tables/rank1.tex").read_text()
    )
    assert str(tmp_path) not in page
