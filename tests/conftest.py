import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import wetread
import wetread.training  # turns the training libraries' telemetry off before any test imports them
from wetread.cli import main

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
