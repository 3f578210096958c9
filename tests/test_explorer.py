"""The explorer's logic, driven through its controls without a browser."""

import html
import re
import threading
import warnings

import ipywidgets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from every_question import KINDS, MONTHS, answer_of, orders
from scipy import sparse

import contrastmine as cm
from contrastmine.core.reading.columns import read_column
from contrastmine.core.rules.conditions import value_text
from contrastmine.core.runtime.threads import progress
from contrastmine.views.explorer.advice import in_form_words
from contrastmine.views.explorer.cards import INCLUDED, LEFT_OUT, ONLY
from contrastmine.views.explorer.histograms import Spread
from contrastmine.views.explorer.searches import Call
from contrastmine.views.plots.style import loose_axes


@pytest.fixture(scope="module")
def table():
    """A column of every kind, and a target that depends on several."""
    rng, n = np.random.default_rng(0), 1500
    sizes = ["S", "M", "L", "XL"]
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "fee": np.where(rng.random(n) < 0.1, np.nan, rng.gamma(3, 20, n)).astype(np.float32),
            "도시 <b>": rng.choice(["서울", "<img src=x>", "$5 or $9", "it's", None], n),
            "size": pd.Categorical(rng.choice(sizes, n), sizes, ordered=True),
            "joined": pd.Timestamp("2020-01-01", tz="Asia/Seoul")
            + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "wait": pd.to_timedelta(rng.integers(0, 5000, n), "s"),
            "member": rng.random(n) < 0.4,
            "flag": rng.integers(0, 2, n),
            "digits": rng.integers(10, 999, n).astype(str),
            "huge": 2**60 + rng.integers(0, 1000, n),
            "wild": np.where(rng.random(n) < 0.02, np.inf, rng.normal(size=n)),
            "one": 1,
            "none": np.nan,
            7: rng.normal(size=n),
        }
    )
    chance = 0.1 + 0.5 * (table["age"] >= 50) * table["member"] + 0.25 * (table["도시 <b>"] == "<img src=x>")
    table["spend"] = rng.normal(100 * chance, 10)
    table["left"] = np.where(rng.random(n) < 0.03, None, np.where(rng.random(n) < chance, "yes", "no"))
    return table.set_axis(rng.permutation(n))


