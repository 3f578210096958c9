"""`cm.report`: a page for someone who has no Python."""

import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from every_question import KINDS, answer_of, orders
from lab import CHROMIUM, OFFLINE, ROOT
from playwright.sync_api import sync_playwright

import contrastmine as cm
from contrastmine.views.report.answer import answer_words
from contrastmine.views.report.whole import whole_picture
from contrastmine.views.report.words import rule_words


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.text += text


@pytest.fixture(scope="module")
def people(adult):
    return adult[["age", "sex", "relationship", "hours-per-week", "income"]][:5000]


def test_each_line_is_told_with_the_rates_that_pandas_gives(people):
    rules = cm.treatments(people, "income", best=">50K", max_length=2)
    text, rich = Page(cm.report(rules, people)).text, people["income"] == ">50K"
    assert len(rules) and all(note in text for note in rules.notes)
    for number, rule in enumerate(rules, 1):
        mask = rule.mask(people)
        finding = f"{mask.mean():.1%} of all rows are like this. There, the share with income “>50K” is "
        finding += f"{rich[mask].mean():.1%}"
        assert f"{number}. {rule_words(rule)} {finding}, against {rich.mean():.1%} overall." in text
    assert (
        "cm.treatments(data, 'income', best='>50K', max_length=2)" in text
        and "rows that the search did not see" in text
    )


def test_every_kind_of_rule_has_a_report(people):
    inputs, baskets = people.drop(columns=["income", "age"]), pd.get_dummies(people[["sex", "relationship"]])
    for rules, data in [
        (cm.contrast_sets(people, "relationship", max_length=1), people),
        (cm.treatments(people, "age", best="low", max_length=1, cv=None), people),
        (cm.DecisionTreeClassifier(max_depth=2).fit(inputs, people["income"]).to_rules(), people),
        (cm.DecisionTreeRegressor(max_depth=2).fit(inputs, people["age"]).to_rules(), people),
        (cm.changes(people, "hours-per-week", "sex"), people),
        (cm.association_rules(baskets), baskets),
    ]:
        html = cm.report(rules, data)
        assert html.count("<article>") == min(len(rules), 30) > 0 and "nan" not in Page(html).text.split()
        assert ("Nothing was found" in cm.report(rules[:0], data)) == (rules.question.kind != "change")


def test_it_stands_alone_holds_no_rows_and_keeps_text_as_text(people):
    name, level = "<script>alert(1)</script>", '</title><img src="//example.invalid/x"> $5 & 한'
    table = people.assign(who=[f"person-{n}" for n in range(5000)], income=people["income"].astype(object))
    table = table.replace({"income": {">50K": level}}).rename(columns={"relationship": name})
    html = cm.report(cm.contrast_sets(table, "income", max_length=1), table)
    page = Page(html)
    assert name in page.text and level in page.text and "person-" not in html and html.isascii()
    assert not page.tags & {"script", "img", "link", "iframe", "a", "object"}
    assert page.attributes <= {"class", "style", "lang", "charset", "name", "content", "http-equiv"}
    assert not re.search(r"url\(|@import", html)


def test_rules_from_other_data_are_counted_again(people, adult):
    rules, other = cm.treatments(people, "income", best=">50K", max_length=1, cv=None), adult[5000:9000]
    text = Page(cm.report(rules, other)).text
    assert (
        "counted again" in text and f"{np.mean(other['income'][rules[0].mask(other)] == '>50K'):.1%}" in text
    )


def test_some_lines_of_a_list_keep_their_figures(people):
    rules = cm.changes(people, "hours-per-week", "sex", alpha=None)
    assert len(rules) > 1 and "counted again" not in cm.report(rules[1:], people)


def test_conditions_in_words():
    log = pd.DataFrame(
        {"at": pd.to_datetime(["2025-03-01 10:00"]), "note": ["disk full"], "os": ["ios"], "n": [1.5]}
    )
    said = {
        "hour(at) in 22:00..05:59 and weekday(at) in Sat..Sun": (
            "at is between 22:00 and 05:59, and at is on a Saturday to Sunday"
        ),
        "at >= 2025-03-01 and n < 2": "at is on or after 2025-03-01, and n is below 2",
        "note does not contain 'disk' and n is missing": "note does not contain “disk”, and n is missing",
        "(os != 'ios' or missing)": "os is not “ios” (or is missing)",
    }
    assert {text: rule_words(cm.Rule.parse(text, log)) for text in said} == said


