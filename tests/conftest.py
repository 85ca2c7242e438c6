import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_configure(config):
    """Users get a warning for a figure that fails. Tests get an error, in subprocesses too."""
    failed_figure = "error:a figure could not be drawn"
    config.addinivalue_line("filterwarnings", failed_figure)
    os.environ["PYTHONWARNINGS"] = failed_figure


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party data beside the checkout, which newcomers do not have."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("../shared is absent")
    return folder