def descendants(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from descendants(child)


def screen(widget):
    """All the HTML in a widget."""
    return "".join(each.value for each in descendants(widget) if isinstance(each, ipywidgets.HTML))


def words(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def listed(explorer):
    return [
        line.entry.place.position
        for line in explorer.list.lines
        if line.entry.place and line.entry.place.wording is None
    ]


def card_of(explorer, name):
    return explorer.detail.cards[explorer.selected.columns.index(name)]


def has_slider(card):
    return hasattr(card.editor, "slider") and card.editor.slider.layout.display is None


def edit_at_random(explorer, rng):
    detail = explorer.detail
    unused = [name for name in detail.add.values if name not in explorer.selected.columns]
    if len(explorer.selected.conditions) < rng.integers(1, 4):
        detail.add.choice.chosen = unused[rng.integers(len(unused))]
        return
    card = detail.cards[rng.integers(len(explorer.selected.conditions))]
    if rng.random() < 0.3:
        card.drop.click()
    elif rng.random() < 0.3 and card.missing.layout.display is None:
        card.missing.index = int(rng.integers(3))
    elif rng.random() < 0.3 and card.form.layout.display is None:
        card.form.index = int(rng.integers(len(card.form.values)))
    elif has_slider(card):
        card.editor.slider.value = sorted(rng.choice(card.editor.slider.max + 1, 2, replace=False).tolist())
    elif hasattr(card.editor, "levels") and card.editor.levels.values:
        card.editor.levels.choice.index = int(rng.integers(len(card.editor.levels.choice.values))) + 1
    elif hasattr(card.editor, "first"):
        card.editor.first.index = int(rng.integers(len(card.editor.first.values)))
    elif hasattr(card.editor, "item"):
        card.editor.item.value = str(rng.choice(card.editor.item.options))


def explorer_for(kind, table):
    inputs = table.drop(columns=["left", "spend"])
    if kind == "contrast":
        return cm.explore(table, "left", exclude="spend", max_length=2), table["left"].notna()
    if kind == "given":
        opened = cm.explore(
            table, "left", best="yes", given="flag == 1", exclude="spend", max_length=2, cv=None
        )
        return opened, table["left"].notna() & (table["flag"] == 1)
    if kind == "numeric":
        return cm.explore(table, "spend", max_length=2, cv=None), table["spend"].notna()
    inputs, known = inputs[["age", "fee", "member", "도시 <b>", "size"]], table["left"].notna()
    if kind == "tree":
        tree = cm.DecisionTreeClassifier(max_depth=3).fit(inputs[known], table["left"][known])
        return cm.explore(table, rules=tree.to_rules()), known
    tree = cm.DecisionTreeRegressor(max_depth=3).fit(inputs, table["spend"])
    return cm.explore(table, rules=tree.to_rules()), table["spend"].notna()


@pytest.mark.parametrize("kind", ["contrast", "given", "numeric", "tree", "regression tree"])
def test_after_any_edits_the_screen_and_the_attributes_agree_with_pandas(table, kind):
    before = table.copy()
    (explorer, in_play), rng, tested = explorer_for(kind, table), np.random.default_rng(1), set()
    for _ in range(50):
        edit_at_random(explorer, rng)
        assert explorer.detail.alert.value == "" or re.search(
            "must be below|use Drop", explorer.detail.alert.value
        )
        rule = explorer.selected
        tested |= set(rule.columns)
        expected = table[rule.mask(table) & in_play]
        # A query of pandas 2 cannot name a column that is a number, and the tab says so.
        is_refused = pd.__version__.startswith("2.") and 7 in rule.columns
        for tab in ("Python",) if is_refused else ("Python", "pandas"):
            assert list(pasted(explorer, tab, table=table).index) == list(expected.index)
        assert explorer.rows.equals(expected)
        assert f"rows {len(expected):,}" in words(explorer.detail.heading.value)
        assert explorer.edited == ("untested" in explorer.detail.heading.value)
        if len(expected) and kind in ("contrast", "given", "tree"):
            assert f"{(expected['left'] == 'yes').mean():.1%}" in words(explorer.detail.charts.value)
        elif len(expected) > 1:
            shown = re.search(r"Mean (\S+), against", words(explorer.detail.charts.value))[1]
            assert float(shown) == pytest.approx(expected["spend"].mean(), rel=0.01)
        assert "<img" not in screen(explorer) and "도시 <b>" not in screen(explorer)
    assert len(tested) > 6
    assert table.equals(before)


def test_a_condition_can_be_added_and_dragged_on_every_kind_of_column(table):
    explorer = cm.explore(table, "left", columns="age", max_length=1)
    explorer.detail.cards[0].drop.click()
    for name in explorer.detail.add.values:
        explorer.detail.add.choice.chosen = name
        assert explorer.selected.columns == (name,) and len(explorer.rows) > 0
        card, rule = explorer.detail.cards[0], explorer.selected
        if has_slider(card):
            card.editor.low.value += " "  # Typing a bound as it is shown changes nothing.
            assert explorer.selected == rule
            counts = []
            for step in np.linspace(1, card.editor.slider.max - 1, 4).astype(int).tolist():
                card.editor.slider.value = (step, card.editor.slider.max)
                counts.append(len(explorer.rows))
            assert counts == sorted(counts, reverse=True) and counts[0] > counts[-1] > 0
        assert explorer.detail.alert.value == ""
        card.drop.click()


def test_bounds_and_missing_cells(table):
    explorer = cm.explore(table, "left", columns="age", max_length=1)
    explorer.detail.add.choice.chosen = "fee"
    card_of(explorer, "age").drop.click()
    card = card_of(explorer, "fee")
    card.editor.low.value, card.editor.high.value = "12.345", "80"
    card.editor.slider.value = (card.editor.slider.value[0], card.editor.slider.max)
    assert str(explorer.selected) == "fee >= 12.345"
    card.editor.high.value = "3"
    assert "must be below" in explorer.detail.alert.value and str(explorer.selected) == "fee >= 12.345"
    card.missing.chosen = INCLUDED
    assert str(explorer.selected) == "(fee >= 12.345 or missing)"
    card.missing.chosen = ONLY
    assert explorer.rows.equals(table[table["fee"].isna() & table["left"].notna()])
    card.missing.chosen = LEFT_OUT
    assert str(explorer.selected) == "fee >= 12.345"
    explorer.detail.reset.click()
    assert explorer.selected == explorer.rules[0] and not explorer.edited


def test_what_a_condition_adds(table):
    explorer = cm.explore(table, "left", best="yes", columns=["age", "member"], cv=None)
    known = table[table["left"].notna()]
    gain = (explorer.rows["left"] == "yes").mean() - (known["left"][known["member"]] == "yes").mean()
    assert f"+{100 * gain:.1f} points in the share with left “yes”" in words(
        card_of(explorer, "age").gain.value
    )


def taken(explorer, tab):
    explorer.detail.taken.tabs.value = tab
    return words(re.search("<pre>(.*)</pre>", explorer.detail.taken.text.value, re.S)[1])


def pasted(explorer, tab, search=False, **variables):
    """The rows that a tab's code gives."""
    code = "\n".join(
        line for line in taken(explorer, tab).split("\n") if search or not line.startswith("rules =")
    )
    if tab == "pandas":
        code = re.sub(r"\A(explored = .*\n)?", r"\g<0>rows = ", code)
    exec(code, variables)
    return variables if search else variables["rows"]


def test_the_code_shown_reproduces_the_view(table):
    least = 20  # noqa: F841
    explorer = cm.explore(
        table, "left", order=["no", "yes"], given="age >= @least", columns=["age", "member", 7], cv=None
    )
    explorer.form.sliders["treatments"]["min_support"].chosen = 0.1
    explorer.wait()
    explorer.list.lines[0].fold.click()
    explorer.list.lines[1].button.click()
    assert explorer.selected == explorer.rules.folded(0)[0] and not explorer.edited
    names = pasted(explorer, "Python", search=True, table=table)
    again = eval(words(explorer.detail.taken.text.value).split("again: ")[1], names)
    assert names["rules"] == explorer.rules == again.rules and again.call == explorer.call
    assert names["rule"] == explorer.selected and names["rows"].equals(explorer.rows)


def test_an_edited_rule_leaves_as_untested_json(adult):
    explorer = cm.explore(adult, "income", columns=["age", "sex"])
    card_of(explorer, "age").editor.low.value = "41"
    saved = cm.RuleSet.from_json(taken(explorer, "JSON"))
    assert saved[0] == explorer.selected and "untested" in saved.notes[0]
    assert saved.to_frame()["adjusted_p"].isna().all() and "adjusted p" not in explorer.detail.heading.value


def test_every_control_of_the_form_reaches_the_miner(table):
    explorer = cm.explore(table)
    controls = explorer.form
    assert explorer.rules is None and explorer.selected is None and "Choose a target" in explorer.alert.value
    controls.target.chosen = "size"
    controls.groups.choice.chosen = "XL"
    assert "second group" in explorer.alert.value and explorer.rules is None
    controls.groups.choice.chosen = "S"
    controls.columns.way.chosen = "columns"
    controls.columns.some.choice.chosen = 7
    options = {"max_length": 1, "min_deviation": 0.02, "alpha": None, "top": 5}
    for name, value in options.items():
        controls.sliders["contrast_sets"][name].chosen = value
    explorer.wait()
    assert len(explorer.rules)
    assert explorer.rules == cm.contrast_sets(table, "size", groups=["XL", "S"], columns=[7], **options)
    controls.columns.some.choice.chosen = "age"
    controls.target.chosen = "spend"
    assert explorer.wait(60) and explorer.rules == cm.drivers(table, "spend", columns=[7, "age"])
    controls.question.value = "treatments"
    controls.wanted.chosen = "low"
    explorer.wait()
    assert explorer.rules == cm.treatments(table, "spend", best="low", columns=[7, "age"])
    assert all(note in words(explorer.summary.value) for note in explorer.rules.notes)


def test_the_rare_settings_stay_out_of_the_way_until_they_are_set(table):
    def in_view():
        return [each.name for each in controls.rare if each.layout.display is None]

    explorer = cm.explore(table, "left", columns=["age", "member"], focus="no")
    controls = explorer.form
    assert in_view() == ["focus"]
    controls.more.click()
    assert in_view() == ["given", "focus", "counts", "weights", "unit", "adjust"]
    controls.given.value = "fee is not missing"
    controls.more.click()
    assert explorer.wait(60) and in_view() == ["given", "focus"]
    given = cm.Rule.parse("fee is not missing", table)
    assert explorer.rules == cm.contrast_sets(
        table, "left", columns=["age", "member"], focus="no", given=given
    )
    assert pasted(explorer, "Python", search=True, table=table)["rules"] == explorer.rules

    controls.question.value = "treatments"
    assert explorer.wait(60) and "given fee is not missing" in words(explorer.summary.value)
    assert "not used by this question: focus." in screen(controls)
    controls.given.value = "agee > 3"
    assert "“Only rows where”" in explorer.alert.value and "'age'" in words(explorer.alert.value)
    assert explorer.rules is None


@pytest.mark.parametrize("question", ["contrast_sets", "treatments"])
@pytest.mark.parametrize(
    ("setting", "name"), [("counts", "n"), ("weights", "n"), ("unit", "who"), ("adjust", "size")]
)
def test_counted_weighted_and_repeated_rows(table, question, setting, name):
    rows = table[["age", "member", "size", "left"]].assign(
        n=1 + table["age"] % 4, who=np.arange(len(table)) // 3
    )
    explorer = cm.explore(rows, "left", question=question, columns=["age", "member"])
    control = getattr(explorer.form, setting)
    getattr(control, "choice", control).chosen = name
    assert explorer.wait(60) and f"{setting}={[name] if setting == 'adjust' else name!r}" in explorer.call
    assert explorer.rules == eval(explorer.call) and name not in explorer.detail.add.values
    card_of(explorer, "age").editor.low.value = "45"
    matching = explorer.rows
    rate = f"{np.average(matching['left'] == 'yes', weights=matching['n'] if name == 'n' else None):.1%}"
    assert f"yes rate {rate}" in words(explorer.detail.heading.value) and rate in words(
        explorer.detail.charts.value
    )
    assert (
        explorer.detail.alert.value == ""
        and np.isnan(explorer.figures.to_frame().get("adjusted_p", np.nan)).all()
    )
    explorer.detail.pin.click()
    assert ("with size held equal" if setting == "adjust" else f" is {rate}, against") in explorer.report()
    text = cm.report(explorer.rules, rows)
    assert "counted again" not in text and cm.plot(explorer.rules[0], loose_axes()).has_data()


def test_edits_can_be_undone_and_are_kept(table):
    explorer = cm.explore(table, "left", columns=["age", "member"], keep="all")
    detail, steps = explorer.detail, [explorer.selected]
    for name in ("fee", "joined", "joined"):
        detail.add.choice.chosen = name
        steps.append(explorer.selected)
    assert str(steps[-1].conditions[-1]).startswith("hour(joined)")
    explorer.select(1)
    detail.pin.click()
    explorer.form.target.chosen = "one"  # A search that fails.
    assert explorer.wait(60) and explorer.selected is None and len(explorer.pinned) == 1
    assert steps[-1].to_python("table") in words(explorer.saved_html())
    assert explorer.report().count("<article>") == 1

    explorer.results.shelf.items[0].button.click()
    assert explorer.rows.equals(table[steps[-1].mask(table) & table["left"].notna()])
    detail.reset.click()
    assert not explorer.edited
    for step in reversed(steps):
        detail.undo.click()
        assert explorer.selected == step
    assert detail.undo.disabled


def test_a_late_click_removes_nothing_else(table):
    explorer = cm.explore(table, "left", columns=["age", "member", "size"], max_length=1)
    explorer.detail.add.choice.chosen = "fee"
    for button in [explorer.detail.cards[0].drop] * 2:
        button.click()
    assert explorer.selected.columns == ("fee",)


def test_sorting_searching_and_paging_agree_with_the_frame(adult):
    rules = cm.contrast_sets(adult, "income", columns=["age", "sex", "race"], keep="all", top=None)
    explorer, frame = cm.explore(adult, rules=rules), rules.to_frame()
    tools = explorer.list
    tools.search.value = "FEMALE white"
    tools.names.choice.chosen = "age"
    tools.sort.chosen = "rows"
    tools.direction.click()
    tools.pager.next.click()
    wanted = (
        frame["rule"].str.lower().map(lambda text: all(word in text for word in ("female", "white", "age")))
    )
    expected = frame[wanted].sort_values("rows", kind="stable").index
    assert len(expected) > 20 and listed(explorer) == list(expected[10:20])
    tools.pager.page.value = 10**6
    assert listed(explorer)[-1] == expected[-1] and tools.pager.next.disabled
    tools.lines[0].button.click()
    assert explorer.selected == rules[listed(explorer)[0]]
    tools.search.value = "no such thing"
    assert listed(explorer) == [] and "No rule matches" in screen(tools)


def test_all_folded_wordings_can_be_reached(adult):
    copies = {f"sex {number}": adult["sex"] for number in range(7)}
    explorer = cm.explore(pd.DataFrame(copies | {"income": adult["income"]}), "income")
    lines, seen, folded = explorer.list.lines, [], explorer.rules.folded(0)
    assert len(folded) > 5
    lines[0].fold.click()
    for _ in range(0, len(folded), 5):
        shown = [
            line.entry.place for line in lines if line.entry.place and line.entry.place.wording is not None
        ]
        seen += [place.within(explorer.rules)[0] for place in shown]
        lines[1 + len(shown)].button.click()
    assert seen == list(folded)


def test_an_old_result_never_replaces_a_newer_one(table, monkeypatch):
    explorer = cm.explore(table, "left", columns="age")
    started, release, run = threading.Event(), threading.Event(), Call.run

    def slow_first(call, data):
        result = run(call, data)
        if call.options["max_length"] == 1:
            started.set()
            release.wait(60)
        return result

    monkeypatch.setattr(Call, "run", slow_first)
    shown, slider = [], explorer.form.sliders["contrast_sets"]["max_length"]
    explorer.summary.observe(lambda _: shown.append(explorer.call), "value")
    slider.chosen = 1
    assert started.wait(60)
    explorer.list.lines[0].button.click()  # The widget still answers.
    slider.chosen = 2
    release.set()
    assert explorer.wait(60)
    assert shown == ["cm.contrast_sets(table, 'left', columns=['age'], max_length=2)"]


def test_long_work_shows_progress_and_can_be_stopped(table, monkeypatch):
    explorer, moved, ended = cm.explore(table, "left", columns="age"), threading.Event(), threading.Event()

    def endless(call, data):
        try:
            with progress("Searching") as report:
                while not ended.wait(0.01):
                    report(0.4)
        finally:
            ended.set()

    monkeypatch.setattr(Call, "run", endless)
    explorer.background.bar.observe(lambda _: moved.set(), "value")
    explorer.form.sliders["contrast_sets"]["max_length"].chosen = 1
    assert moved.wait(60) and explorer.background.bar.value == 0.4
    explorer.background.stop.click()
    assert ended.wait(60) and explorer.call == "cm.contrast_sets(table, 'left', columns=['age'])"
    monkeypatch.undo()
    explorer.background.again.click()
    assert explorer.wait(60) and explorer.call.endswith("max_length=1)")


def test_errors_and_doubts_are_shown_in_the_widget(table):
    explorer = cm.explore(table.assign(answer=np.resize(["Yes", "yes", "No"], len(table))))
    with warnings.catch_warnings():
        warnings.simplefilter("error", cm.DataWarning)
        explorer.form.target.chosen = "one"
        explorer.wait()
        assert "only one group" in explorer.alert.value and explorer.rules is None
        explorer.form.target.chosen = "left"
        explorer.wait()
    assert explorer.alert.value == "" and "letter case" in explorer.summary.value


def test_nothing_found_says_why():
    explorer = cm.explore(cm.datasets.load_supermarket(), "purpose", groups=["cookout", "anniversary"])
    assert "too few" in explorer.summary.value and explorer.selected is None and explorer.rows is None


def test_two_explorers_are_independent_and_closing_frees_one(table):
    first = cm.explore(table, "left", columns="age")
    before = set(ipywidgets.widgets.widget._instances)
    second = cm.explore(table, "left", columns="age")
    second.detail.cards[0].drop.click()
    assert second.edited and not first.edited
    second.close()
    assert set(ipywidgets.widgets.widget._instances) <= before


@pytest.mark.parametrize("convert", [pl.from_arrow, pa.table])
def test_polars_and_arrow_tables(adult, convert):
    few = adult[["age", "occupation", "income"]]
    explorer, expected = cm.explore(convert(pa.Table.from_pandas(few)), "income"), cm.explore(few, "income")
    assert explorer.rules == expected.rules
    assert explorer.detail.charts.value == expected.detail.charts.value


def test_rules_from_other_data_are_counted_again(adult):
    rules = cm.contrast_sets(adult[:5000], "income", columns=["age", "sex"])
    assert cm.explore(adult[:5000], rules=rules).rules is rules
    explorer = cm.explore(adult[5000:], "income", rules=cm.RuleSet.from_json(rules.to_json()))
    assert explorer.rules == rules.evaluate(adult[5000:]) and "other data" in explorer.summary.value


def test_more_groups_than_can_be_drawn():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 30, 3000)
    explorer = cm.explore(pd.DataFrame({"g": group, "x": group + rng.normal(size=3000)}), "g")
    assert "(11 others)" in explorer.detail.charts.value
    assert len(set(re.findall(r"background:(#\w{6})\b", explorer.detail.charts.value))) > 3


@pytest.fixture(scope="module")
def one_hot():
    rng = np.random.default_rng(0)
    held = rng.random((800, 6)) < 0.3
    held[:, 1] |= held[:, 0] & (rng.random(800) < 0.8)
    held[:, 4] |= held[:, 2] & held[:, 3]
    return pd.DataFrame(held, columns=["milk", "bread", "<i>jam", "tea", "cake", "soap"])


def as_lists(one_hot):
    return [list(one_hot.columns[row]) for row in one_hot.to_numpy()]


BASKET_FORMS = {
    "lists": as_lists,
    "generator": lambda table: iter(as_lists(table)),
    "series": lambda table: pd.Series(as_lists(table)),
    "polars lists": lambda table: pl.Series(as_lists(table)),
    "one-hot": lambda table: table,
    "polars one-hot": pl.from_pandas,
    "sparse": lambda table: sparse.csr_array(table.to_numpy()),
}


@pytest.mark.parametrize("shape", BASKET_FORMS)
@pytest.mark.parametrize("mined", [True, False])
def test_association_rules_from_baskets_in_any_form(one_hot, shape, mined):
    table = one_hot.set_axis(range(6), axis=1) if shape == "sparse" else one_hot
    _, _, jam, tea, cake, soap = table.columns
    rules = cm.association_rules(BASKET_FORMS[shape](table))
    explorer = cm.explore(BASKET_FORMS[shape](table), rules=rules if mined else None)
    assert explorer.rules == rules and "<i>jam" not in screen(explorer)

    explorer.list.names.choice.chosen = cake
    assert listed(explorer) == [
        i for i, rule in enumerate(rules) if cake in (*rule.columns, rule.consequent.column)
    ]
    explorer.list.side.chosen = "as the consequent"
    assert listed(explorer) == [i for i, rule in enumerate(rules) if rule.consequent.column == cake]

    explorer.select(next(i for i, rule in enumerate(rules) if set(rule.columns) == {jam, tea}))
    card_of(explorer, tea).drop.click()
    explorer.detail.add.choice.chosen = soap
    matching = table[table[jam] & table[soap]]
    assert list(explorer.rows.index) == list(matching.index)
    assert f"confidence {matching[cake].mean():.1%}" in words(explorer.detail.heading.value)
    assert explorer.detail.alert.value == ""


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"target": "lef"}, ValueError, "Did you mean 'left'"),
        ({"target": "left", "exclude": "agee"}, ValueError, "Did you mean 'age'"),
        ({"target": "left", "groups": ["yes", "noo"]}, ValueError, "no value 'noo'"),
        ({"target": "left", "best": "maybe"}, ValueError, "no value 'maybe'"),
        ({"target": "left", "max_lenght": 2}, TypeError, "Did you mean 'max_length'"),
        ({"target": "left", "best": "yes", "groups": ["yes", "no"]}, TypeError, "takes all of"),
        ({"target": "left", "alpha": "0.05"}, ValueError, "alpha must"),
        ({"target": "left", "max_length": 0}, ValueError, "max_length must"),
        ({"target": "left", "question": "trees"}, ValueError, "question must"),
        ({"best": "yes"}, TypeError, "pass the target"),
        ({"rules": "age > 3"}, TypeError, "must be a RuleSet"),
    ],
)
def test_bad_arguments_are_refused_by_name(table, arguments, error, message):
    with pytest.raises(error, match=message):
        cm.explore(table, **arguments)


