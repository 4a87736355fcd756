"""Opens report.html in the real browser that PGOLAB_BROWSER names."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

from conftest import HOSTILE_NAME, pgolab


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ["PGOLAB_BROWSER"])


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """Fails the test if the page asks for a second file, or draws a complaint from the browser."""
    page = browser.new_page(offline=True, viewport={"width": 1200, "height": 800})
    requests: list[str] = []
    complaints: list[str] = []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    yield page
    page.close()
    assert (len(requests), complaints) == (1, [])


def test_it_opens_with_the_recommendation_and_shows_the_tables_numbers(page: Page, native: Path) -> None:
    page.goto((native / "report.html").as_uri())
    expect(page.locator("#recommendation")).to_be_in_viewport()
    expect(page.locator("#recommendation")).to_contain_text("As a control")
    expect(page.locator("h1")).to_have_text("Sweep: experiment")
    expect(page.locator("#context")).to_contain_text("not those of RyuJIT or NativeAOT")
    expect(page.locator("#recommendation h2")).not_to_contain_text("truth")
    expect(page.locator("body")).not_to_contain_text("-0.00%")
    with (native / "cells.csv").open() as file:
        cells = list(csv.DictReader(file))
    expect(page.locator("#frontier .point")).to_have_count(len(cells))
    expect(page.locator("#cells summary code")).to_have_text([cell["cell"] for cell in cells])
    sizes = [f"size {float(it['size_ratio']) - 1:+z.2%}".replace("+0.00%", "0.00%") for it in cells]
    expect(page.locator("#cells summary")).to_contain_text(sizes)
    expect(page.locator("#heat-maps td")).to_have_count(6)
    expect(page.locator("#knobs")).to_contain_text("max_candidates")
    expect(page.locator("#benchmarks circle")).to_have_count(5)
    expect(page.locator("#hit-rates .bar")).to_have_count(len(cells))
    expect(page.locator("#refusals")).to_contain_text("too-many-candidates")
    expect(page.locator("#refusals")).to_contain_text("unprofitable inline")


def test_a_cell_opens_to_its_method_diffs(page: Page, native: Path) -> None:
    page.goto((native / "report.html").as_uri())
    name = "max_candidates=5,inline_policy=extended"
    cell = page.locator("details", has_text=name)
    method = cell.locator(".methods code").first
    expect(method).to_be_hidden()
    cell.locator("summary").click()
    expect(method).to_be_visible()
    assert method.inner_text() in pgolab("diff", native, "--head", name, "--top", "1")


def test_a_point_of_the_frontier_leads_to_its_cell(page: Page, native: Path) -> None:
    page.goto((native / "report.html").as_uri())
    page.locator("#frontier a", has_text="baseline:").click()
    expect(page.locator("details[open] summary code")).to_have_text("baseline")
    expect(page.locator("details[open] summary")).to_be_in_viewport()


# Gives each word of a name that the browser has split between two lines.
SPLIT_WORDS = """() => {
    const split = [], range = document.createRange();
    for (const name of document.querySelectorAll("code, .name, .plain td")) {
        const texts = document.createTreeWalker(name, NodeFilter.SHOW_TEXT);
        while (texts.nextNode()) {
            for (const word of texts.currentNode.data.matchAll(/\\w+(-\\w+)*/g)) {
                range.setStart(texts.currentNode, word.index);
                range.setEnd(texts.currentNode, word.index + word[0].length);
                if (range.getClientRects().length > 1) split.push(word[0]);
            }
        }
    }
    return split;
}"""


def test_it_fits_a_phone_and_splits_no_word(page: Page, native: Path) -> None:
    page.set_viewport_size({"width": 400, "height": 800})
    page.goto((native / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert page.evaluate(SPLIT_WORDS) == []


@pytest.mark.parametrize(
    ("folder", "text"), [("native", HOSTILE_NAME), ("ryujit", HOSTILE_NAME), ("broken", "<script>alert(1)</script>")]
)
def test_names_and_errors_stay_text(page: Page, folder: str, text: str, request: pytest.FixtureRequest) -> None:
    page.goto((request.getfixturevalue(folder) / "report.html").as_uri())
    expect(page.locator("body")).to_contain_text(text)
    expect(page.locator("img, script")).to_have_count(0)


def test_the_exported_plot_stands_alone(page: Page, exported: Path) -> None:
    page.goto((exported / "frontier.svg").as_uri())
    expect(page.locator("parsererror")).to_have_count(0)
    expect(page.locator(".point")).to_have_count(8)
