"""What differs between browsers, in Firefox."""

import browsers
import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from playground.driving import PATIENCE, SMALLEST_TYPE

import moonlet


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(downloads, tmp_path_factory):
    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    with browsers.firefox(tmp_path_factory.mktemp("firefox"), prefs) as driver:
        yield driver


def wait_for(firefox, selector):
    found = Wait(firefox, PATIENCE / 1000).until(
        lambda _: firefox.find_elements(By.CSS_SELECTOR, selector)
    )
    return found[0]


def visit(firefox, address, width=1280):
    firefox.navigate("about:blank")
    firefox.set_window_rect(width=width, height=850)
    firefox.navigate(address)
    wait_for(firefox, "body[data-state=idle]")


def test_the_clipboard_and_the_download_give_the_same_network(firefox, address, downloads):
    visit(firefox, address)
    activation = wait_for(firefox, "[name=activation]")
    firefox.execute_script("arguments[0].focus()", [activation])
    firefox.actions.sequence("key", "keyboard").send_keys("ss").perform()
    wait_for(firefox, "#copy").click()
    wait_for(firefox, "#export[open]")
    assert wait_for(firefox, "#export-title").text == "Copied to the clipboard"
    assert activation.get_property("value") == "tanh"
    box = wait_for(firefox, "#script")
    firefox.execute_script("Object.assign(arguments[0], {value: '', readOnly: false})", [box])
    box.send_keys(Keys.CONTROL, "v")
    script, names = box.get_property("value"), {}
    assert "after 2 epochs" in script
    exec(script, names)

    wait_for(firefox, "#export button").click()
    wait_for(firefox, "#download").click()
    file = downloads / "playground.moonlet"
    Wait(firefox, PATIENCE / 1000).until(lambda _: file.exists() and file.stat().st_size)
    assert (moonlet.load(file).stack.flat == names["net"].stack.flat).all()


@pytest.mark.parametrize("width", [500, 1024, 1440])  # Its window gets no narrower than the first.
def test_nothing_is_cut_off_or_tiny(firefox, address, width):
    visit(firefox, address, width)
    wait_for(firefox, "#follow").click()
    wait_for(firefox, "#working:not(:empty)")
    for _ in range(7):
        wait_for(firefox, "#next").click()
    overflowing = firefox.execute_script("""
        return [document.documentElement, ...document.querySelectorAll(".card, #diagram-scroll")]
            .filter((box) => box.scrollWidth > box.clientWidth + 1
                || (box.matches(".card:not(#data)") && box.scrollHeight > box.clientHeight + 1))
            .map((box) => box.id)""")
    assert overflowing == []
    assert firefox.execute_script(f"return ({SMALLEST_TYPE})()") >= 12