def test_bad_data_is_refused(table):
    rules = cm.contrast_sets(table, "left", columns="age")
    with pytest.raises(TypeError, match="holds no data"):
        cm.explore(rules)
    with pytest.raises(ValueError, match="'left', which the table lacks"):
        cm.explore(table[["age"]], rules=rules)
    with pytest.raises(ValueError, match="no rows"):
        cm.explore(table[:0])
    with pytest.raises(TypeError, match="Load a file"):
        cm.explore("table.csv")


@pytest.mark.parametrize(
    ("cells", "text", "bound"),
    [
        (["13/01/2024", "05/06/2024"], "3.4.2024", "2024-04-03"),
        (["01/13/2024", "05/06/2024"], "03/04/2024", "2024-03-04"),
        (["13/01/2024", "05/06/2024"], "2024-03-04 09:30", "2024-03-04 09:30"),
        (["2024-01-13", "2024-06-05"], "25/03/2024", "2024-03-25"),
        (["2024-01-13", "2024-06-05"], "March 2024", "2024-03-01"),
        (["2024-01-13", "2024-06-05"], "2024", "2024-01-01"),
        (["2024-01-13", "2024-06-05"], "03/04/2024", None),
        (["2024-01-13", "2024-06-05"], "March", None),
        (["2024-01-13", "2024-06-05"], "9:30", None),
        (["09:00", "18:00"], "6:30 PM", "18:30:00"),
        (["09:00", "18:00"], "90min", "01:30:00"),
        (["09:00", "18:00"], "5", None),
        (["09:00", "18:00"], "2024-03-01", None),
        ([1, 5000], "-1,234.5", "-1234.5"),
        ([1, 5000], "1,5", None),
        ([1, 5000], "0,125", None),
    ],
)
def test_a_typed_bound_has_one_reading_or_is_refused(cells, text, bound):
    spread = Spread(read_column(pd.Series(cells, name="x")), np.zeros(2, np.int32), 1)
    if bound is None:
        with pytest.raises(ValueError, match="such as"):
            spread.typed(text)
    else:
        assert value_text(spread.typed(text)) == bound


