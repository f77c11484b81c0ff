"""A whole review in Debian's Firefox, with a token, over TLS, from another network namespace than the server's."""

import subprocess
import threading

import pytest
import trustme
from makers import CT
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from servers import Server

TOKEN = "a-secret-of-some-length"
SERVER, BROWSER = "192.0.2.1", "192.0.2.2"  # The two ends of a cable between namespaces that lead nowhere else.


@pytest.fixture
def remote(isolated, film, tmp_path):
    trustme.CA().issue_cert(SERVER).private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")
    cable = f"ip link add near type veth peer name far netns {threading.get_native_id()}"
    prefix = [
        "unshare",
        "-n",
        "sh",
        "-c",
        f'{cable} && ip addr add {SERVER}/30 dev near && ip link set near up && exec "$@"',
        "-",
    ]
    options = ["--host", SERVER, "--certificate", tmp_path / "own.pem"]
    with Server(tmp_path / "store", film(), CT, *options, token=TOKEN, prefix=prefix) as server:
        subprocess.run(f"ip addr add {BROWSER}/30 dev far && ip link set far up", shell=True, check=True)
        yield server


@pytest.fixture
def firefox(isolated, program, tmp_path):
    browser = Marionette(
        bin=program("firefox-esr"), headless=True, workspace=str(tmp_path), gecko_log=str(tmp_path / "firefox.log")
    )
    browser.start_session({"acceptInsecureCerts": True})
    browser.set_window_rect(width=1366, height=768)
    yield browser
    profile = browser.instance.profile
    browser.cleanup()
    profile.cleanup()


def test_a_study_is_reviewed_and_a_ct_windowed(remote, firefox):
    def find(selector, text=""):
        def found(_):
            return firefox.execute_script(
                "return [...document.querySelectorAll(arguments[0])].find((e) => e.textContent.includes(arguments[1]))",
                [selector, text],
            )

        return Wait(firefox, timeout=60).until(found, message=f"{selector}: {text}")

    def press(keys):
        firefox.actions.sequence("key", "keyboard").send_keys(keys).perform()

    def picture():
        return firefox.execute_script("return document.querySelector('canvas').toDataURL()")

    firefox.navigate(remote.url)
    find("dialog input").send_keys(TOKEN + Keys.ENTER)
    find("#worklist a", "Secret").click()
    find(".label", "secret-id")
    find("#add-finding option", "Pneumothorax").click()
    find("#findings button", "Right").click()
    find("#draft .impression", "Right")
    press("s")
    find("#worklist .reviewed", "Pneumothorax")

    find("#worklist .unreviewed").click()
    find(".details", "CT_small")
    plain = picture()
    firefox.find_element(By.CSS_SELECTOR, "#window option[value=lung]").click()
    find(".details", "W 1500 L -600")
    assert picture() != plain
    firefox.refresh()
    find(".details", "CT_small")
