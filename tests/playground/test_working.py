"""Follow one row: every line adds up on a calculator, and can be seen."""

import math
import re

import pytest
from playground.driving import press, settle

CALCULATOR = {
    "ln": math.log,
    "exp": math.exp,
    "tanh": math.tanh,
    "sigmoid": lambda z: 1 / (1 + math.exp(-z)),
    "relu": lambda z: max(z, 0),
    "identity": lambda z: z,
}
KEYS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{MULTIPLICATION SIGN}": "*", "²": "**2", ",": ""})
# Goes once round the stages, and gives each one's working and whether any of its text is cut off.
EVERY_STAGE = """() => {
    const $ = (id) => document.getElementById(id);
    const isCut = (box) => box.scrollHeight > box.clientHeight + 1;
    const stages = [];
    do {
        stages.push([$("working").innerText, ["caption", "working", "network"].map($).some(isCut)]);
        $("next").click();
    } while (!$("stage").innerText.startsWith("1 of"));
    return stages;
}"""


def checked_lines(page):
    """Every line of working, once each equation among them is found true to its last figure."""
    stages = page.evaluate(EVERY_STAGE)
    assert not any(is_cut for _, is_cut in stages)
    lines = [line for working, _ in stages for line in working.splitlines()]
    for line in lines:
        if line.startswith("This is") or re.fullmatch("target = [^=]*", line):
            continue
        *_, expression, result = re.sub(r"\[\d+ more terms]", "", line).translate(KEYS).split(" = ")
        figures = max(3, len(result.partition("e")[0].replace(".", "").lstrip("-0")))
        assert float(f"{eval(expression, dict(CALCULATOR)):.{figures}g}") == float(result), line
    return lines


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "data=moons&hidden=3&activation=sigmoid&bias=off&loss=squared_error&rate=35&batch=0",
        "data=blobs&classes=10&activation=relu&hidden=9,9",
        "data=spiral&loss=squared_error",
    ],
)
def test_the_working_adds_up(visit, settings):
    page = visit(f"{settings}&speed=0&stop={3000 if 'moons' in settings else 10}")
    press(page, "Play")
    press(page, "Follow one row")
    for _ in range(3):
        assert "new first weight" in checked_lines(page)[-1]
        press(page, "Another row")


def test_every_term_is_shown_on_request(visit):
    page = visit("hidden=64")
    page.set_viewport_size({"width": 1024, "height": 768})
    press(page, "Follow one row")
    assert "[60 more terms]" in "".join(checked_lines(page))
    page.get_by_label("Every term").check()
    assert max(line.count("\N{MULTIPLICATION SIGN}") for line in checked_lines(page)) == 64


def test_a_scaled_target_is_worked_out(visit, penguins):
    page = visit()
    page.set_input_files("#file", penguins)
    page.select_option("[name=target]", "body_mass_g")
    settle(page)
    press(page, "Follow one row")
    lines = checked_lines(page)
    grams = re.search(r"body_mass_g = (\d+)", lines[0])[1]
    assert any(line.startswith(f"target = ({grams} ") for line in lines)
