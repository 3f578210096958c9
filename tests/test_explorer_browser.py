"""The widgets as an analyst meets them: in JupyterLab and Notebook 7, in Chromium, with no network."""

import re
import shutil

import pytest
from lab import CHROMIUM, ROOT, jupyter_lab
from playwright.sync_api import expect

import contrastmine as cm

# A search waits while the file "hold" exists, so that a test decides when it ends.
SETUP = """
import pathlib, sqlite3, threading, time
import numpy as np, pandas as pd
import contrastmine as cm
from contrastmine.core.runtime.threads import progress
from contrastmine.views.explorer.searches import Call

def held(call, data, run=Call.run):
    with progress("Searching") as report:
        while pathlib.Path("hold").exists() and threading.current_thread() is not threading.main_thread():
            report(0.5)
            time.sleep(0.02)
    return run(call, data)

Call.run = held
df = cm.datasets.load_adult()[["age", "sex", "race", "workclass", "hours-per-week", "income"]][:8000]
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not CHROMIUM:
        yield None
        return
    with jupyter_lab(tmp_path_factory.mktemp("lab"), height=1600) as lab:
        yield lab


@pytest.fixture(scope="module", params=["lab", "notebook"])
def notebook(server, request):
    """One page and one kernel for each front end, with two cells for the tests to fill."""
    if server:
        server.front_end = request.param
        server.open(f"in_{request.param}", ["", "", SETUP])
        server.run(2)
    return server


@pytest.fixture
def lab(notebook, needs):
    needs(CHROMIUM, "chromium on the PATH, or its location in CHROMIUM")
    yield notebook
    (notebook.folder / "hold").unlink(missing_ok=True)
    notebook.page.set_viewport_size({"width": 1366, "height": 1600})
    assert notebook.outside == []


@pytest.fixture(scope="module")
def df(adult):
    return adult[["age", "sex", "race", "workclass", "hours-per-week", "income"]][:8000]


class App:
    def __init__(self, lab, code=None):
        self.lab = lab
        self.all = app = (lab.run(0, code) if code else lab.output(0)).locator(".cm")
        self.title, self.call = app.locator(".cm-detail .cm-title"), app.locator("code").first
        self.cards, self.shelf = app.locator(".cm-card:visible"), app.locator(".cm-shelf .cm-item:visible")
        self.lines = app.locator(".cm-item:has(.cm-line):not(.cm-heading):visible")

    def button(self, name):
        return self.all.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.all.get_by_label(label, exact=True).locator("visible=true")

    def type(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def slide(self, label, share, release=True):
        handle = self.all.locator(".widget-slider:visible", has_text=label).locator(".noUi-handle")
        self.lab.drag(handle, share, release)

    def code(self, tab, start):
        self.button(tab).click()
        expect(self.all.locator("pre")).to_contain_text(start)
        return self.all.locator("pre").text_content()


def opened_on(lab, text):
    """An explorer whose list has the one rule."""
    question = 'cm.contrast_sets(df, "income", columns=["sex"]).question'
    return App(
        lab,
        f"explorer = cm.explore(df, rules=cm.RuleSet.of([cm.Rule.parse({text!r}, df)], {question}, df)); explorer",
    )


def test_from_a_raw_table_to_a_rule(lab, df):
    people = df.rename(columns={"sex": "$성별$ <i>"})
    app = App(
        lab,
        """people = df.rename(columns={"sex": "$성별$ <i>"}).assign(constant=1, salary=np.arange(8000) * 7 % 1001 / 3)
