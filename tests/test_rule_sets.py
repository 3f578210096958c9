"""`Rule` and `RuleSet` as containers, and the saved format."""

import dataclasses
import json
import pickle
import random
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from every_question import KINDS, answer_of

import contrastmine as cm
from contrastmine.core.rules import rule_matrix
from contrastmine.core.rules.conditions import Has
from contrastmine.core.rules.rule_text import phrase_column, phrases


@pytest.fixture(scope="module")
def rules(adult):
    return cm.contrast_sets(adult[:12_000], "income", top=6)


def test_a_rule_is_a_value(rules):
    rule = cm.Rule(rules[0].conditions + rules[1].conditions)
    assert {rule, cm.Rule(rule.conditions[::-1]), pickle.loads(pickle.dumps(rule))} == {rule}
    assert rule != cm.Rule(rule.conditions, Has("milk")) and rule != cm.Rule(rule.conditions[1:])
    with pytest.raises(dataclasses.FrozenInstanceError):
        rule.conditions = ()
    with pytest.raises(ValueError, match="dialect must"):
        rule.to_sql("oracle")


def test_a_rule_set_is_a_sequence(rules):
    listed, frame = list(rules), rules.to_frame()
    assert len(listed) == 6 and rules[-1] == listed[5] and rules.index(listed[3]) == 3
    assert frame["rule"].tolist() == [str(rule) for rule in listed]
    assert list(rules[2:4]) == listed[2:4] and list(rules[[5, 0]]) == [listed[5], listed[0]]
    assert list(rules[frame["length"] == 1]) == [rule for rule in listed if len(rule.conditions) == 1]
    assert len(rules.folded(1)) > 0 and rules[[5, 3, 1]].folded(2) == rules.folded(1)
    assert "raise top" in repr(rules) and "raise top" not in repr(rules[:3])
    with pytest.raises(IndexError):
        rules[6]


@pytest.mark.parametrize("seed", range(5))
def test_phrases_are_their_words_joined(seed):
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("ab é녹🙂\n"), length)) for length in range(70)] + ["a\0b"]
    picks = rng.integers(-1, len(words), (200, 1 + seed))
    expected = ["".join(words[pick] for pick in row if pick >= 0) for row in picks]
    assert phrases(words, picks).tolist() == pd.Series(phrase_column(words, picks)).tolist() == expected
    assert phrases(["\ud800", "a"], np.array([[0, 1]])).tolist() == ["\ud800a"]


def test_a_change_to_a_frame_shows_nowhere_else(rules, adult):
    people = adult[:2000]
    for found in (
        rules,
        rules.folded(1),
        cm.treatments(people, "income", best=">50K", max_length=2, cv=None),
        cm.association_rules(cm.datasets.load_baskets(), alpha=None, keep="all"),
        cm.DecisionTreeClassifier(max_depth=2).fit(people[["age"]], people["sex"]).to_rules(),
    ):
        expected = found.to_frame().copy()
        for name in expected.select_dtypes("number"):
            frame = found.to_frame()
            frame.loc[0, name] = -7
            assert frame.drop(columns=name).equals(expected.drop(columns=name))
        assert found.to_frame().equals(expected)


def test_transform_and_evaluate(rules, adult):
    other = adult[4000:6000]
    matched, figures = rules.transform(other), rules.evaluate(other).to_frame()
    assert matched.index.equals(other.index) and matched.columns.tolist() == figures["rule"].tolist()
    assert np.allclose(matched[other["income"] == ">50K"].mean(), figures["support_>50K"])


def test_a_transform_too_large_is_refused(rules, adult, monkeypatch):
    monkeypatch.setattr(rule_matrix, "MOST_TRANSFORM_CELLS", 1000)
    with pytest.raises(ValueError, match="fewer rules"):
        rules.transform(adult)


def test_a_rule_set_holds_no_data(adult):
    assert len(pickle.dumps(cm.contrast_sets(adult, "income", columns=["age", "sex"]))) < len(adult) / 2


