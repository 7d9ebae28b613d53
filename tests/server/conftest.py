import pytest

from icem_guard.server.reloading import Live, live_guard
from tests.support.guards import write_guard
from tests.support.service import SHOP, serving


@pytest.fixture(scope="module")
def reviews(critic):
    with serving(Live(lambda: critic, [])) as client:
        yield client


@pytest.fixture(scope="module")
def shop_guard(tmp_path_factory):
    return live_guard(str(write_guard(tmp_path_factory.mktemp("shop"), SHOP)), None, "cpu")


@pytest.fixture(scope="module")
def shop(shop_guard):
    with serving(shop_guard) as client:
        yield client
