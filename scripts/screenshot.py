"""The README's picture of the review page, from pydicom's example images: `python scripts/screenshot.py`"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from pydicom import examples

import wetread

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

from servers import Server  # noqa: E402

with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    images = [examples.get_path(name) for name in ("overlay", "ct", "ybr_color", "rgb_color", "mr")]
    wetread.index(*images[1:], output=Path(scratch, "index"), quiet=True)
    with Server(Path(scratch, "store"), *images, "--index", Path(scratch, "index")) as server:
        options = {"args": ["--disable-background-networking"], "chromium_sandbox": os.getuid() != 0}
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), **options)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(server.url)
        page.locator("#worklist a", has_text="abdomen").first.click()
        page.wait_for_timeout(1000)
        page.locator("#concepts .pointable", has_text="Abdomen").hover()
        page.wait_for_timeout(500)
        page.screenshot(path=ROOT / "docs" / "review-page.png")
