"""The page, driven in Chromium as a person would drive it."""

import re
import subprocess
import sys

import numpy as np
import pytest
from playground.driving import download, number, press, settle, upload
from playwright.sync_api import expect

import moonlet
from moonlet.demos import circles, moons

PIXELS = """([id, wanted]) => {
    const canvas = document.getElementById(id);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let found = 0;
    for (let i = 0; i < data.length; i += 4)
        found += wanted.every((channel, c) => Math.abs(data[i + c] - channel) < 10);
    return found / (data.length / 4);
}"""
PALE_BLUE, PALE_ORANGE = [157, 196, 230], [249, 207, 159]


def test_circles_are_learned_and_drawn(visit):
    page = visit("stop=300&speed=0")
    assert number(page, "#test-score") < 70
    assert page.evaluate(PIXELS, ["plot-canvas", PALE_ORANGE]) < 0.05
    press(page, "Play")
    assert number(page, "#epoch") == 300
    assert number(page, "#test-score") >= 99
    assert page.evaluate(PIXELS, ["plot-canvas", PALE_ORANGE]) > 0.25
    assert page.evaluate(PIXELS, ["plot-canvas", PALE_BLUE]) > 0.02
    press(page, "Step one epoch")
    assert number(page, "#epoch") == 301
    press(page, "Reset")
    assert number(page, "#epoch") == 0


@pytest.mark.parametrize(("name", "recipe"), [("circles", circles), ("moons", moons)])
def test_one_click_runs_a_recipe_and_shows_what_the_demo_prints(name, recipe, visit, tmp_path):
    page = visit()
    page.get_by_role("button", name=f"{name} recipe").click()
    page.locator("#speed").press("End")
    settle(page)
    net, history = recipe.train()
    assert number(page, "#epoch") == history.epochs
    shown = page.locator("#printed > *").all_inner_texts()
    assert dict(zip(shown[::2], shown[1::2], strict=True)) == {
        label: f"{history[key][-1]:.4f}" for key, label in recipe.PRINTED.items()
    }
    np.testing.assert_array_equal(download(page, tmp_path).stack.flat, net.stack.flat)


def test_the_copied_script_reaches_the_same_weights(visit, tmp_path):
    page = visit("data=spiral&dropout=0.1&inputs=x1,x2,product&stop=20&speed=0")
    press(page, "Play")
    page.select_option("[name=optimizer]", "adam")
    page.fill("[name=stop]", "35")
    page.keyboard.press("Enter")
    settle(page)
    press(page, "Play")
    assert number(page, "#epoch") == 35
    page.get_by_role("button", name="Copy as Python").click()
    expect(page.locator("#export-title")).to_have_text("Copied to the clipboard")
    script = page.evaluate("navigator.clipboard.readText()")
    press(page, "Close")

    (tmp_path / "run.py").write_text(script + "net.save('script.moonlet')")
    printed = subprocess.check_output([sys.executable, "run.py"], cwd=tmp_path, text=True)
    assert round(100 * float(printed.split()[-1]), 1) == number(page, "#test-score")
    ours, theirs = download(page, tmp_path), moonlet.load(tmp_path / "script.moonlet")
    np.testing.assert_array_equal(ours.stack.flat, theirs.stack.flat)


def test_an_uploaded_table_is_learned(visit, penguins):
    page = visit("stop=60&speed=0")
    page.set_input_files("#file", penguins)
    expect(page.locator("#legend")).to_contain_text("AdelieChinstrapGentoo")
    expect(page.locator("#notes")).to_contain_text("Left out 2 rows")
    page.select_option("[name=x2]", "flipper_length_mm")
    settle(page)
    press(page, "Play")
    assert number(page, "#test-score") > 90

    page.select_option("[name=target]", "flipper_length_mm")  # which was an axis
    expect(page.locator("#score-name")).to_have_text("RMS error")
    expect(page.locator("[name=x2]")).to_have_value("bill_depth_mm")

    upload(page, "words.csv", "a,b\nx,y\nz,w\n")
    expect(page.locator("#error")).to_contain_text("needs two columns of numbers")
    press(page, "Step one epoch")
    assert number(page, "#epoch") == 1
    expect(page.locator("#notes")).to_contain_text("penguins.csv")


def test_text_in_a_table_stays_text(visit):
    page = visit()
    rows = "".join(f"{i},{i * i % 7}.5,{['<b>yes</b>', 'R&amp;D'][i % 2]}\n" for i in range(30))
    upload(page, "<u>mine.csv", "<em>a</em>,two  spaces,kind\n" + rows)
    expect(page.locator("#legend")).to_contain_text("<b>yes</b>R&amp;D")
    expect(page.locator("[name=x1]")).to_have_value("<em>a</em>")
    expect(page.locator("#notes")).to_contain_text("<u>mine.csv")
    press(page, "Follow one row")
    expect(page.locator("#working")).to_contain_text("<em>a</em> = ")
    assert page.locator("em, u, #legend b, #working b").count() == 0