explorer, searches = cm.explore(people, exclude="salary"), []
explorer.form.sliders["contrast_sets"]["max_length"].observe(lambda change: searches.append(change.new), "value")
explorer""",
    )
    expect(app.all).to_contain_text("Choose a target")
    app.field("Target").select_option(label="constant")
    expect(app.all.locator(".cm-alert")).to_contain_text("only one group")
    app.field("Target").select_option(label="income")
    expect(app.lines.first).to_contain_text(str(cm.contrast_sets(people, "income")[0]))
    expect(app.all.locator(".cm-alert")).to_have_count(0)

    # A slider that is dragged across several stops searches once, on release.
    app.slide("Length", 1.0, release=False)
    app.slide("Length", 0)
    expect(app.call).to_have_text("cm.contrast_sets(people, 'income', exclude=['salary'], max_length=1)")
    expect(lab.run(1, "searches")).to_have_text(re.compile(r"\['1'\]"))
    rules = cm.contrast_sets(people, "income", max_length=1)
    position = next(position for position, rule in enumerate(rules[:10]) if "$성별$ <i>" in rule.columns)
    app.lines.nth(position).click()
    expect(app.title).to_have_text(str(rules[position]))
    mask = rules[position].mask(people)
    for _, rows in people.groupby("income"):
        expect(app.all.locator(".cm-charts")).to_contain_text(f"{mask[rows.index].sum():,} of {len(rows):,}")

    # Notebook 7 boxes tall outputs in, unless it is told not to.
    assert lab.output(0).evaluate("area => area.scrollHeight <= area.clientHeight + 1")

    # The list can be sorted by its own headings.
    headings = app.all.locator(".cm-head .cm-figures > div").all_text_contents()
    assert app.field("Sort by").locator("option").all_text_contents()[1:-1] == [
        h.replace(" ", "\xa0") for h in headings
    ]

    # A message names the form's controls.
    app.field("Target").select_option(label="salary")
    expect(app.call).to_contain_text("cm.drivers(")
    app.button("Compare groups").click()
    expect(app.all.locator(".cm-alert")).to_contain_text("choose “Explain a number”")


def test_every_export_runs_as_pasted(lab):
    app = App(
        lab,
        """explorer = cm.explore(df[df.sex == "Male"], "race", groups=["White", "Black"], columns="age", alpha=None)
