"""The review page, in a real Chromium."""

import base64
import os
import shutil

import pytest
from makers import CINE, write_csv
from playwright.sync_api import expect, sync_playwright
from servers import Server

HOSTILE = "<img src=x onerror=document.title=1>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        yield playwright.chromium.launch(
            executable_path=program("chromium"), args=flags, chromium_sandbox=os.getuid() != 0
        )


@pytest.fixture
def visit(browser):
    pages, faults = [], []

    def visit(server, place=""):
        pages.append(page := browser.new_page(viewport={"width": 1366, "height": 768}))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on(
            "request", lambda sent: sent.url.removeprefix("blob:").startswith(server.url) or faults.append(sent.url)
        )
        page.goto(server.url + place)
        return page

    yield visit
    for page in pages:
        page.close()
    # Each test's server stops before its pages do.
    assert [fault for fault in faults if "does not answer" not in str(fault)] == []


def picture(page):
    page.wait_for_timeout(150)
    return page.locator("#canvas").evaluate("canvas => canvas.toDataURL()")


def test_from_a_folder_to_a_saved_review_by_the_keyboard(visit, films, archive, tmp_path):
    (folder := tmp_path / "inbox").mkdir()
    shutil.copy(films[0], folder / f"{HOSTILE}.png")
    shutil.copy(CINE, folder / "a-cine.dcm")
    (folder / "notes.txt").write_text("Not an image.")
    with Server(tmp_path / "store", "--index", archive) as server:
        page = visit(server)
        page.set_input_files("#folder", folder)
        expect(page.locator("dialog[open]")).to_contain_text("notes: not an image")
        page.keyboard.press("Escape")
        expect(page.locator("#worklist b").first).to_have_text(HOSTILE)
        expect(page.locator("#similar img")).to_have_count(4)
        expect(page.locator("#corner")).to_contain_text(HOSTILE)

        plain = picture(page)
        page.locator("#draft .pointable", has_text="cardiomegaly").first.hover()
        expect(page.locator("#lit")).to_have_text("cardiomegaly")
        assert picture(page) != plain
        page.locator("header b").hover()
        views = {plain, picture(page)}
        for key in "+].":
            page.keyboard.press(key)
            views.add(picture(page))
        page.keyboard.press("0")
        assert len(views) == 4 and picture(page) == plain

        for key in ("ArrowDown", "a", "ArrowDown", "r", "e"):
            page.keyboard.press(key)
        page.fill("#findings-text", f"Large heart. {HOSTILE}")
        page.keyboard.press("Escape")
        page.keyboard.press("j")
        page.get_by_role("dialog").get_by_role("button", name="Save").click()
        expect(page.locator("#corner")).to_contain_text("/ 30")
        before = page.locator("#frame").input_value()
        page.keyboard.press("ArrowRight")
        expect(page.locator("#frame")).to_have_value(str(int(before) + 1))

        page.reload()
        page.locator("#worklist .reviewed").click()
        expect(page.locator("#draft")).to_contain_text(f"Large heart. {HOSTILE}")
        expect(page.locator('#findings [aria-pressed="true"]')).to_have_text(["Accept", "Reject"])
        assert page.title() == "wetread" and HOSTILE not in server.log


def test_two_readers_of_one_study_are_told_of_each_other(visit, films, tmp_path):
    with Server(tmp_path / "store", films[0]) as server:
        first, second = visit(server), visit(server)
        for page, name in ((first, "First"), (second, "Second")):
            page.fill("#reviewer", name)
            page.click("#edit")
            page.fill("#findings-text", f"{name} opinion.")
        first.keyboard.press("Control+s")
        expect(first.locator("#saved")).to_contain_text("Saved by First")
        second.click("#save")
        expect(second.locator("dialog[open]")).to_contain_text("First opinion.")
        second.get_by_role("button", name="Save mine over it").click()
        expect(second.locator("#saved")).to_contain_text("Saved by Second")


def test_a_token_is_asked_for_and_a_dropped_file_is_read(visit, films, tmp_path):
    with Server(tmp_path / "store", token="a-secret-of-some-length") as server:
        page = visit(server)
        page.get_by_label("Token").fill("a-secret-of-some-length")
        with page.expect_response("**/api/studies"):
            page.keyboard.press("Enter")
        dropped = page.evaluate_handle(
            """content => {
              const dropped = new DataTransfer();
              dropped.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], "film.png"));
              return dropped;
            }""",
            base64.b64encode(films[0].read_bytes()).decode(),
        )
        page.dispatch_event("body", "drop", {"dataTransfer": dropped})
        expect(page.locator("#corner")).to_have_text("film.png")


def test_the_blinded_mode_shows_nothing_but_the_image_and_two_texts(visit, films, tmp_path):
    others = write_csv(
        tmp_path / "other.csv", [("ID", "Caption"), *((film.stem, "Other words.") for film in films[:2])]
    )
    with Server(tmp_path / "store", *films[:2], "--against", others) as server:
        page = visit(server, "/#blinded")
        for _ in range(2):
            expect(page.locator("#pair")).to_contain_text("Other words.")
            expect(page.locator("#review, nav").locator("visible=true")).to_have_count(0)
            with page.expect_response("**/api/blinded/next"):
                page.keyboard.press(str(page.locator(".text span").all_inner_texts().index("Other words.") + 1))
            page.wait_for_timeout(200)
        expect(page.locator("#tally")).to_contain_text("this model 0, other.csv 2, neither 0")
