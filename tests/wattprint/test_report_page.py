"""The charts of a report's page, and its tables on a phone and on paper."""

import re

import pytest

from tests.support import needs, pages
from tests.support.logged import result
from tests.support.reports import log, report
from wattprint.export import html_charts

ORANGE = "#e07b1a"
LONG = "experiments/imagenet/resnet50-lr0.{}-batch256-warmup-cosine-final-run"


def charts(*arguments):
    html = report("--format", "html", *arguments).out
    return dict(re.findall(r"<figure><h3>(.*?)</h3>(.*?)</figure>", html, re.DOTALL))


def test_the_carbon_chart_has_its_own_largest_twelve():
    clean = [result(f"clean {n}", 1000 + n, start=20 * n, co2e_g=0.2 + n) for n in range(12)]
    log(*clean, result("coal", 500, start=-50, co2e_g=50.0))
    found = charts()

    def names(title):
        return [t for t in pages.parse(found[title]).texts if t.startswith(("clean", "coal"))]

    assert names("Energy by label") == [f"clean {n}" for n in range(11, -1, -1)]
    assert names("Carbon by label") == ["coal", *(f"clean {n}" for n in range(11, 0, -1))]


def test_failed_runs_are_marked_in_the_table_and_the_charts():
    log(result("fine"), result("crash", 50, start=20, status="failed"))
    html = report("--format", "html").out
    assert re.findall(r'<td class="warning[^>]*>(.*?)<', html) == ["crash (failed)"]
    energy, carbon, running = re.findall(r"<figure>.*?</figure>", html, re.DOTALL)
    for chart in (energy, carbon):
        assert (chart.count(ORANGE), "crash (failed)" in pages.parse(chart).texts) == (1, True)
    assert (ORANGE in running, "not completed" in pages.parse(running).texts) == (True, True)


def test_the_running_total_of_many_runs_goes_by_day(monkeypatch):
    monkeypatch.setattr(html_charts, "_MAX_RUNS", 2)
    log(*(result(joules=3.6e9, start=86400 * n, basis="measured") for n in range(3)))
    texts = pages.parse(charts("--by", "step")["Running total"]).texts
    assert {"01 Mar", "03 Mar", "3 MWh"} <= set(texts)


@pytest.mark.heavy
def test_a_phone_and_a_sheet_of_paper_show_each_name_with_its_figures(tmp_path):
    needs.library("playwright")
    from playwright.sync_api import sync_playwright

    log(*(result(LONG.format(n), 100 * n, start=20 * n, hardware="x" * 200) for n in (1, 2, 3)))
    assert report("--by", "run", "-o", tmp_path / "r.html").status == 0
    outside = """elements => elements.filter(element => {
        const box = element.getBoundingClientRect();
        return box.left < 0 || box.right > innerWidth;
    }).map(element => element.textContent)"""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=needs.program("chromium"))
        for media, width in (("screen", 390), ("print", 718)):  # A4, less margins of 1 cm
            page = browser.new_page(viewport={"width": width, "height": 800})
            page.emulate_media(media=media)
            page.goto((tmp_path / "r.html").as_uri())
            row = page.locator("tr", has_text=LONG.format(2))
            assert row.get_by_text("200 J", exact=True).is_visible()
            assert page.locator("td, svg text").evaluate_all(outside) == []
