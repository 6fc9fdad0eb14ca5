from tests.support.pages import parse
from wattprint_report.page import (
    Callout,
    Cell,
    Details,
    Section,
    SideBySide,
    Table,
    Text,
    Tile,
    Tiles,
    render_page,
)

ODD = '<script>alert("x")</script> & {{ 7*7 }}'


def test_text_stays_text_in_every_place():
    blocks = [
        Text(ODD),
        Callout(ODD, f"`{ODD}`"),
        Tiles([Tile(ODD, ODD, ODD)]),
        Section(
            ODD, [Details(ODD, [SideBySide([Table([ODD], [[ODD], [Cell(ODD, "bad")]], ODD)])])]
        ),
    ]
    page = parse(render_page(ODD, blocks, subtitle=ODD))
    assert "script" not in page.tags
    assert page.texts.count(ODD) == 15


def test_a_page_needs_nothing_from_outside():
    sections = [Section(f"part {number}", [Text("words")]) for number in range(4)]
    page = parse(render_page("Title", sections))
    assert page.outside == []
    assert page.links == ["data:,", "#section-1", "#section-2", "#section-3", "#section-4"]
    assert page.ids == [link[1:] for link in page.links[1:]]


def test_empty_sections_are_left_out():
    assert "Nothing" not in render_page("Title", [Section("Nothing", [])])


def test_backticks_mark_commands_and_a_lone_one_stays():
    html = render_page("Title", [Text("Run `modeller build` now"), Text("it`s")])
    assert "<p>Run <code>modeller build</code> now</p>" in html
    assert "<p>it`s</p>" in html


def test_control_characters_are_replaced():
    assert "<p>a\ufffdb</p>" in render_page("Title", [Text("a\x00b")])


def test_columns_of_figures_align_right():
    table = Table(["name", "energy"], [["7zip", "1.5 kJ"], ["svm", "-"], ["knn", Cell("−3 J")]])
    assert table.numeric == [False, True]


def test_a_bar_stays_within_its_cell():
    html = render_page("Title", [Table(["x"], [[Cell("1", bar=0.25)], [Cell("9", bar=9)]])])
    assert "--bar: 25.0%" in html
    assert "--bar: 100.0%" in html


def test_a_table_without_rows_keeps_its_headers():
    assert "energy" in parse(render_page("Title", [Table(["energy"], [])])).texts
