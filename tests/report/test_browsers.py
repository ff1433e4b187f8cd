"""The page in Chromium and Firefox: on a phone, on a desk, and printed on A4."""

import re
import subprocess
from base64 import b64decode

import numpy as np
import pytest
from browsers import chromium, firefox, program_named
from report.pages import CLASSES, NAMES, Page, normal

from moonlet import TabularClassifier

WIDTH_OF_A4_TEXT = 672  # In CSS pixels, between margins of 16 mm.
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
IMAGES_SHOW = "[...document.images].every(image => image.naturalWidth > 0)"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """With long names, long cells, markup, and more columns than fit on a page."""
    X = normal(4, 300)
    days = np.datetime64("2020-01-01") + (300 * X[3]).astype(int)
    kinds = np.array(["Q" * 70, "a phrase of several ordinary words"])[(X[2] > 0).astype(int)]
    table = dict(zip(NAMES, [*X[:2], kinds, days], strict=True))
    table |= {f"idle{at}": np.zeros(300) for at in range(70)}
    y = np.array(CLASSES[::2])[(X.sum(axis=0) + normal(300, seed=1) > 0).astype(int)]
    path = tmp_path_factory.mktemp("report") / "r.html"
    TabularClassifier("fast", random_state=0).fit(table, y).report(path)
    return path


def check_print(pdf, report):
    text = subprocess.check_output(
        [program_named("pdftotext"), "-raw", "-", "-"], input=pdf
    ).decode()
    text = text.replace("\N{LATIN SMALL LIGATURE FI}", "fi")
    sheets = [sheet.strip() for sheet in text.split("\f") if sheet.strip()]
    headings = re.findall("<h[23]>([A-Z][^<]+)<", report.read_text())
    letters, tables = "".join(text.split()), Page(report).tables
    assert len(headings) > 8
    assert [line for line in headings if "".join(line.split()) not in letters] == []
    for sheet in sheets:  # A heading has more than its introduction below it.
        assert not any(line in headings for line in sheet.splitlines()[-2:]) or sheet is sheets[-1]
    for name in "scores", "thresholds", "mistakes", "columns":
        cells = (cell for row in tables[name] for cell in row if cell.replace("…", "").isascii())
        assert [cell for cell in cells if "".join(cell.split()) not in letters] == []


def test_chromium_shows_and_prints_it_whole_and_fetches_nothing(report):
    with chromium() as browser:
        tab, events = browser.new_page(), []
        for event in "request", "dialog", "console":
            tab.on(event, lambda happening: events.append(happening))
        tab.goto(report.as_uri())
        for width in 340, 700, 1300:
            tab.set_viewport_size({"width": width, "height": 800})
            assert tab.evaluate(OVERFLOW) == 0
        assert tab.evaluate(IMAGES_SHOW)
        assert len(events) == 1  # The page itself.
        tab.emulate_media(media="print")
        tab.set_viewport_size({"width": WIDTH_OF_A4_TEXT, "height": 800})
        assert tab.evaluate(OVERFLOW) == 0
        pdf = tab.pdf(format="A4")
    check_print(pdf, report)


def test_firefox_shows_and_prints_it_whole(report, tmp_path):
    with firefox(tmp_path) as driver:
        driver.navigate(report.as_uri())
        for width in 500, 1300:  # Its window gets no narrower than the first.
            driver.set_window_rect(width=width, height=800)
            assert driver.execute_script(f"return {OVERFLOW}") == 0
        assert driver.execute_script(f"return {IMAGES_SHOW}")
        a4 = {"page": {"width": 21.0, "height": 29.7}, "shrinkToFit": False}
        # The driver has no method for WebDriver's Print command.
        pdf = b64decode(driver._send_message("WebDriver:Print", a4, key="value"))
    check_print(pdf, report)