def test_bad_arguments(people):
    rules = cm.contrast_sets(people, "income", max_length=1)
    with pytest.raises(TypeError, match="must be a RuleSet"):
        cm.report(people, rules)
    with pytest.raises(ValueError, match="'income', which the table lacks"):
        cm.report(rules, people[["age"]])


def answer_in(html):
    return Page(re.search('<p class="answer">(.*?)</p>', html)[1]).text


@pytest.mark.parametrize("kind", KINDS)
def test_it_opens_with_the_answer_and_speaks_no_python(kind):
    html = cm.report(*answer_of(kind))
    assert len(re.split(r"\. (?=[A-Z])", answer_in(html))) in (2, 3) and "<i>$" not in html
    before_the_lines = html.partition("<body>")[2].partition("<article>")[0]
    assert before_the_lines.index('"answer"') < before_the_lines.index('"cm-whole"')
    text = re.sub("<pre>.*</pre>|<[^>]*>", " ", html.partition("<body>")[2])
    assert not re.search(r"\w\(\)|\w=(?!True|False)|[a-z]_(?:p|support)\b|\de[-+]\d|\.\d{6}|\bnan\b", text)
    assert not re.search("Nothing was found|counted again|Only some lines", text)


def test_nothing_is_cut_on_a_phone_or_on_paper(needs):
    needs(CHROMIUM, "chromium on the PATH, or its location in CHROMIUM")
    outside = """[...document.querySelectorAll('body *:not(svg *)')].filter(each =>
        each.getBoundingClientRect().right > innerWidth ||
        (each.clientWidth && each.scrollWidth > each.clientWidth + 1)).map(each => each.outerHTML.slice(0, 200))"""
    long = (
        orders().rename(columns={"city": "a_name_with_no_spaces_" * 4}).drop(columns=["day", "flat", "even"])
    )
    pages = [*map(answer_of, KINDS), (cm.drivers(long, "price"), long)]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE).new_page()
        for rules, data in pages:
            page.set_content(cm.report(rules, data))
            for media, width in [("screen", 390), ("print", 672)]:
                page.emulate_media(media=media)
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate(outside) == []


def test_a_change_leads_with_all_rows_and_like_rows():
    rng = np.random.default_rng(0)
    week = rng.integers(0, 2, 8000)
    arm = rng.random(8000) < 0.2 + 0.6 * week
    ramped = pd.DataFrame({"week": week, "arm": arm, "y": rng.normal(20 + arm - 5.0 * week)})
    rules = cm.changes(ramped, "y", "arm")
    whole, like, _ = answer_in(cm.report(rules, ramped)).split(". ")
    said = [float(each) for each in re.findall(r" ([-+][\d.]+|0\b)", f"{whole} {like}")]
    names = ["change", "low", "high", "effect", "effect_low", "effect_high"]
    assert like.startswith("Between like rows") and np.allclose(said, rules.overall[names], atol=0.05)
    assert "like rows" not in answer_in(cm.report(*answer_of("even change")))
    assert answer_in(cm.report(*answer_of("adjusted change"))).startswith("Between like rows")


def test_with_adjust_the_sentence_is_the_adjusted_one():
    rng = np.random.default_rng(0)
    severe = rng.random(8000) < 0.5
    treated = rng.random(8000) < 0.15 + 0.7 * severe
    died = rng.random(8000) < 0.2 + 0.5 * severe - 0.15 * treated
    table = pd.DataFrame({"severe": severe, "treated": treated, "died": died})
    assert died[treated].mean() > died.mean()
    answer = answer_in(cm.report(cm.contrast_sets(table, "died", focus=True, adjust="severe"), table))
    assert re.match(r"Where treated is (True.* by -|False.* by \+)1\d\.\d points.*severe held equal", answer)


def effects_in(html):
    return re.findall(r"<small>(?:effect[^<]*|95% interval|by chance)</small> <b>(.*?)</b>", html)


