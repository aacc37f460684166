"""The page in headless Chromium: on a phone, on a desktop and on paper."""

import shutil

import pytest

from pdfs import pdf_text

DESKTOP, PHONE = (1280, 720), (360, 740)
PAPER = (673, 1000)  # A4 within the page's margins, in CSS pixels


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def opened(browser, odd):
    """Opens the report at a size, and fails if it logs, throws or asks for anything."""
    address, page, events = (odd.output / "report.html").as_uri(), browser.new_page(), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error.message))
    page.on("request", lambda request: events.append(request.url))

    def open_at(width, height):
        page.set_viewport_size({"width": width, "height": height})
        page.goto(address)
        return page

    yield open_at
    page.close()
    assert [event for event in events if not event.startswith("data:")] == [address]


def each(page, selector, expression):
    return page.eval_on_selector_all(selector, f"found => found.map(e => {expression})")


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_every_figure_loads_and_nothing_overflows(opened, size):
    page = opened(*size)
    each(page, "details", "e.open = true")
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
    assert min(each(page, "img", "e.naturalWidth")) > 800


def test_the_three_answers_are_on_the_first_screen(opened):
    bottoms = each(opened(*DESKTOP), ".brief .answer", "e.getBoundingClientRect().bottom")
    assert len(bottoms) == 3
    assert max(bottoms) <= DESKTOP[1]


def test_five_tasks_are_answered_on_the_first_screen(browser, five_tasks):
    page = browser.new_page(viewport=dict(zip(("width", "height"), DESKTOP, strict=True)))
    page.goto((five_tasks.output / "report.html").as_uri())
    bottoms = each(page, ".glance td", "e.getBoundingClientRect().bottom")
    assert len(bottoms) == 5 * 3
    assert max(bottoms) <= DESKTOP[1]
    reached = each(page, ".glance a", "document.querySelector(e.hash + ' h2').textContent")
    assert reached == each(page, ".glance a", "e.textContent")
    page.set_viewport_size({"width": PHONE[0], "height": PHONE[1]})
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE[0]
    assert min(each(page, ".glance td", "e.offsetWidth")) > 0.8 * PHONE[0]
    page.close()


def test_the_contents_lead_to_every_section(opened):
    page = opened(*DESKTOP)
    reached = each(page, "nav a", "document.querySelector(e.hash + ' h2').textContent")
    assert reached == each(page, "nav a", "e.textContent")
    assert reached == each(page, "nav ~ section h2", "e.textContent")


def test_odd_names_are_read_as_they_were_written(opened, odd_names):
    page = opened(*DESKTOP)
    assert not page.locator("script").count()
    assert " ".join(odd_names) in each(page, ".banner", "e.textContent")
    assert {f"ward: {name}" for name in odd_names} <= set(each(page, "th", "e.textContent"))


def test_paper_holds_the_folded_tables_and_clips_none(opened, tmp_path):
    page = opened(*PAPER)
    page.emulate_media(media="print")
    assert max(each(page, "table", "e.getBoundingClientRect().right")) <= PAPER[0] + 1
    assert set(each(page, "figure", "getComputedStyle(e).breakInside")) == {"avoid"}
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    assert "Overlap of more than half" in " ".join(pdf_text(tmp_path / "report.pdf").split())
