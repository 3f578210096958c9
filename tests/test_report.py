"""`cm.report`: a page for someone who has no Python."""

import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import contrastmine as cm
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
        finding = f"{mask.mean():.1%} of all rows are like this. Of them, {rich[mask].mean():.1%} have income “>50K”"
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
        assert "Nothing was found" in cm.report(rules[:0], data)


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