@pytest.mark.parametrize("kind", ["drivers", "profiles", "change"])
def test_a_sliced_or_pinned_line_has_the_effect_that_it_has_alone(kind):
    rules, table = answer_of(kind)
    for position in range(len(rules)):
        alone = rules[[position]].evaluate(table).listing().lines[0]
        explorer = cm.explore(table, rules=rules)
        explorer.select(position)
        explorer.detail.pin.click()
        for html in (cm.report(rules[[position]], table), explorer.report()):
            assert effects_in(html)[0] == alone.cells["effect"].text
            assert alone.cells["effect"].interval in html


def test_a_slice_says_what_is_held_equal_and_gives_no_recipe():
    rules, table = answer_of("drivers")
    html = cm.report(rules[1:], table)
    assert "worked out again without the others" in html and "accounting for" not in html
    for text in (html, repr(rules[1:])):
        assert "Only some lines" in text and "To predict" not in text
    assert "To predict" in repr(rules[::-1])


def test_a_slice_of_a_change_keeps_the_change_between_like_rows():
    rules, table = answer_of("change")
    whole, some = (answer_in(cm.report(each, table)).split(". ")[0] for each in (rules, rules[1:]))
    assert whole == some and rules[1:].overall.equals(rules.overall)


def test_each_arm_is_told_against_the_base():
    rules = cm.changes(
        orders(), "flat", "arm", groups=["control", "a", "b"], columns=["city"], adjust="device"
    )
    text = Page(cm.report(rules, orders())).text
    assert "2. All rows: “b” against “control”" in text and "change in the mean flat in “b” is " in text
    assert "other rows in" not in text and "these, " not in text and "over 1 in 2" in text


def test_a_move_is_on_a_day_or_lasts_to_the_end():
    table = orders().query("day < '2025-02-01'")
    table = table.assign(flat=table["flat"] + 9 * (table["day"] == "2025-01-15"))
    assert " on 2025-01-15, against" in cm.report(cm.changes(table, "flat", "day", columns=["city"]), table)
    assert "<small>to</small> <b>the end</b>" in cm.report(*answer_of("timeline"))


def test_an_explorer_with_no_rules_says_what_is_missing():
    with pytest.raises(ValueError, match="Under Groups"):
        cm.explore(orders(), "spend", between="arm").report()


def test_a_prediction_adds_up_from_the_page():
    rules, table = answer_of("drivers")
    html = cm.report(rules, table)
    start = re.search(r"start from ([\d,]+),", html)[1]
    effects = re.findall("<small>effect</small> <b>(.*?)</b>", html)
    numbers = [float(text.replace(",", "")) for text in (start, *effects)]
    design = np.column_stack([np.ones(len(table)), rules.transform(table)])
    assert np.allclose(numbers, np.linalg.lstsq(design, table["price"])[0], atol=1)


def test_the_odds_multiply_up_from_the_page():
    rules, table = answer_of("drivers of a chance")
    text = Page(cm.report(rules, table)).text
    start, factors = (
        re.search(r"odds of ([\d.]+)", text)[1],
        re.findall(r"([\d.]+) for line \d", text),
    )
    odds = float(start) * np.where(rules.transform(table), np.array(factors, float), 1).prod(axis=1)
    assert np.allclose(odds / (1 + odds), rules.predict(table), atol=0.005)


def others_in(rules, table):
    return Page(cm.report(rules, table).partition('<div class="others">')[2].partition("</div>")[0]).text


def test_all_other_rows_have_the_figures_that_pandas_gives():
    table = orders()
    leaves, profiles, arms, moves = (
        answer_of(kind)[0] for kind in ("leaves", "profiles", "arms", "timeline")
    )

    def rest(rules):
        return table[~rules.transform(table).any(axis=1)]

    assert others_in(leaves, table) == ""
    assert f"the mean price is {rest(leaves[:2])['price'].mean():,.0f}" in others_in(leaves[:2], table)
    for group, lines in profiles.to_frame().groupby("group"):
        share = (rest(profiles[list(lines.index)])["plan"] == group).mean()
        assert f"the share with plan “{group}” is {share:.1%}" in others_in(profiles, table)
    bought = rest(arms[arms.lengths > 0]).groupby("arm")["bought"].mean()
    assert f"{bought['b']:.1%} in “b”, against {bought['control']:.1%} in" in others_in(arms, table)
    said = re.search(r"is ([\d.]+) from 2025-03-01 on", others_in(moves[:1], table))[1]
    assert float(said) == pytest.approx(rest(moves[:1]).query("day >= '2025-03'")["spend"].mean(), abs=0.05)


