"""The report in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from support import reports


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    assert chromium, "CI must install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module", params=["audited", "compared"])
def opened(request, browser, tmp_path_factory):
    """The page with every fold open, and all that it complained of or asked for."""
    path = tmp_path_factory.mktemp("page") / "report.html"
    getattr(reports, request.param)().save_report(path)
    page, complaints, requests = browser.new_page(viewport={"width": 390, "height": 800}), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda asked: requests.append(asked.url))
    page.goto(path.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach((fold) => fold.open = true)")
    # Tables fill in the same event that queues the charts of an opened fold.
    page.locator("figure table").last.wait_for(state="attached")
    page.evaluate("queue")
    yield page, complaints, [url for url in requests if url != path.as_uri()]
    page.close()


def test_every_chart_is_drawn_with_no_error_and_no_request(opened):
    page, complaints, requests = opened
    assert (complaints, requests) == ([], [])
    counts = page.eval_on_selector_all(
        "figure",
        """(figures) => figures.map((figure) => [
            figure.querySelectorAll(".mark-symbol.role-mark path").length,
            figure.querySelectorAll("tbody tr").length])""",
    )
    assert len(counts) >= 10
    assert all(points == table_rows > 0 for points, table_rows in counts)


def test_hostile_names_are_shown_as_text(opened):
    page = opened[0]
    figure = page.locator("figure", has_text=f"Share by {reports.GROUP}").first
    figure.locator(".mark-symbol.role-mark path").first.hover(force=True)
    assert "share of rows" in page.locator("#vg-tooltip-element").inner_text()
    names = {name.replace("\x1b", "\N{SYMBOL FOR ESCAPE}") for name in reports.NAMES}
    assert names == set(figure.locator("td:first-child").all_text_contents())
    labels = {label.strip() for label in figure.locator("svg text").all_text_contents()}
    assert {"constructor", "__proto__", "007"} <= labels
    assert page.locator("img, i, u, s").count() == 0
    assert page.evaluate("window.hacked") is None


def test_a_phone_needs_no_sideways_scrolling_and_opens_on_the_answer(opened):
    page = opened[0]
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate("document.querySelector('.card h2').offsetTop") < 500
    assert page.get_by_text("is not differentially private").is_visible()


@pytest.mark.parametrize(("label", "start"), [("Save SVG", b"<svg"), ("Save PNG", b"\x89PNG")])
def test_a_chart_can_be_saved(opened, label, start):
    with opened[0].expect_download() as download:
        opened[0].get_by_text(label).first.click()
    assert download.value.path().read_bytes().startswith(start)


def test_a_notebook_shows_the_report_in_a_frame(browser):
    page = browser.new_page()
    page.set_content(reports.compared()._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("figure svg").first.wait_for(timeout=120_000)
    assert "fired" in frame.locator("h2").first.inner_text()
    page.close()
