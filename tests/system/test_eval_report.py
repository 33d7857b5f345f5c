"""The pages of `eval`, `compare` and `correlate`, in a real browser."""

import pytest

from rewardsmith.scoring.comparison import compare
from tests.support import studies
from tests.support.evaluations import (
    RIGHT,
    WRONG,
    case,
    judged,
    needle,
    outcome,
    proved,
    scored,
    write,
)
from tests.system.test_report import MARKUP, browser  # noqa: F401

NAME = f'" onfocus="alert(1) $\\x$ 和 {MARKUP}'


@pytest.fixture
def opened(browser):  # noqa: F811
    def open_in(folder):
        page = browser.new_page()
        page.on("request", lambda request: seen.append(request.url))
        page.on("pageerror", lambda error: seen.append(str(error)))
        page.on("console", lambda message: seen.append(message.text))
        urls.append((folder / "report.html").as_uri())
        page.goto(urls[-1])
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 500)")
        return page

    seen, urls = [], []
    yield open_in
    assert seen == urls, "the page loaded something, or logged an error"


def test_users_text_stays_text_in_both_pages(opened, tmp_path):
    cases = [case(MARKUP, NAME, prompt=MARKUP)]
    for place, name in ("a", NAME), ("b", "$\\x$"):
        outcomes = [judged(cases[0], lambda order: order.index(1))]
        write(tmp_path / place, cases, outcomes, name=name, kind="ranking")
    compare([tmp_path / "a", tmp_path / "b"], tmp_path / "both")

    for place in ("a", "both"):
        page = opened(tmp_path / place)
        page.select_option("[name=subset]", NAME)
        assert page.title().endswith(" on bench")
        assert page.locator("img").count() == page.locator("script").count() == 1
        assert page.locator(".item:visible .text").first.inner_text() == MARKUP
        assert NAME in page.locator("td").first.inner_text()


def test_failed_items_can_be_filtered_searched_and_paged(opened, tmp_path):
    cases, outcomes = scored([WRONG] * 30 + [(1, 1, 0, 0), (None,) * 4, RIGHT])
    far, missed = needle(0, 5000, 1.0), needle(0, 5000, 0.5)
    outcomes += [outcome(far, (0, 0), read=(99, 99)), outcome(missed, (0, 1))]
    write(tmp_path, [*cases, far, missed], outcomes)

    page = opened(tmp_path)
    visible = page.locator(".item:visible")

    assert page.inner_text("#count") == "20 of 34 shown"
    page.click("#more")
    assert visible.count() == 34
    page.select_option("[name=reason]", "needle not seen")
    assert visible.locator("mark").all_inner_texts() == ["TRUE", "FALSE"]
    assert "read 99 of 5,005 characters" in visible.inner_text()
    page.select_option("[name=reason]", "wrong")
    page.fill("#search", "some WORDS")
    assert visible.locator("mark").all_inner_texts() == ["TRUE", "FALSE"]
    assert page.locator("#heat-map").count() == 1
    assert page.locator("#some").count() == 0


def test_both_pages_give_accuracy_by_distance_and_a_kind_stays_text(opened, tmp_path):
    cases = [proved(needle(0, 1000, at, kind=NAME), 500) for at in (0.1, 0.55, 0.9)]
    cases += [needle(1, 100, at, "needle_in_place", "step") for at in (0.25, 0.75)]
    write(tmp_path / "a", cases, [outcome(one, (1, 0)) for one in cases], name="a")
    write(tmp_path / "b", cases, [outcome(one, (1, 0), read=(200, 200)) for one in cases], name="b")
    compare([tmp_path / "a", tmp_path / "b"], tmp_path / "both")

    page = opened(tmp_path / "b")

    assert page.locator("h2").first.inner_text() == "Needles"
    cells = page.locator("#distances tr").last.locator("td").all_inner_texts()
    assert cells[:5] == [NAME, "after the needle", "300–999", "0", "1"]
    assert page.locator("#positions td:nth-child(2)").all_inner_texts() == ["25%", "75%"]
    page.select_option("[name=reason]", "evidence not seen")
    assert "400 tokens away, after the needle\nPROOF" in page.inner_text(".item:visible")
    row = opened(tmp_path / "both").locator("#distances-1 tr", has_text="tokens, after")
    assert [text[:5] for text in row.locator("td").all_inner_texts()[1:]] == ["100.0", "1 not"]


def test_a_page_of_many_long_failures_is_bounded_and_says_so(opened, tmp_path):
    long = "word " * 600
    cases = [case(n, prompt=long, chosen=(long,), rejected=(long,) * 3) for n in range(1500)]
    cases.append(case(0, "Rare"))
    write(tmp_path, cases, [outcome(one, WRONG) for one in cases])

    page = opened(tmp_path)

    assert (tmp_path / "report.html").stat().st_size < 4_000_000
    assert f"{page.locator('.item').count()} of the 1,501 failed" in page.inner_text("#some")
    assert page.locator("[data-subset=Rare]").count() == 1


@pytest.mark.parametrize(("preferred", "expected"), [(10, "includes 50%"), (20, "excludes 50%")])
def test_controls_show_a_reaction_only_beyond_their_interval(opened, tmp_path, preferred, expected):
    cases = [needle(n, 100, 0.5, config="needle_control") for n in range(20)]
    scores = [(1, 0)] * preferred + [(0, 1)] * (20 - preferred)
    write(tmp_path, cases, [*map(outcome, cases, scores)])

    assert expected in opened(tmp_path).locator("#control").inner_text()


@pytest.mark.parametrize("answers", [9, 10])
def test_many_needles_in_few_answers_get_a_caution(tmp_path, answers):
    cases = [needle(n, 100, at) for n in range(answers) for at in (0.1, 0.5, 0.9)]
    results = write(tmp_path, cases, [outcome(one, (1, 0)) for one in cases])

    assert any("source answers" in line for line in results.warnings) == (answers < 10)


def test_the_correlations_page_shows_the_figures_and_names_stay_text(opened, tmp_path):
    studies.correlated(tmp_path, studies.two_tasks())

    page = opened(tmp_path / "out")

    assert studies.MARKUP in page.inner_text("#models")
    assert page.evaluate("document.images.length") == 6
    assert "+1.00 (-0.73 to +1.00)" in page.inner_text("body")
    assert "90.0 (" in page.inner_text("body")


def test_a_comparison_shows_its_diagnosis_with_names_as_text(opened, tmp_path):
    cases = [case(NAME, NAME, source=NAME), case(1, NAME), case(2, NAME)]
    for place, last in ("a", RIGHT), ("b", RIGHT), ("c", WRONG):
        outcomes = map(outcome, cases, (WRONG, RIGHT, last))
        write(tmp_path / place, cases, list(outcomes), name=place)
    compare([tmp_path / place for place in "abc"], tmp_path / "all")

    page = opened(tmp_path / "all")

    cells = page.locator("#reliability tr").nth(1).locator("td").all_inner_texts()
    assert [cells[0], cells[1], *cells[3:5]] == [NAME, "3", "1", "1"]
    assert page.locator("#sources th").last.inner_text() == f"{NAME} (1)"
    assert page.locator("#suspects td").all_inner_texts()[:2] == [NAME, NAME]
    assert "too few to judge items by" in page.locator(".warning").first.inner_text()
    assert page.locator("img").count() == page.locator("script").count() == 1
