"""Timings of the review page in Chromium, on a worklist of 20,000: `python page.py FOLDER_OF_FILMS`"""

import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from wetread.serve.store import Store

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from servers import Server, add_rows

STUDIES = 20_000
LOOKING_MILLISECONDS = 700  # A reader stays on a study for at least this long.
# Runs `act`, and resolves to the seconds until a frame in which the page is `done`.
TIMED = """(argument) => new Promise((resolve) => {
  const label = () => document.querySelector(".label").textContent;
  const [start, before] = [START, label()];
  ACT;
  const check = () => (DONE ? resolve((performance.now() - start) / 1000) : requestAnimationFrame(check));
  requestAnimationFrame(check);
})"""


def timed(page, act, done="label() && label() !== before", start="performance.now()", argument=None):
    seconds = page.evaluate(TIMED.replace("START", start).replace("ACT", act).replace("DONE", done), argument)
    page.wait_for_timeout(LOOKING_MILLISECONDS)
    return seconds


def measure(server, browser):
    keys = [study["key"] for study in server.get("/api/studies?limit=12").json()]
    page = browser.new_page(viewport={"width": 1920, "height": 1080})
    timings = {"The worklist appears": [], "A study opens": [], "The next study opens": []}
    for _ in range(5):
        page.goto("about:blank")
        page.goto(server.url)
        timings["The worklist appears"].append(timed(page, "", 'document.querySelector("#worklist a")', "0"))
    for _ in range(5):
        press = 'document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "j", bubbles: true }))'
        timings["The next study opens"].append(timed(page, press))
    page.goto("about:blank")
    page.goto(server.url)
    page.wait_for_selector(".label:not(:empty)")
    for key in keys[2::2]:  # Every other one, so that none has been fetched ahead.
        timings["A study opens"].append(timed(page, "location.hash = `study/${argument}`", argument=key))
    return {name: statistics.median(seconds) for name, seconds in timings.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        store = Path(scratch, "store")
        with Server(store, sys.argv[1]) as server:
            studies = server.get("/api/studies").json()
        add_rows(Store(store), studies[0]["key"], STUDIES - len(studies))
        options = {"args": ["--disable-background-networking"], "chromium_sandbox": os.getuid() != 0}
        with Server(store) as server:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), **options)
            for name, seconds in measure(server, browser).items():
                print(f"{name}: {seconds:.2f} s")
