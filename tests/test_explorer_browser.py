"""The explorer as an analyst meets it: in JupyterLab, in Chromium, with no network."""

import re

import nbformat
import pytest
from lab import CHROMIUM, jupyter_lab
from playwright.sync_api import expect

import contrastmine as cm

CELLS = [
    """
import contrastmine as cm
people = cm.datasets.load_adult()[["age", "sex", "relationship", "hours-per-week", "income"]]
people = people.rename(columns={"sex": "$성별$ <i>"}).assign(constant=1)
explorer = cm.explore(people)
searches = []
explorer.form.sliders["contrast_sets"]["max_length"].observe(lambda change: searches.append(change.new), "value")
explorer
""",
    "print(searches, explorer.edited, len(explorer.rows), explorer.selected.to_query(), sep='|')",
    'segment = cm.datasets.load_segment()\ncm.explore(segment, "class", max_length=1)',
    'cm.explore(segment, "class", best="sky", max_length=1)',
]


@pytest.fixture
def lab(tmp_path, needs):
    needs(CHROMIUM, "chromium on the PATH, or its location in CHROMIUM")
    with jupyter_lab(tmp_path, height=1600) as lab:
        yield lab


def expect_figures(app, people, mask):
    strip = app.locator(".cm-strip")
    expect(strip).to_contain_text(f"rows {mask.sum():,}")
    for group, rows in people.groupby("income"):
        expect(strip).to_contain_text(f"{group} {mask[rows.index].mean():.1%}")
        expect(app.locator(".cm-charts")).to_contain_text(f"{mask[rows.index].sum():,} of {len(rows):,}")


def test_from_a_raw_table_to_an_edited_rule(lab, adult):
    people = adult[["age", "sex", "relationship", "hours-per-week", "income"]].rename(
        columns={"sex": "$성별$ <i>"}
    )
    lab.open("analysis", CELLS)
    output = lab.run(0)
    app = output.locator(".cm")
    expect(app).to_contain_text("Choose a target")

    # An error in a callback shows in the widget, and the next choice clears it.
    app.get_by_label("Target").select_option(label="constant")
    expect(app.locator(".cm-alert")).to_contain_text("only one group")
    app.get_by_label("Target").select_option(label="income")
    lines = app.locator(".cm-item:not(.cm-heading):visible")
    expect(lines.first).to_contain_text(str(cm.contrast_sets(people, "income")[0]))
    expect(app.locator(".cm-alert")).to_have_count(0)

    # A slider that is dragged across several stops searches once, on release.
    handle = app.locator(".widget-slider:visible", has_text="Length").locator(".noUi-handle")
    lab.drag(handle, 1.0, release=False)
    lab.drag(handle, 0.2)
    expect(app.locator("code").first).to_have_text("cm.contrast_sets(people, 'income', max_length=2)")
    rules = cm.contrast_sets(people, "income", max_length=2)
    for position, rule in enumerate(rules[:10]):
        expect(lines.nth(position).locator(".cm-rule")).to_have_text(str(rule))
    assert any("$성별$ <i>" in rule.columns for rule in rules[:10])

    position = next(i for i, rule in enumerate(rules) if i and rule.columns == ("age", "hours-per-week"))
    lines.nth(position).click()
    expect(app.locator(".cm-detail .cm-title")).to_have_text(str(rules[position]))
    expect_figures(app, people, rules[position].mask(people))

    # Drop one condition, then drag and type the bounds of the other.
    cards = app.locator(".cm-card:visible")
    cards.nth(1).get_by_role("button", name="Drop").click()
    expect(app.locator(".cm-untested")).to_be_visible()
    expect_figures(app, people, rules[position].conditions[0].mask(people))
    high, low = cards.first.get_by_label("below"), cards.first.get_by_label("≥")
    high.fill("70")
    high.press("Enter")
    expect(app.locator(".cm-detail .cm-title")).to_contain_text("age < 70")
    lab.drag(cards.first.locator(".noUi-handle-lower"), 0.5)
    expect(low).to_have_value(re.compile(r"^(4[5-9]|5[01])$"))
    mask = people["age"].between(bound := int(low.input_value()), 69).to_numpy()
    expect_figures(app, people, mask)

    app.get_by_role("button", name="SQL").click()
    expect(app.locator("pre")).to_have_text(f'"age" >= {bound} AND "age" < 70')
    expect(lab.run(1)).to_contain_text(f"['2']|True|{mask.sum()}|`age` >= {bound} and `age` < 70")

    # The figures of seven groups fit a laptop's width.
    for position in (2, 3):
        listed = lab.run(position).locator(".cm-lines")
        expect(listed).to_contain_text("brickface")
        assert listed.evaluate("list => list.scrollWidth <= list.clientWidth")

    # Running the cell again leaves one explorer, and the plain table stays hidden while it lives.
    lab.run(0)
    expect(app).to_contain_text("Choose a target")
    expect(app).to_have_count(1)
    app.get_by_label("Target").select_option(label="income")
    static = output.locator("[class^=cm-static]")
    expect(static).to_contain_text("Contrast sets for income")
    expect(static).to_be_hidden()

    # A copy of the saved notebook has no kernel behind its widget, and shows the latest rules as a table.
    lab.command("docmanager:save")
    nbformat.write(nbformat.read(lab.folder / "analysis.ipynb", 4), lab.folder / "saved.ipynb")
    lab.open("saved")
    saved = lab.page.locator("[class^=cm-static]").first
    expect(saved).to_be_visible()
    expect(saved).to_contain_text(str(cm.contrast_sets(people, "income")[0]))
    assert lab.outside == []