@pytest.mark.parametrize("kind", KINDS)
def test_every_question_can_be_sorted_edited_exported_and_pinned(kind):
    rules, table = answer_of(kind)
    explorer = cm.explore(table, rules=rules)
    assert explorer.rules is rules and "<i>$" not in screen(explorer)
    if not rules:
        assert "cm-whole" in explorer.summary.value and "no rules" not in explorer.summary.value
        return
    for key in explorer.list.sort.values:
        explorer.list.sort.chosen = key
        assert explorer.alert.value == ""
    explorer.select(-1)
    detail = explorer.detail
    detail.add.choice.chosen = next(name for name in ("plan", "flat", "arm_a") if name in detail.add.values)
    detail.pin.click()
    assert explorer.edited and detail.alert.value == "" and "by chance</small>" not in explorer.report()
    owner = [name for name in ("arm", "group", "start") if name in rules.to_frame()]
    assert explorer.figures.to_frame()[owner].values.tolist() == rules[-1:].to_frame()[owner].values.tolist()
    if kind != "baskets":
        for tab in ("Python", "pandas"):
            assert pasted(explorer, tab, table=table).equals(explorer.rows)


def test_the_form_asks_for_a_timeline_periods_arms_and_drivers():
    table = orders()
    explorer = cm.explore(table, "spend", between="day", columns=["city"])
    form = explorer.form
    assert explorer.rules.question.kind == "timeline" and form.periods.values[1:3] == MONTHS
    for grain in ("weeks", "quarters"):
        form.periods.grain.chosen = grain
        for period in form.periods.values[-2:]:
            form.periods.choice.chosen = period
        assert explorer.wait(60) and explorer.rules.question.periods.names == form.periods.values[-2:]
        assert eval(explorer.call) == explorer.rules
    form.between.chosen = "arm"
    for arm in ("control", "a", "b"):
        form.periods.choice.chosen = arm
    assert explorer.wait(60) and explorer.rules.question.kind == "arms"
    form.question.value = "drivers"
    assert explorer.wait(60) and explorer.rules == cm.drivers(table, "spend", columns=["city"])
    explorer.results.by.chosen = "device"
    assert explorer.call.endswith(".breakdown(table, 'device')") and explorer.rules == eval(explorer.call)


