import pytest
from makers import chest_dicom
from servers import ThreadServer


@pytest.fixture
def served(tmp_path):
    with ThreadServer(tmp_path / "store") as server:
        yield server


@pytest.fixture
def film(films, tmp_path):
    """Write the nth chest film as a DICOM file with these elements."""
    written = []

    def write(number=0, **elements):
        written.append(path := tmp_path / "in" / f"film-{len(written)}.dcm")
        chest_dicom(films[number % len(films)], path, **elements)
        return path

    return write