explorer""",
    )
    expect(app.call).to_contain_text("cm.contrast_sets(df[df.sex == 'Male'], 'race'")
    app.type("below", "77")
    expect(app.title).to_contain_text("age < 77")
    python = app.code("Python", "rows = ")
    check = (
        "print(rows.equals(explorer.rows), rule == explorer.selected, rules == explorer.rules, len(rows) > 0)"
    )
    expect(lab.run(1, f"{python}\n{check}")).to_have_text("True True True True")
    expect(lab.run(1, app.code("pandas", ".query(") + ".equals(explorer.rows)")).to_contain_text("True")
    query = "explored.to_sql('explored', db := sqlite3.connect(':memory:'))\n"
    query += f"found = db.execute({app.code('SQL', 'SELECT')!r})"
    expect(lab.run(1, f"{query}\n[row[0] for row in found] == list(explorer.rows.index)")).to_contain_text(
        "True"
    )


def test_edits_outlast_clicks_and_searches_and_end_in_a_report(lab, df):
    app = App(lab, 'cm.explore(df, "income", best=">50K", columns="age", given="sex == \'Male\'", cv=None)')
    app.type("≥", "21")
    expect(app.title).to_contain_text(re.compile("21 <= age|age >= 21"))
    app.type("below", "77")
    expect(app.title).to_contain_text("21 <= age < 77")
    app.lines.first.click()
    app.slide("Length", 0)
    expect(app.call).to_contain_text("max_length=1")
    expect(app.title).to_contain_text("21 <= age < 77")
    app.button("Undo").click()
    expect(app.title).not_to_contain_text("77")
    expect(app.title).to_contain_text("21")
    edited = app.title.locator(".cm-piece").text_content()
    app.button("Pin").click()

    # Another question keeps `given`, and the edited rule is still at hand.
    app.button("Compare groups").click()
    expect(app.call).to_contain_text("cm.contrast_sets(")
    expect(app.call).to_contain_text("given=\"sex == 'Male'\"")
    app.button("Pin").click()
    expect(app.shelf).to_have_count(2)
    app.shelf.first.click()
    expect(app.title).to_contain_text(edited)

    app.button("Save report of 2 pinned").click()
    with lab.page.expect_download() as download:
        app.all.get_by_role("link", name="Download it").click()
    saved = lab.folder / download.value.suggested_filename
    assert download.value.path().read_text() == saved.read_text()
    men = df[df["sex"] == "Male"]
    assert f"{(men['income'][cm.Rule.parse(edited, df).mask(men)] == '>50K').mean():.1%}" in saved.read_text()
    assert saved.read_text().count("<article>") == 2 and "edited, so untested" in saved.read_text()


def test_gestures_do_what_they_say(lab):
    app = opened_on(
        lab,
        "race in ['Black', 'Other', 'White'] and sex == 'Male' and 30 <= age < 40 and workclass == 'Private'",
    )
    app.cards.first.locator(".cm-chip").first.click()
    expect(app.title).to_contain_text("race in ['Other', 'White']")
    app.button("Undo").click()
    expect(app.title).to_contain_text("'Black'")

    # The halves of a double click, so far apart that the page has changed between them.
    def double_click(target, between):
        target.scroll_into_view_if_needed()
        box = target.bounding_box()
        lab.page.mouse.click(box["x"] + 10, box["y"] + 10)
        expect(app.title).not_to_contain_text(between)
        lab.page.mouse.down(click_count=2)
        lab.page.mouse.up(click_count=2)

    double_click(app.cards.first.locator(".cm-chip").first, "'Black'")
    app.cards.nth(1).get_by_role("button", name="Drop").dblclick()
    expect(app.title).to_contain_text("race in ['Other', 'White'] and 30 <= age < 40 and workclass")
    double_click(app.cards.first.get_by_role("button", name="Drop"), "race")

    app.field("≥").fill("50")
    lab.page.keyboard.press("Tab")
    expect(app.all.locator(".cm-alert")).to_contain_text("must be below")
    lab.page.keyboard.type("60")
    lab.page.keyboard.press("Enter")
    expect(app.title).to_contain_text("50 <= age < 60 and workclass == 'Private'")

    missing = app.cards.nth(1).get_by_label(re.compile(r"\d missing"))
    missing.select_option(label="only these")
    expect(app.title).to_contain_text("workclass is missing")
    missing.select_option(label="included")
    expect(app.title).to_contain_text("50 <= age < 60 and (workclass == 'Private' or missing)")

    # Letters go to the list that has the focus. To the notebook, "x" would mean "cut this cell".
    cells = lab.sources()
    adding = app.all.locator("select", has_text=re.compile(r"Add\sa\scondition"))
    adding.focus()
    lab.page.keyboard.type("sex")
    expect(app.title).to_contain_text("or missing) and sex == ")
    app.button("Undo").press("x")
    lab.drag(app.cards.first.locator(".noUi-handle-lower"), 0)
    expect(app.title).to_contain_text(re.compile("^age < 60"))
    assert lab.sources() == cells


def test_a_change_is_explained_from_the_form(lab, df):
    app = App(lab, 'cm.explore(df, "hours-per-week", question="changes")')
    expect(app.all).to_contain_text("Under Between")
    app.field("Between").select_option(label="sex")
    app.button("More settings").click()
    app.type("Only rows where", "age >= 25")
    expect(app.call).to_have_text("cm.changes(df, 'hours-per-week', between='sex', given='age >= 25')")
    first = cm.changes(df, "hours-per-week", "sex", given="age >= 25")[0]
    expect(app.title).to_have_text(str(first))
    expect(app.lines.last).to_contain_text("(all other rows)")
    men = df[first.mask(df) & (df["age"] >= 25) & (df["sex"] == "Male")]
    expect(app.all.locator(".cm-charts")).to_contain_text(f"{men['hours-per-week'].mean():.1f}")
    assert app.all.locator(".cm-lines").first.evaluate("list => list.scrollWidth <= list.clientWidth")


def test_a_search_of_the_list_finds_the_condition_that_was_typed(lab):
    app = App(
        lab, 'cm.explore(df, rules=cm.contrast_sets(df, "income", columns=["sex", "race"], keep="all"))'
    )
    app.all.get_by_placeholder("Search the rules").fill("sex == 'Male'")
    expect(app.lines.filter(has_not_text="sex == 'Male'")).to_have_count(0)
    expect(app.lines.first).to_be_visible()


def test_a_search_can_be_stopped_and_never_runs_unseen(lab):
    app = App(lab, 'explorer = cm.explore(df, "income", columns=["age", "sex"]); explorer')
    (lab.folder / "hold").touch()
    app.slide("Length", 0)
    app.button("Stop").click()
    app.button("Search again").click()
    expect(app.button("Stop")).to_be_visible()
    (lab.folder / "hold").unlink()
    expect(app.call).to_contain_text("max_length=1")

    (lab.folder / "hold").touch()
    app.slide("Length", 1)
    expect(app.button("Stop")).to_be_visible()
    lab.run(1, "old = explorer.background._latest")
    lab.run(0)
    expect(lab.run(1, "old.join(60); old.is_alive()")).to_contain_text("False")
    expect(app.all).to_have_count(1)


def test_a_reload_loses_nothing_and_the_saved_notebook_follows(lab, df):
    app = App(
        lab, 'explorer = cm.explore(df, "income", columns=["age", "hours-per-week"], max_length=1); explorer'
    )
    expect(app.lines.first).to_be_visible()
    lab.save()
    (lab.folder / "hold").touch()
    app.field("Target").select_option(label="sex")
    expect(app.button("Stop")).to_be_visible()

    # The search ends just after the kernel has told the new page how things stand, before the page can hear more.
    lab.run(
        1,
        """import ipywidgets