def test_divergence_is_explained_and_cured(visit):
    page = visit("data=plane&activation=identity&batch=0&rate=3&stop=100&speed=0")
    press(page, "Play")
    expect(page.locator("#advice")).to_contain_text("Training diverged in epoch")
    assert "NaN" not in page.inner_text("body")
    press(page, "Start again at rate 0.3")
    expect(page.locator("#advice")).to_be_hidden()
    assert number(page, "#epoch") == 100
    assert number(page, "#test-score") < 0.1


def test_the_address_holds_the_settings(visit):
    page = visit()
    page.get_by_role("radio", name="XOR").check()
    page.get_by_role("checkbox", name="x₁x₂").check()
    page.get_by_role("checkbox", name="Biases").uncheck()
    page.get_by_label("Layer 1 units").fill("99")
    page.keyboard.press("Enter")
    press(page, "Remove a layer")
    settings = page.url.partition("#")[2]
    assert settings == "data=xor&inputs=x1,x2,product&hidden=64&bias=off"
    again = visit(settings)
    assert again.inner_text("#scores") == page.inner_text("#scores")
    expect(again.get_by_label("Layer 1 units")).to_have_value("64")


def test_the_keyboard_is_enough_in_a_narrow_window(visit):
    page = visit()
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    def tab_to(name):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.id") == name:
                return
        raise AssertionError(f"Tab never reaches {name}")

    tab_to("step")
    page.keyboard.press("Enter")
    expect(page.locator("#epoch")).to_have_text("1")
    page.keyboard.press("s")
    expect(page.locator("#epoch")).to_have_text("2")
    tab_to("diagram-canvas")
    for key in "ArrowDown", "ArrowDown", "ArrowRight":
        page.keyboard.press(key)
    expect(page.locator("#caption")).to_contain_text("Layer 2, unit 2: bias")
    tab_to("follow")
    page.keyboard.press("Enter")
    expect(page.locator("#stage")).to_have_text("1 of 9: The inputs")
    tab_to("next")
    seen = []
    for _ in range(8):
        page.keyboard.press("Enter")
        seen.append(page.inner_text("#stage") + page.inner_text("#working"))
    assert re.fullmatch(r"2 of 9: Forward to layer 1Layer 1, unit 1: z = .*tanh\(.*", seen[0], re.S)
    assert re.fullmatch(r"8 of 9: Back to layer 1Layer 1, unit 1: δ = .*gradient.*", seen[6], re.S)
    assert not re.search("NaN|undefined", "".join(seen))


def test_shortcuts_step_and_change_no_setting(visit):
    page = visit("hidden=64,64,64&batch=1&rate=0.001")  # An epoch takes longer than a frame.
    page.focus("[name=activation]")  # which has entries that start with S
    page.keyboard.press("Shift+S")
    expect(page.locator("#epoch")).to_have_text("1")
    page.evaluate("for (let i = 0; i < 10; i++) document.getElementById('step').click()")
    page.keyboard.press("s")
    settle(page)
    assert (number(page, "#epoch"), page.input_value("[name=activation]")) == (12, "tanh")


def test_a_dead_start_gets_remedies_that_work(visit):
    page = visit("hidden=2,2&activation=relu&seed=1&stop=60&speed=0")
    press(page, "Play")
    expect(page.locator("#advice")).to_contain_text("Hidden layer 2 is dead from the start")
    page.get_by_role("button", name="Start again with seed").click()
    settle(page)
    expect(page.locator("#advice")).to_be_hidden()
    assert number(page, "#training-loss") < 0.65


def test_tabs_are_separate_and_a_closed_one_is_dropped(visit, app):
    tabs = app.state.playground.tabs
    earlier = set(tabs)
    busy = visit("speed=0")
    (name,) = set(tabs) - earlier
    busy.get_by_role("button", name="Play").click()
    expect(busy.locator("#epoch")).not_to_have_text("0")
    other = visit("data=moons")
    press(other, "Step one epoch")
    press(other, "Reset")
    assert tabs[name].view.run.epoch > 0
    assert tabs[name].settings.data == "circles"

    run = tabs[name].view.run
    busy.goto("about:blank")
    for _ in range(600):
        if name not in tabs:
            break
        other.wait_for_timeout(100)
    assert name not in tabs
    other.wait_for_timeout(200)
    reached = run.epoch
    press(other, "Step one epoch")
    assert (number(other, "#epoch"), run.epoch) == (1, reached)