def test_json_is_lossless(rules):
    opened = cm.RuleSet.from_json(json.dumps(json.loads(rules.to_json()), indent=2))
    assert opened == rules and repr(opened) == repr(rules) and opened.folded(1) == rules.folded(1)
    assert opened.to_json() == rules.to_json() and json.loads(rules.to_json())["format"] == 1


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parent / "saved").glob("*.json")), ids=lambda path: path.name
)
def test_rules_saved_in_every_format_still_open(path):
    """The files in `saved` never change. Each has a CSV of the rules and figures that it held when it was saved."""
    expected, frame = pd.read_csv(path.with_suffix(".csv")), cm.RuleSet.from_json(path.read_text()).to_frame()
    assert frame["rule"].tolist() == expected["rule"].tolist()
    for name in expected.select_dtypes("number"):
        assert np.allclose(frame[name].astype(float), expected[name], rtol=1e-6, atol=0, equal_nan=True), name


def parsed(text):
    try:
        return json.loads(text)
    except ValueError:
        return None


def test_a_damaged_file_is_a_clear_error(rules):
    text, rng = rules[:2].to_json(), random.Random(0)
    for _ in range(400):
        place = rng.randrange(len(text))
        damaged = rng.choice(
            [
                text[:place],
                text[:place] + rng.choice('7x"[{,') + text[place + 1 :],
                text[:place] + text[place + 9 :],
            ]
        )
        if parsed(damaged) != parsed(text):  # A float's seventeenth digit may not matter.
            with pytest.raises(ValueError, match=r"damaged|format"):
                cm.RuleSet.from_json(damaged)
    for other in ["", "[]", "null", "{}", "[" * 100_000, b"\xff\xfe\x00"]:
        with pytest.raises(ValueError, match="not a saved RuleSet"):
            cm.RuleSet.from_json(other)
    with pytest.raises(ValueError, match="Upgrade"):
        cm.RuleSet.from_json('{"format": 2}')


def places_in(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value[:4]):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places_in(inner)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_forged_file_opens_as_data_or_is_refused(adult):
    """Even with a right checksum, nothing but a ValueError comes of a wrong value anywhere."""
    text = cm.treatments(adult[:2000], "income", best=">50K", columns=["age", "sex"], top=2, cv=2).to_json()
    rng, refused = random.Random(0), 0
    wrong = [
        None,
        -7,
        10**12,
        0.5,
        "os.system",
        [],
        [[1]],
        {"type": "os.system", "value": "true"},
        {"type": "float", "value": "nan"},
    ]
    for _ in range(400):
        saved = json.loads(text)
        holder, key = rng.choice(list(places_in(saved["content"])))
        holder[key] = rng.choice(wrong)
        saved["checksum"] = zlib.crc32(
            json.dumps(saved["content"], separators=(",", ":"), sort_keys=True).encode()
        )
        try:
            opened = cm.RuleSet.from_json(json.dumps(saved))
        except ValueError as error:
            refused += "damaged" in str(error)
        else:
            assert len(opened.to_frame()) == len(list(opened)) == 2
    assert refused > 200


@pytest.mark.parametrize("kind", KINDS)
def test_the_listing_has_the_figures_of_the_frame_by_name(kind):
    rules, _ = answer_of(kind)
    listing, frame = rules.listing(), rules.to_frame()
    for line in listing.lines:
        named = {name: cell for name, cell in line.cells.items() if name in frame.select_dtypes("number")}
        assert len(named) >= 3
        assert np.allclose(
            [cell.value for cell in named.values()],
            frame.loc[line.position, list(named)].astype(float),
            equal_nan=True,
        )
    assert not listing.is_partial and rules[1:].listing().is_partial == bool(rules)
    assert rules[::-1].listing().is_partial is False


def test_an_item_is_not_taken_for_its_namesake():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({1: rng.random(500) < 0.5, "1": rng.random(500) < 0.5})
    table = table.assign(a=table[1], b=table["1"])
    with pytest.warns(cm.DataWarning, match="differ only"):
        rules = cm.association_rules(table, keep="all", max_length=2)
    assert {rule.columns for rule in rules} >= {(1,), ("1",)}
    for rule in rules:
        try:
            assert table.query(rule.to_query()).equals(table[rule.mask(table)])
        except ValueError as refusal:  # Only pandas 2 can tell them apart.
            assert "cannot tell the column" in str(refusal)
