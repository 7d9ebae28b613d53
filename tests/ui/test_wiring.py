from types import SimpleNamespace

import pytest


@pytest.mark.slow
def test_a_page_that_opens_is_not_told_to_stop_its_timer(workshop):
    """That reply could overtake the one that starts the timer, and no explanation would ever appear."""
    import gradio as gr

    from icem_guard.ui.page import build_page

    listeners = build_page(workshop).fns.values()
    select = next(listener for listener in listeners if listener.targets[0][1] == "select")
    updates = select.fn(None, SimpleNamespace(session_hash="new"), None)
    assert any(isinstance(part, gr.HTML) for part in updates)
    assert not any(isinstance(part, gr.Timer) for part in updates)