def telling(cls, message, tell=ipywidgets.Widget.__dict__["_handle_control_comm_msg"]):
    ipywidgets.Widget._handle_control_comm_msg = tell
    tell.__func__(cls, message)
    pathlib.Path("hold").unlink()
    explorer.wait()
ipywidgets.Widget._handle_control_comm_msg = classmethod(telling)""",
    )
    lab.reload()
    expect(app.call).to_contain_text("cm.contrast_sets(df, 'sex'")
    first = cm.contrast_sets(df, "sex", columns=["age", "hours-per-week"], max_length=1)[0]
    expect(app.lines.first).to_contain_text(str(first))
    expect(app.all.locator(".cm-stale")).to_have_count(0)

    app.type("below", "97")
    static = lab.output(0).locator("[class^=cm-static]")
    expect(static).to_contain_text("< 97")
    expect(static).to_be_hidden()
    saved = lab.save()
    assert "Contrast sets for sex" in saved and "for income" not in saved and "&lt; 97" in saved


def test_long_things_can_be_read_and_reached(lab):
    app = App(
        lab,
        """rng = np.random.default_rng(0)
wide = pd.DataFrame(rng.random((6000, 45)) < 0.5).add_prefix("flag ")
wide["at"] = pd.Timestamp("2025-03-01", tz="Asia/Seoul") + pd.to_timedelta(rng.integers(0, 1440, 6000), "min")
wide["shop"] = [f"shop {n}" for n in rng.integers(0, 1200, 6000)]
late = (wide["at"] >= "2025-03-01 14:30+09:00").map({True: "late", False: "early"})
wide["answer"] = "Asked at the counter about the delivery, the customer said that it was " + late
wide["answer"] += " by any fair measure of such things"
cm.explore(wide, columns=["at"])""",
    )
    app.all.get_by_role("button", name="Next").click()
    expect(app.all).to_contain_text("Columns 41–48 of 48")
    app.field("Target").select_option(label="answer")
    for index in (1, 2):
        app.field("Groups").select_option(index=index)
        expect(app.all.locator(".cm-form .cm-chip:visible")).to_have_count(1 + index)
    chips = app.all.locator(".cm-form .cm-chip:visible")
    expect(chips).to_contain_text(["early", "late", "at"])

    def is_whole(things):
        return things.evaluate_all(
            "all => all.length && all.every(each => each.scrollWidth <= each.clientWidth)"
        )

    app.cards.first.locator("select").first.wait_for(state="attached")
    app.cards.first.locator("select", has_text="weekday").select_option(index=0)
    app.type("≥", "2025-03-01 09:15")
    expect(app.field("≥")).to_have_value("2025-03-01 09:15+09:00")
    expect(app.cards.first.locator(".cm-ticks")).to_contain_text(re.compile(r"2025-03-01 \d\d:\d\d"))
    assert is_whole(chips) and is_whole(app.field("≥"))

    app.all.locator("select", has_text=re.compile(r"Add\sa\scondition")).select_option(label="shop")
    expect(app.cards).to_have_count(2)
    card = app.cards.nth(1)
    card.get_by_placeholder("find among").fill("1199")
    card.locator("select", has_text=re.compile(r"^another…shop\s1199$")).select_option(index=1)
    expect(app.title).to_contain_text("'shop 1199']")

    listed = (
        lab.run(0, 'cm.explore(cm.datasets.load_segment(), "class", keep="all", max_length=1)')
        .locator(".cm-lines")
        .first
    )
    expect(listed).to_contain_text("brickface")
    assert is_whole(listed)  # The figures of seven groups fit a laptop's width.


def test_a_basket_rule_says_which_count_is_which(lab):
    app = App(lab, 'cm.explore([["tea", "jam"]] * 60 + [["tea"]] * 20 + [["soap"]] * 120, consequent="jam")')
    expect(app.all).to_contain_text("Of the 80 baskets with tea, 60 also hold jam.")
    expect(app.all.locator(".cm-detail .cm-strip")).to_contain_text("with all items 60")


def test_the_start_notebook_shows_its_picture_and_ends_in_the_explorer(lab):
    if lab.front_end != "lab":
        pytest.skip("`make demo` opens JupyterLab.")
    assert "--ServerApp.root_dir=nbs" in (ROOT / "Makefile").read_text()
    for path in ("tutorials/00_start.ipynb", "images/explorer.png"):
        (lab.folder / path).parent.mkdir()
        shutil.copy(ROOT / "nbs" / path, lab.folder / path)
    name = lab.name
    lab.page.set_viewport_size({"width": 1366, "height": 768})
    lab.open("tutorials/00_start")
    lab.command("notebook:run-all-cells")
    expect(lab.page.locator(".cm-form")).to_be_in_viewport()
    picture = lab.page.get_by_alt_text("The explorer")
    picture.scroll_into_view_if_needed()
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    lab.open(name)


def test_a_board_is_legible_and_its_pictures_are_saved(lab):
    lab.page.set_viewport_size({"width": 900, "height": 1600})
    output = lab.run(0, 'cm.explore_tree(df, "income", max_depth=5)')
    tree = output.locator(".cm img").first
    expect(tree).to_have_js_property("complete", True)
    assert tree.evaluate("image => image.clientWidth <= image.closest('.cm').clientWidth")
    # Its leaves can be read: in the picture if that is nearly its own size, and else in words.
    is_large = tree.evaluate("image => 2 * image.clientWidth / image.naturalWidth") > 0.88
    expect(output.locator(".cm-outline pre")).to_be_visible(visible=not is_large)
    expect(output.locator(".cm-outline pre")).to_contain_text("rows)")
    expect(tree).to_have_css("filter", "none")
    lab.page.evaluate("document.body.dataset.jpThemeLight = 'false'")
    expect(tree).to_have_css("filter", re.compile("invert"))
    lab.page.evaluate("document.body.dataset.jpThemeLight = 'true'")

    output = lab.run(0, 'cm.explore_boosting(cm.datasets.load_ten_points(), "y")')
    expect(output.locator(".cm table")).to_contain_text("0.4236")
    lab.drag(output.locator(".noUi-handle"), 1)
    expect(output.locator("[class^=cm-static]")).to_contain_text("0.7520")
    expect(output.locator("[class^=cm-static]")).to_be_hidden()

    # A copy of the saved notebook has no kernel behind its widget.
    lab.save()
    shutil.copy(lab.folder / f"{lab.name}.ipynb", lab.folder / f"copy_{lab.name}.ipynb")
    name = lab.name
    lab.open(f"copy_{name}")
    expect(lab.page.locator("[class^=cm-static]")).to_contain_text("0.7520")
    expect(lab.page.locator("[class^=cm-static] img:visible")).to_have_count(2)
    lab.open(name)


def test_a_saved_explorer_reads_well_without_its_kernel(lab):
    app = opened_on(lab, "age >= 30 and sex == 'Male'")
    app.button("Pin").click()
    app.type("≥", "41")
    expect(lab.output(0).locator("[class^=cm-static]")).to_contain_text("age >= 41")
    lab.save()
    name = lab.name
    shutil.copy(lab.folder / f"{name}.ipynb", lab.folder / f"saved_{name}.ipynb")
    lab.open(f"saved_{name}")
    saved = lab.output(0).locator("[class^=cm-static]")
    expect(saved.locator(".cm-charts")).to_be_visible()
    expect(saved.locator(".cm-kept")).to_contain_text("pinned edited, so untested")
    complaint = lab.output(0).get_by_text("model not found")
    expect(complaint).to_be_attached()
    expect(complaint).to_be_hidden()
    lab.open(name)


def test_a_typed_bound_is_read_as_its_column_is(lab):
    app = App(
        lab,
        """days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(8000) % 200, "D")
