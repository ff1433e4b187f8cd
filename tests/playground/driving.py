"""What a person does on the page, and what they see there."""

import re

import moonlet

PATIENCE = 240_000  # Milliseconds. A first run compiles kernels, maybe on a busy machine.
SMALLEST_TYPE = """() => Math.min(...[...document.querySelectorAll("body *")]
    .filter((element) => element.checkVisibility())
    .map((element) => parseFloat(getComputedStyle(element).fontSize)))"""
# Runs before the page's own scripts, and keeps the text now on each canvas, with its box.
WATCH_CANVASES = """{
    const { clearRect, fillText } = CanvasRenderingContext2D.prototype;
    window.written = new Map();
    CanvasRenderingContext2D.prototype.clearRect = function (...box) {
        written.set(this.canvas.id, []);
        clearRect.apply(this, box);
    };
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y, fit) {
        const { width } = this.measureText(text);
        const left = x - width * { left: 0, center: 0.5, right: 1 }[this.textAlign];
        const size = Number(this.font.match(/([\\d.]+)px/)[1]);
        written.get(this.canvas.id).push({ text, left, width, y, size, align: this.textAlign });
        fillText.call(this, text, x, y, fit);
    };
}"""
AXES = ""  # The plot's axes are drawn on a canvas with no id.


def written(page, canvas):
    return page.evaluate("id => written.get(id)", canvas)


def settle(page):
    page.wait_for_selector("body[data-state=idle]")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    settle(page)


def number(page, selector):
    return float(re.sub("[,%]", "", page.inner_text(selector)))


def download(page, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download model").click()
    started.value.save_as(folder / "page.moonlet")
    press(page, "Close")
    return moonlet.load(folder / "page.moonlet")


def upload(page, name, text):
    page.set_input_files("#file", {"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def upload_rows(page, header, rows):
    upload(page, "rows.csv", "\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    page.locator("#notes", has_text="rows.csv").wait_for()
    settle(page)
