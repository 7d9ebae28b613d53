"""The page in a browser, through lost connections, restarts, logins and mounting."""

import re
import shutil
from pathlib import Path

import pytest
from gradio_client import Client
from playwright.sync_api import expect

from icem_guard import ICEM
from tests.support import COLD_SOUP, MIXED_REVIEW
from tests.ui.driving import EVENTS, Server, Visit
from tests.ui.headless import CONCEPTS, write_reviews
from tests.ui.proxy import proxied

pytestmark = pytest.mark.slow

LOST = "Connection to the server was lost"


def test_an_action_whose_answer_is_lost_is_done_once(arrive):
    visit = arrive()
    visit.tab("Guard")
    visit.finish()
    visit.page.route(EVENTS, lambda route: (route.fetch(), route.abort()), times=1)
    with visit.page.expect_event("load"):
        visit.button("New").click()
    visit.settle()
    assert [name for name in visit.options("Guard") if "my-guard" in name] == ["my-guard"]


def test_work_outlasts_a_lost_connection_a_reload_and_a_restart_and_nobody_else_sees_it(
    arrive, server, tmp_path
):
    visit, other = arrive(), arrive()
    page, training = visit.page, visit.page.locator("#train-training")
    visit.tab("Train")
    visit.upload("Upload a labelled file", write_reviews(tmp_path / "meals.csv", 48))
    visit.press("Add these as concepts")
    visit.press("Start training")
    expect(visit.notice.get_by_role("alert")).to_contain_text("Line 1 needs")
    page.locator("#concept-lines textarea").fill(CONCEPTS)
    expect(visit.notice.get_by_role("alert")).to_have_count(0)

    visit.press("Start training")
    visit.press("Cancel", training)
    visit.sees("Cancelled.")

    visit.click(visit.radio("Quick"))
    visit.press("Start training")
    visit.field("Name").fill("saved")
    visit.settle()
    page.context.set_offline(True)
    visit.field("Name").fill("typed offline")
    visit.sees(LOST)
    page.context.set_offline(False)
    expect(visit.field("Name")).to_have_value("saved")
    visit.press("Use this model")
    visit.rule.fill("bad_service => positive")
    visit.press("Pin this rule")
    visit.tab("Batch")
    visit.choose("File", "meals.csv")
    visit.finish()
    visit.select("table 1.")
    visit.radio("negative").dblclick()
    visit.finish()

    other.tab("Batch")
    expect(other.menu("File")).to_have_count(0)
    assert "meals (yours)" not in other.options("Model")

    server.stop()
    page.get_by_role("tab", name="Train").click()
    visit.sees(LOST)
    with page.expect_event("load"):
        server.start()
    visit.settle()
    visit.tab("Train")
    shutil.unpack_archive(visit.download("Download the model", tmp_path), tmp_path)
    assert ICEM.load(tmp_path / "meals").policy.pin == ("bad_service => positive",)
    visit.reload()
    visit.tab("Batch")
    expect(visit.menu("Model")).to_have_value("meals (yours)")
    expect(visit.row("table 1.")).to_contain_text("labelled by you")

    # A page that was idle all through the restart goes on too.
    other.tab("Compare")
    other.text.fill(COLD_SOUP)
    expect(other.switch("bad_food")).to_be_checked()

    visit.press("Delete everything")
    visit.press("Yes, delete all my work")
    visit.reload()
    assert "meals (yours)" not in visit.options("Model")


def test_a_login_behind_a_proxy_with_a_prefix_owns_its_work_in_any_browser(browser, reviews, tmp_path):
    options = [
        "--llm",
        "missing.gguf",
        "--root-path",
        "/tools/icem",
        "--login",
        "ann:open:sesame",
        "--login",
        "bo:b",
    ]
    with Server(tmp_path, *options) as server, proxied(server.port, "/tools/icem") as outside:
        visit = Visit(browser, f"{outside}/", signing_in=True)
        page = visit.page

        def sign_in(name, password):
            visit.sees("Sign in to open your workbench.")
            visit.sees("ICEM Guard")
            page.get_by_label("username").fill(name)
            page.locator("input[type=password]").fill(password)
            page.get_by_role("button", name="Login").click()

        sign_in("ann", "open")
        visit.sees(re.compile("Incorrect", re.IGNORECASE))
        sign_in("ann", "open:sesame")
        visit.tab("Batch")
        visit.upload("Upload a file", reviews)
        visit.sees("accuracy on 12 labelled rows")
        with pytest.raises(ValueError, match="credentials"):
            Client(server.address, verbose=False, analytics_enabled=False)
        visit.button("Sign out").click()
        sign_in("bo", "b")
        visit.tab("Batch")
        expect(visit.menu("File")).to_have_count(0)

        # The next action finds that the login is gone, and asks for it again.
        page.context.clear_cookies()
        page.get_by_role("tab", name="Rules").click()
        sign_in("ann", "open:sesame")
        visit.sees("accuracy on 12 labelled rows")
        page.context.close()
    assert visit.faults == []


def test_inside_another_app_the_page_keeps_its_look_and_each_browsers_work(browser, tmp_path):
    with Server(tmp_path, app=Path(__file__).with_name("mounted.py")) as server:
        visit, other = (Visit(browser, f"{server.address}/icem/") for _ in range(2))
        expect(visit.button("Explain")).to_have_css("background-color", "rgb(79, 70, 229)")
        visit.text.fill(COLD_SOUP)
        visit.settle()
        for each, text in [(visit, COLD_SOUP), (other, MIXED_REVIEW)]:
            each.reload()
            expect(each.text).to_have_value(text)
            each.page.context.close()
    assert visit.faults == []