dated = df.assign(day=days.strftime("%d/%m/%Y"), fee=np.arange(8000) % 3000)
rule = cm.Rule.parse("day >= 2024-02-01 and fee >= 5", dated)
cm.explore(dated, rules=cm.RuleSet.of([rule], cm.contrast_sets(df, "income", columns="sex").question, dated))""",
    )
    day, fee = (app.cards.nth(position).get_by_label("≥") for position in range(2))
    for box, text, reply in [
        (day, "03/04/2024", "day >= 2024-04-03"),
        (fee, "1,000", "fee >= 1000"),
        (day, "March", "must be a date, such as"),
    ]:
        box.fill(text)
        box.press("Enter")
        expect(app.all.locator(".cm-detail")).to_contain_text(reply)
    expect(app.title).to_contain_text("day >= 2024-04-03 and fee >= 1000")


def test_the_explorer_says_which_table_it_holds(lab):
    app = App(lab, 'table = df.copy()\ncm.explore(table, "income", columns="age")')
    code = app.code("pandas", "table.query(")
    expect(lab.run(1, 'table["new"] = 1; table.loc[:, "age"] = 1; "changed"')).to_contain_text("changed")
    app.slide("Length", 0)
    expect(app.call).to_have_text("cm.contrast_sets(table, 'income', columns=['age'], max_length=1)")
    expect(app.all.locator(".cm-held")).to_contain_text(
        "table as it was when the explorer opened (8,000 rows, 6 col"
    )
    expect(app.all.locator("pre")).to_have_text(code)


def test_exports_are_copied_and_saved_by_keyboard(lab):
    lab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    app, keys = opened_on(lab, "age >= 30"), lab.page.keyboard
    for tab, start in [("Python", "import"), ("pandas", ".query("), ("SQL", "SELECT"), ("JSON", "{")]:
        code = app.code(tab, start)
        for _ in range(8):
            if not app.button("Copy").evaluate("button => button == document.activeElement"):
                keys.press("Tab")
        keys.press("Enter")
        expect(app.button("Copied")).to_be_focused()
        assert lab.page.evaluate("navigator.clipboard.readText()") == code
    keys.press("Tab")
    with lab.page.expect_download() as download:
        keys.press("Space")
    assert str(cm.RuleSet.from_json(download.value.path().read_text("utf-8"))[0]) == "age >= 30"


def test_the_focus_outlasts_the_button_that_had_it(lab):
    app = opened_on(lab, "race in ['Black', 'White'] and sex == 'Male' and age >= 30")
    for button, title, near in [
        (app.cards.first.locator(".cm-chip").first, "^race == 'White' and sex", app.cards.first),
        (app.button("Drop").first, "^sex == 'Male' and age", app.all.locator(".cm-cards")),
        (app.button("Drop").last, "^sex == 'Male' edited", app.all.locator(".cm-cards")),
        (app.button("Reset"), "^race in", app.all.locator(".cm-detail")),
    ]:
        button.press("Enter")
        expect(app.title).to_have_text(re.compile(title))
        lab.wait_for_kernel()
        expect(near.locator(":focus:enabled:visible")).to_have_count(1)


@pytest.mark.parametrize("pause", [0, 30, 120])
def test_quick_arrow_presses_all_count(lab, pause):
    def press(control, times):
        control.focus()
        for _ in range(times):
            lab.page.keyboard.press("ArrowRight")
            lab.page.wait_for_timeout(pause)

    app = opened_on(lab, "age >= 30")
    press(app.cards.first.locator(".noUi-handle-lower"), 12)
    expect(app.title).to_contain_text("age >= 42", timeout=15_000)

    app = App(lab, 'cm.explore(df, "income", columns="age", max_length=1)')
    press(app.all.locator(".widget-slider:visible", has_text="Length").locator(".noUi-handle"), 4)
    expect(app.call).to_contain_text("max_length=5", timeout=15_000)


def test_the_lists_search_finds_folded_wordings_and_whole_numbers(lab):
    app = App(lab, 'cm.explore(df.assign(male=df.sex == "Male"), "income", columns=["sex", "male", "age"])')
    search, said = app.all.get_by_placeholder("Search the rules"), app.all.locator(".cm-lines").first
    folded = "male ==" if "sex ==" in said.text_content() else "sex =="
    search.fill(folded)
    expect(said.locator(".cm-under:visible").first).to_contain_text(folded)

    app = opened_on(lab, "age < 50")
    app.all.get_by_placeholder("Search the rules").fill("age < 5")
    expect(app.all).to_contain_text("No rule matches")


def test_messages_stay_true(lab):
    app = App(lab, 'cm.explore(df, "race", columns="age")')
    app.field("Groups").select_option(label="White")
    message = app.all.get_by_role("alert")
    expect(message).to_be_visible()
    said = message.text_content()
    app.field("Groups").select_option(label="White")
    expect(app.field("Groups").locator("option:checked")).not_to_have_text("White")
    lab.wait_for_kernel()
    expect(message).to_have_text(said)

    app = App(lab, 'cm.explore(cm.datasets.load_adult()[:4000], "income", keep="all", max_length=3, top=500)')
    expect(app.all).to_contain_text("move the Rules slider")
    app.slide("Rules", 1)
    expect(app.all).to_contain_text("run this call with a larger top")


def test_headings_keep_their_words_whole_in_a_narrow_window(lab):
    lab.page.set_viewport_size({"width": 900, "height": 1600})
    headings = App(lab, 'cm.explore(df, "income", columns=["age", "sex"])').all.locator(
        ".cm-head .cm-figures > div"
    )
    expect(headings.first).to_be_visible()
    lines = "each => { const text = new Range(); text.selectNodeContents(each); return text.getClientRects().length }"
    assert all(each.evaluate(lines) <= len(each.text_content().split()) for each in headings.all())


def test_a_folded_wording_keeps_its_figures_under_their_headings(lab):
    app = App(lab, 'cm.explore(df.assign(gender=df["sex"]), "income", columns=["sex", "gender"])')
    app.all.locator(".cm-fold:visible").first.click()
    expect(app.all.locator(".cm-under").first).to_be_visible()
    headings, line, wording = (
        app.all.locator(f"{which} .cm-figures").first.locator("> div").all_text_contents()
        for which in (".cm-head", ".cm-chosen", ".cm-under")
    )
    line, wording = (dict(zip(headings, cells, strict=True)) for cells in (line, wording))
    assert wording["explained"] in ("", "-") and wording["rows"] == line["rows"]


def test_from_a_timeline_to_two_months_and_a_breakdown(lab):
    app = App(
        lab,
        f"""import sys; sys.path.append({str(ROOT / "tests")!r})
from every_question import orders
sales = orders()
cm.explore(sales, "spend", between="day", columns=["city", "device"])""",
    )
    expect(app.all.locator(".cm-detail .cm-series")).to_be_visible()
    for month in ("2025-02", "2025-03"):
        app.field("Groups").select_option(label=month)
        expect(app.button(f"{month} ×")).to_be_visible()
    expect(app.call).to_contain_text("groups=['2025-02', '2025-03']")
    expect(app.lines).to_have_count(3)
    all_rows = app.all.locator(".cm-heading .cm-base")
    before = all_rows.text_content()
    app.all.get_by_placeholder("Search the rules").fill("device")
    expect(app.lines).to_have_count(1)
    assert all_rows.text_content() == before
    app.field("Break down by").select_option(label="device")
    expect(app.call).to_contain_text(".breakdown(sales, 'device')")
    app.button("Explain a number").click()
    expect(app.call).to_contain_text("cm.drivers(")
    expect(app.all.locator(".cm-head")).to_contain_text("95% interval")
