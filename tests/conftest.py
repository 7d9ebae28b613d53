import os

import pytest

from icem_guard import ICEM

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"


@pytest.fixture(scope="session")
def restaurant():
    return ICEM.load("restaurant", device="cpu")