@pytest.mark.parametrize("groups", [MONTHS, [pd.Period(month) for month in MONTHS]])
@pytest.mark.parametrize(
    "stored",
    [
        lambda day: day.dt.tz_localize("Asia/Seoul"),
        lambda day: day.dt.to_period("M"),
        lambda day: day.astype(str),
    ],
)
def test_months_can_be_passed_however_the_dates_are_stored(groups, stored):
    table = orders().assign(day=stored(orders()["day"]))
    explorer = cm.explore(table, "spend", between="day", groups=groups, columns=["city"])
    assert explorer.rules == cm.changes(table, "spend", "day", groups=groups, columns=["city"])
    in_months = orders()["day"].dt.month.isin([2, 3])
    assert explorer.rows.equals(table[explorer.selected.mask(table) & in_months])
    assert pasted(explorer, "Python", table=table).equals(explorer.rows)


def test_a_unit_of_several_columns():
    table = orders().assign(number=np.arange(12000) // 40)
    explorer = cm.explore(table, "bought", columns=["age"], unit=["city", "number"])
    assert "unit=['city', 'number']" in explorer.call and explorer.rules == eval(explorer.call)


def test_pins_of_one_question_make_one_section_that_adds_up():
    table = orders()
    explorer = cm.explore(table, "spend", between="day", groups=MONTHS, columns=["city"])
    explorer.detail.pin.click()
    explorer.form.columns.some.choice.chosen = "device"
    assert explorer.wait(60)
    explorer.select(next(place for place, rule in enumerate(explorer.rules) if "device" in rule.columns))
    explorer.detail.pin.click()
    page = explorer.report()
    assert (page.count("<main>"), page.count("<article>")) == (1, 2) and "All other rows" in page
    parts = re.findall(r"makes? ([-+\d.]+) of the whole", page)
    assert len(parts) == 3 and sum(map(float, parts)) == pytest.approx(
        explorer.rules.overall["change"], abs=0.15
    )


def test_the_tree_board_holds_out_the_end_of_a_series():
    rng, day = np.random.default_rng(0), np.arange(3000) // 10
    level = np.sin(np.arange(300) / 7)[day]
    table = pd.DataFrame(
        {"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"), "x": rng.random(3000)}
    )
    board = cm.explore_tree(table.assign(y=level + rng.normal(0, 0.5, 3000) > 0), "y")
    assert "forward in time" in board.table.value


