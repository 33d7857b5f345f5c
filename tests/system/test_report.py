"""The audit's report, in a real browser."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import rewardsmith
from tests.support.files import EVAL, read_jsonl, write_jsonl

PROBLEMS = [row["question"] for row in read_jsonl(EVAL)]
MARKUP = (
    '</div><script>document.title="run"</script><img src=x onerror="document.title=1">{{ 7*7 }}'
)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def browser():
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not path and not os.environ.get("CI"):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def report(browser, tmp_path):
    def open_for(prompts):
        source = write_jsonl(tmp_path / "<b>prompts.jsonl", prompts)
        rewardsmith.audit(source, EVAL, tmp_path / "out", mode="lexical")
        page = browser.new_page()
        page.on("request", lambda request: seen.append(request.url))
        page.on("pageerror", lambda error: seen.append(str(error)))
        page.on("console", lambda message: seen.append(message.text))
        page.goto(url)
        return page

    seen, url = [], (tmp_path / "out" / "report.html").as_uri()
    yield open_for
    assert seen == [url], "the page loaded something, or logged an error"


def test_users_text_stays_text_and_the_overlap_is_marked(report):
    page = report([{"id": MARKUP, "prompt": f"{MARKUP} {PROBLEMS[0]}"}])

    assert page.title() == "Contamination audit"
    assert page.locator("img").count() == page.locator("td b").count() == 0
    assert page.locator(".text").first.inner_text().startswith(MARKUP)
    assert page.locator("mark").all_inner_texts() == [PROBLEMS[0].rstrip("?")] * 2


def test_pairs_can_be_filtered_searched_and_paged(report):
    page = report(
        [*[PROBLEMS[0]] * 50, PROBLEMS[1].replace("36", "80"), f"Hello there. {PROBLEMS[2]}"]
    )
    visible = page.locator(".item:visible")

    assert visible.count() == 20
    page.click("#more")
    assert visible.count() == 52
    page.select_option("[name=kind]", "number_variant")
    assert visible.count() == 1
    page.select_option("[name=kind]", "")
    page.fill("#search", "WATER tank")
    assert visible.get_attribute("data-kind") == "contained"
    assert "37.5%" in page.inner_text("#evals")
    assert "52" in page.text_content("#histogram")


def test_a_report_with_no_match_says_so(report):
    assert "No row came close" in report(["Why does bread go stale?"]).inner_text("body")
