"""How long the playground takes over the moons recipe, and how many frames it draws meanwhile.

Run as `python benchmarks/playground.py`, with Chromium on PATH.
"""

import shutil
import statistics
import threading
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright

from moonlet.playground.server import HOST, listen, make_app, make_server
from moonlet.playground.settings import PRESETS

REPEATS = 3
MOONS = PRESETS["moons"].texts()
LARGEST = {"data": "spiral", "hidden": "64,64,64,64,64,64", "rate": "0.01"}
CASES = {
    "moons recipe": MOONS,
    "moons recipe, full speed": MOONS | {"speed": "0"},
    "circles recipe, full speed": PRESETS["circles"].texts() | {"speed": "0"},
    "6 layers of 64, 30 epochs": LARGEST | {"speed": "0", "stop": "30"},
}
# The epoch on the page changes once for each frame that is drawn.
PLAY = """async () => {
    let frames = 0;
    const counter = new MutationObserver(() => frames++);
    counter.observe(document.getElementById("epoch"), { childList: true });
    const [button, began] = [document.getElementById("play"), performance.now()];
    button.click();
    while (button.ariaLabel === "Pause") await new Promise(requestAnimationFrame);
    counter.disconnect();
    return [(performance.now() - began) / 1000, frames];
}"""


def main() -> None:
    listener = listen(0)
    threading.Thread(target=make_server(make_app()).run, args=[[listener]], daemon=True).start()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        for name, settings in CASES.items():
            page.goto(f"http://{HOST}:{listener.getsockname()[1]}/#{urlencode(settings)}")
            runs = []
            for _ in range(REPEATS):
                page.wait_for_selector("body[data-state=idle]")
                page.click("#reset")
                page.wait_for_selector("body[data-state=idle]")
                runs.append(page.evaluate(PLAY))
            seconds = statistics.median(seconds for seconds, _ in runs)
            rate = statistics.median(frames / seconds for seconds, frames in runs)
            epochs = page.inner_text("#epoch")
            print(f"{name:28} {epochs:>7} epochs {seconds:6.2f} s {rate:4.0f} frames/s", flush=True)


if __name__ == "__main__":
    main()
