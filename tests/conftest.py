import os
import shutil
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from makers import write_csv
from servers import only_loopback

import wetread
import wetread.training  # turns the training libraries' telemetry off before any test imports them
from wetread.cli import main
from wetread.datasets.loading import load_collection

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

DATA = Path(os.environ.get("WETREAD_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"a skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WETREAD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("needs the real collections; set WETREAD_TEST_DATA to their folder")
    return DATA


@pytest.fixture(scope="session")
def chest_film(data):
    return data / "dicom" / "cxr_8bit.png"


@dataclass
class Result:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["wetread", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return Result(exit_info.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def starter():
    return wetread.load()


@pytest.fixture(scope="session")
def films(data):
    """Twelve frontal chest films at full size."""
    return sorted((data / "full-size" / "nih").iterdir())


@pytest.fixture(scope="session")
def archive(data, tmp_path_factory):
    """An index of forty chest studies with their reports."""
    folder = tmp_path_factory.mktemp("archive")
    cases = load_collection(data / "iu-xray").split("train")[:40]
    rows = [(case.id, image.path, case.text) for case in cases for image in case.images]
    wetread.index(
        write_csv(folder / "cases.csv", [("id", "path", "report"), *rows]), output=folder / "index", quiet=True
    )
    return folder / "index"


@pytest.fixture(scope="session")
def program():
    def find(name):
        return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(f"needs {name}")

    return find


@pytest.fixture
def isolated(program):
    program("ip")
    with ExitStack() as stack:
        try:
            stack.enter_context(only_loopback())
        except PermissionError as error:
            pytest.skip(str(error))
        yield
