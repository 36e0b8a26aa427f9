from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def _shared_folder(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"needs the real files in ../shared/{name}")
    return SHARED / name


@pytest.fixture(scope="session")
def shared_data():
    return _shared_folder("data")


@pytest.fixture(scope="session")
def shared_formats():
    return _shared_folder("formats")
