"""Labels are right, readable and in view."""

import re
from itertools import pairwise

import numpy as np
import pytest
from playground.driving import AXES, SMALLEST_TYPE, press, upload, upload_rows, written
from playwright.sync_api import expect


def as_number(text):
    return float(text.replace("\N{MINUS SIGN}", "-").replace(",", ""))


@pytest.mark.parametrize(
    ("low", "high"), [(-122.432, -122.408), (10_000_000, 10_000_040), (1e-9, 3e-9), (0, 5e12)]
)
def test_ticks_and_the_followed_row_give_the_tables_own_numbers(visit, low, high):
    page = visit()
    page.set_viewport_size({"width": 1024, "height": 768})
    values = np.linspace(low, high, 41)
    upload_rows(page, "a,b,y", zip(values, np.roll(values, 9), np.roll(values, 20), strict=True))
    labels = [label for label in written(page, AXES) if not label["text"].startswith("x")]
    across = [label for label in labels if label["align"] == "center"]
    for axis in across, [label for label in labels if label["align"] == "right"]:
        ticks = np.array([as_number(label["text"]) for label in axis])
        steps = np.diff(ticks)
        assert len(ticks) >= 2 and steps.min() > 0
        np.testing.assert_allclose(steps, steps[0], rtol=1e-6)
        assert abs(ticks - (low + high) / 2).max() <= 0.551 * (high - low)
    assert all(a["left"] + a["width"] < b["left"] for a, b in pairwise(across))
    assert min(label["left"] for label in labels) > 0

    press(page, "Follow one row")
    row = page.inner_text("#working").splitlines()[0].partition(": ")[2].split(", ")
    shown = [part.partition(" = ")[2] for part in row] + page.inner_text("#legend").split()[:2]
    for text in shown:
        assert abs(values - as_number(text)).min() < (high - low) / 1000


@pytest.mark.parametrize("width", [390, 1024, 1440])
def test_labels_are_readable_and_tell_classes_apart(visit, width):
    page = visit()
    page.set_viewport_size({"width": width, "height": 768})
    classes = ["Very satisfied", "Very satisfied indeed", "Very satirical", "Somewhat satisfied"]
    upload_rows(page, "a,b,y", [(i, i * i % 17, classes[i % 4]) for i in range(40)])
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(SMALLEST_TYPE) >= 12
    names = written(page, "diagram-canvas")
    words = " ".join(name["text"] for name in names)
    assert re.fullmatch(r"Somew\S+ sati\S+ Very satir\S+ Very satis\S+ Very satis\S+ indeed", words)
    room = page.locator("#diagram").bounding_box()["width"]
    assert max(name["left"] + name["width"] for name in names) <= room + 1
    on_canvases = names + written(page, AXES) + written(page, "curves-canvas")
    assert min(label["size"] for label in on_canvases) >= 12


def test_no_labels_pile_up_while_the_first_frame_is_awaited(visit):
    page, waiting = visit(), []
    page.route("**/frame", lambda route: waiting.append(route))
    page.reload()
    expect(page.locator("#status")).to_contain_text("compiles")
    assert page.locator("#diagram :is(label, .column-head):visible").count() == 0
    waiting[0].continue_()
    expect(page.locator("#diagram .column-head:visible")).to_have_count(4)


def test_a_refusal_is_in_view_on_a_phone(visit):
    page = visit()
    page.set_viewport_size({"width": 390, "height": 740})
    page.locator("#open").evaluate("button => button.scrollIntoView({block: 'center'})")
    upload(page, "words.csv", "a,b\nx,y\nz,w\n")
    expect(page.locator("#error")).to_be_in_viewport(ratio=1)