@pytest.mark.parametrize("kind", ["treatments", "drivers", "change", "timeline", "leaves"])
def test_a_tiny_metric_has_no_exponents(kind):
    table = orders().assign(price=orders()["price"] * 1e-12, spend=orders()["spend"] * 1e-9)
    text = Page(cm.report(KINDS[kind](table), table).partition("<body>")[2]).text
    assert "0.0000000" in text and not re.search(r"\de[-+]\d", text)


def test_a_breakdown_by_a_held_column_says_why_it_has_no_effects():
    table = orders()
    parts = cm.drivers(table, "price", columns=["age"], adjust="city").breakdown(table, "city")
    assert "'city' is held equal" in repr(parts) and parts.to_frame()["adjusted_p"].isna().all()
    seoul = table["price"][table["city"] == "Seoul"].mean()
    assert f"the mean price is {seoul:,.0f}" in answer_in(cm.report(parts, table))


def test_a_sure_effect_has_the_digits_of_its_mean():
    table = orders().assign(price=lambda each: 108561.3 * (each["device"] == "phone") + each["flat"])
    means = table.groupby("device")["price"].mean()
    (line, *_) = cm.drivers(table, "price", columns=["device"]).listing().lines
    assert line.effect.text[1:] == f"{means['phone'] - means['desk']:,.0f}"


def test_a_profile_of_one_column_is_no_breakdown():
    assert "<h1>What tells" in cm.report(*answer_of("profiles"))


def test_each_condition_is_matched_once(monkeypatch):
    table = orders().assign(note=np.where(orders()["age"] < 30, "paid late again", "paid on time"))
    rule = cm.Rule.parse("note contains 'late'", table)
    rules, calls = cm.RuleSet.of([rule], answer_of("contrast")[0].question, table), []
    matches = type(rule.conditions[0]).matches
    monkeypatch.setattr(type(rule.conditions[0]), "matches", lambda *each: calls.append(1) or matches(*each))
    assert "All other rows" in cm.report(rules, table) and len(calls) == 1


def test_a_table_of_totals_and_a_multiindex_are_not_counted_again():
    table = (
        orders().assign(month=orders()["day"].dt.month, n=1 + orders()["age"] % 3).query("month in [2, 3]")
    )
    totals = table.groupby(["month", "city", "device", "arm"], as_index=False)[["spend", "n"]].sum()
    nested = table[["age", "price"]].set_axis(
        pd.MultiIndex.from_tuples([("x", "age"), ("y", "price")]), axis=1
    )
    for rules, data in [
        (cm.changes(totals, "spend", "month", per="n"), totals),
        (cm.drivers(nested, ("y", "price")), nested),
    ]:
        assert "counted again" not in cm.report(rules, data)


@pytest.mark.parametrize("name", ["contrast", "leaves", "treatments", "numeric_treatments", "association"])
def test_rules_that_an_earlier_release_saved_are_told_and_drawn(name):
    listing = cm.RuleSet.from_json((ROOT / "tests" / "saved" / f"format1_{name}.json").read_text()).listing()
    assert "nan" not in answer_words(listing).split() and "cm-bar" in whole_picture(listing)


def test_one_bad_day_is_told_as_that_day():
    rng = np.random.default_rng(0)
    day = rng.integers(0, 59, 6000)
    data = pd.DataFrame({"date": pd.Timestamp("2025-01-01") + pd.to_timedelta(day, "D")})
    data = data.assign(shop=rng.choice(list("abc"), 6000), wait=rng.normal(10 + 20 * (day == 40)).round(1))
    rules = cm.changes(data, "wait", "date", groups=["2025-01", "2025-02"])
    html = cm.report(rules, data)
    assert f"date is on 2025-02-10, the mean wait is {data['wait'][day == 40].mean():.1f}" in answer_in(html)
    assert "no rows" not in html and "counted again" not in html
    assert rules.evaluate(data).to_frame()["adjusted_p"][0] < 0.001


def test_the_answer_about_many_groups_names_them_all():
    rules, table = answer_of("profiles")
    assert all(f"“{group}”" in answer_in(cm.report(rules, table)) for group in rules.to_frame()["group"])
