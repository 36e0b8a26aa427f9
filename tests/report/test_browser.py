"""The reports as a reader meets them, in headless Chromium."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import phenoray
from decisions import CROSS, crop_run  # noqa: F401
from phenoray.report.hover import Points
from phenoray.report.page import Figure, Table, write_page
from phenoray.report.panels import heat_map

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")

LAPTOP = {"width": 1280, "height": 800}
INKED = """image => {
    const canvas = new OffscreenCanvas(200, 100), pen = canvas.getContext("2d");
    pen.drawImage(image, 0, 0, 200, 100);
    return new Set(new Uint32Array(pen.getImageData(0, 0, 200, 100).data.buffer)).size > 20;
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test on any error or any request that leaves the page."""
    page, faults = browser.new_page(viewport=LAPTOP, offline=True), []
    page.on("pageerror", faults.append)
    page.on("console", lambda note: faults.extend([note.text] * (note.type == "error")))
    page.on(
        "request",
        lambda r: faults.extend(
            [r.url] * (not r.url.startswith("data:") and not r.is_navigation_request())
        ),
    )
    yield lambda path: page.goto(path.as_uri()) and page
    page.close()
    assert faults == []


@pytest.mark.parametrize(
    ("command", "settings", "figures"),
    [
        ("fit", None, 2),
        ("select", {"trait": "yield_mg_ha", "n": 8, "type": ["grain", "forage"]}, 6),
        ("outlook", {"cross": CROSS, "site": "SIM-1", "warmer_c": 2}, 2),
        ("explain", {"cross": CROSS, "target": "SIM-1"}, 3),
    ],
)
def test_each_report_draws_and_fits_a_laptop(visit, crop_run, tmp_path, command, settings, figures):  # noqa: F811
    if settings:
        getattr(phenoray, command)(crop_run, out=tmp_path, **settings)

    page = visit((tmp_path if settings else crop_run) / "report.html")

    assert [image.evaluate(INKED) for image in page.locator("img").all()] == [True] * figures
    assert page.evaluate("document.documentElement.scrollWidth") <= LAPTOP["width"]
    assert "Simulated data" in page.inner_text("body")
    assert "nan" not in page.inner_text("main").split()


def test_a_table_sorts_both_ways_with_blanks_last(visit, tmp_path):
    table = pd.DataFrame({"line": ["L10", "L2", "L1"], "value": [-1.5, np.nan, 10.25]})
    write_page(tmp_path / "report.html", "Lines", [Table(table)], simulated=False)
    page, orders = visit(tmp_path / "report.html"), []

    for heading in ("line", "value", "value"):
        page.get_by_role("button", name=heading).click()
        orders.append(page.locator("td:first-child").all_inner_texts())

    assert orders == [["L1", "L2", "L10"], ["L10", "L1", "L2"], ["L1", "L10", "L2"]]


def test_the_pointer_names_what_is_drawn_under_it_and_figures_save(visit, tmp_path):
    name = '<b>"A&B"'

    def draw(canvas):
        left, right = canvas.subplots(1, 2)
        left.plot([1, 5], [2, 9], "o", color="0.5")
        left.plot([5], [9], "o", color="#ff0000", markersize=9)
        cells = pd.DataFrame([[0.0, 0, 0], [0, 0, 1.5]], ["F1", "F2"], ["M1", "M2", "M3"])
        return [
            Points(left, [1, 5], [2, 9], ["other", name]),
            heat_map(right, cells, " × ", "cm", cmap="winter_r"),
        ]

    write_page(tmp_path / "report.html", "Two", [Figure(draw, "")], simulated=False, figures=True)
    page = visit(tmp_path / "report.html")
    page.screenshot(path=tmp_path / "screen.png")
    pixels = np.asarray(Image.open(tmp_path / "screen.png").convert("RGB"))

    for colour, text in (([255, 0, 0], name), ([0, 0, 255], "F2 × M3: 1.5 cm")):
        y, x = np.argwhere((pixels == colour).all(axis=-1)).mean(axis=0)
        page.mouse.move(x, y)
        assert page.get_by_role("tooltip").inner_text() == text
    for kind in ("PNG", "SVG"):
        with page.expect_download() as download:
            page.get_by_role("button", name=kind).click()
        download.value.save_as(tmp_path / f"saved.{kind.lower()}")
    assert Image.open(tmp_path / "saved.png").size == Image.open(tmp_path / "figure-1.png").size
    assert (tmp_path / "saved.svg").read_bytes() == (tmp_path / "figure-1.svg").read_bytes()
