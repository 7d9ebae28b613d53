import subprocess
import sys
from pathlib import Path

import pytest

CHAINS = Path(__file__).parents[2] / "chains"


def printed(example):
    return subprocess.run(
        [sys.executable, CHAINS / example], capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.slow
def test_the_agent_cancels_only_the_pending_order():
    assert printed("openai_agent.py").split("orders:")[-1].strip() == "{'A1': 'cancelled', 'B2': 'sent'}"


@pytest.mark.slow
def test_the_proxy_stops_a_cancellation_and_gives_the_rule_in_words():
    _, stopped, _, passed = printed("mcp_shop.py").splitlines()
    assert "The order stays as it is. Only a pending order can be cancelled." in stopped
    assert passed == "cancel_order(A1): A1 is cancelled."
