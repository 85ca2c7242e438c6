import shutil

import pytest

from tests.release.examples import SAMPLES


@pytest.fixture
def samples(tmp_path, monkeypatch):
    """A copy of the samples, as the working directory."""
    folder = shutil.copytree(SAMPLES, tmp_path / "samples")
    monkeypatch.chdir(folder)
    return folder
