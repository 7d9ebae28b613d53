import pytest

from icem_guard import Guard
from tests.support import SMALL_NLI
from tests.support.guards import write_guard


@pytest.fixture
def load(tmp_path):
    return lambda text: Guard.load(write_guard(tmp_path, text), annotator=SMALL_NLI, device="cpu")