def test_a_continuous_number_opens_on_its_drivers():
    table = orders()[["age", "city", "price"]]
    assert cm.explore(table, "price").call == "cm.drivers(table, 'price')"
    assert cm.explore(table, "price", best="low").call == "cm.treatments(table, 'price', best='low')"


@pytest.mark.parametrize(
    "message",
    [
        "Use fewer columns or bins, a lower max_length, or the defaults for top, search and correction.",
        'alpha=0.001 would need 10,000 permutations. Use correction="layered".',
        "bins names 'city', whose values have no order.",
        'Get more rows, or pass alpha=None, keep="all" to list differences without testing them.',
        'A timeline of a sum cannot hold columns equal. Drop adjust, or agg="sum".',
        "Raise min_support, lower max_length or set top.",
    ],
)
def test_advice_names_controls_and_no_arguments(message):
    assert not re.search(r"\w=|\w_\w|\b(bins|correction|adjust|top|alpha)\b", in_form_words(message))


def test_a_condition_is_judged_by_the_group_that_its_rule_marks():
    table = orders()
    explorer = cm.explore(table, "plan", columns=["age"], keep="all", max_length=1)
    group = explorer.rules.to_frame()["group"][0]
    said = words(explorer.detail.cards[0].gain.value)
    assert f"plan “{group}”" in said and f"Without it: {(table['plan'] == group).mean():.1%}" in said
