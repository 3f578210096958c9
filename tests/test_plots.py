"""What `cm.plot` draws is what the rules count."""

import io
import pickle
import warnings
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from every_question import KINDS, answer_of
from matplotlib.text import Text

import contrastmine as cm
from contrastmine.views.plots.labels import shortened
from contrastmine.views.plots.style import font_families, loose_axes


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def people(adult):
    return adult[["age", "sex", "race", "occupation", "hours-per-week", "income"]][:6000]


@pytest.fixture(scope="module")
def baskets(people):
    return pd.get_dummies(people[["occupation", "sex", "income"]])


@pytest.fixture(scope="module")
def results(people, baskets):
    inputs = people.drop(columns=["income", "age"])
    return {
        "contrast": cm.contrast_sets(people, "income", max_length=2),
        "many groups": cm.contrast_sets(people, "occupation", max_length=1),
        "treatments": cm.treatments(people, "income", best=">50K", max_length=2, cv=None, keep="all"),
        "numeric": cm.treatments(people, "age", best="low", max_length=2, cv=None, keep="all"),
        "association": cm.association_rules(baskets),
        "tree": cm.DecisionTreeClassifier(max_depth=4).fit(inputs, people["income"]).to_rules(),
        "regression tree": cm.DecisionTreeRegressor(max_depth=2).fit(inputs, people["age"]).to_rules(),
    }


def drawn_texts(ax):
    """Render the figure, with any warning (such as a missing glyph or a collapsed layout) as an error."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return [text.get_text() for text in ax.findobj(Text)]


def test_every_kind_of_rule_draws_on_the_axes_given(results, people, baskets):
    plt.close("all")
    for name, rules in results.items():
        data = baskets if name == "association" else people
        calls = [
            (rules, {}),
            (rules[-1], {}),
            (rules[:0], {}),
            (rules, {"kind": "overlap", "data": data, "top": 3}),
        ]
        for thing, options in calls + [(rules, {"kind": "lift"})] * ("tree" not in name):
            ax = loose_axes(9, 6)
            assert cm.plot(thing, ax=ax, **options) is ax
            assert ax.get_title("left") and (ax.has_data() or ax.texts)
    assert plt.get_fignums() == []


def test_supports_and_intervals_are_the_frames(results):
    rules = results["contrast"]
    frame = rules.to_frame()[:10]
    for container, group in zip(cm.plot(rules).containers, ["<=50K", ">50K"], strict=True):
        points, _, (bars,) = container.lines
        assert np.allclose(points.get_xdata().astype(float), frame[f"support_{group}"])
        assert np.allclose(np.array(bars.get_segments())[:, :, 0], frame[[f"low_{group}", f"high_{group}"]])


def test_before_and_after_on_other_data(results, adult):
    rule, other = results["treatments"][1], adult[6000:]
    before, _, after, _ = cm.plot(rule, data=other).containers
    rich = other["income"] == ">50K"
    assert np.allclose(
        [before[1].get_width(), after[1].get_width()], [rich.mean(), rich[rule.mask(other)].mean()]
    )


def test_means_of_a_numeric_target(results, people):
    rules = results["numeric"][:3]
    means = [people["age"].mean(), *(people["age"][rule.mask(people)].mean() for rule in rules)]
    assert np.allclose([bar.get_width() for bar in cm.plot(rules).patches], means)


@pytest.mark.parametrize("agg", ["mean", "sum"])
def test_the_waterfall_leads_from_before_to_after(people, agg):
    rules, ends = (
        cm.changes(people, "hours-per-week", "sex", agg=agg, alpha=None),
        people.groupby("sex")["hours-per-week"].agg(agg),
    )
    assert len(rules) > 1
    for some in (rules, rules[1:2]):
        bars = cm.plot(some).patches
        starts, steps = np.array([(bar.get_x(), bar.get_width()) for bar in bars]).T
        assert np.allclose(steps[:-1], some.to_frame()["contribution"])
        assert np.allclose([*starts, ends["Male"]], [ends["Female"], *(starts + steps)])


def test_overlap_is_jaccards_index(results, people):
    rules = results["contrast"][:4]
    cells = cm.plot(rules, kind="overlap", data=people).images[0].get_array()
    for i, j in combinations(range(4), 2):
        a, b = rules[i].mask(people), rules[j].mask(people)
        assert cells[i, j] == cells[j, i] == (a & b).sum() / (a | b).sum()


def test_the_item_graph_links_each_rule_to_its_items(results):
    rules = results["association"][:12]
    ax = cm.plot(rules)
    left = {y: label.get_text() for y, label in zip(ax.get_yticks(), ax.get_yticklabels(), strict=True)}
    right = {text.get_position()[1]: text.get_text() for text in ax.texts}
    links = [patch._posA_posB for patch in ax.patches]
    for rule, (x, y) in zip(rules, ax.collections[0].get_offsets(), strict=True):
        assert {left[start[1]] for start, end in links if end == (x, y)} == set(rule.columns)
        assert [right[end[1]].replace("\n", "") for start, end in links if start == (x, y)] == [
            str(rule.consequent)
        ]


def test_more_than_ten_classes_have_distinct_colours(people):
    rules = cm.treatments(people, "occupation", best="Craft-repair", max_length=2, cv=None)
    containers = cm.plot(rules).containers
    assert len({bars[0].get_facecolor() for bars in containers}) == len(containers) == 14


def test_long_and_awkward_names_stay_text_inside_the_figure(people):
    names = {
        "age": "a very long name " * 9,
        "sex": r"$\nothing{$ <b>",
        "race": "x" * 200,
        "income": "_target",
    }
    table = people.replace({"income": {">50K": "_$5 to $^", "<=50K": "50%"}}).rename(columns=names)
    ax = cm.plot(cm.contrast_sets(table, "_target", columns=list(names.values())[:3]), top=5)
    assert len(ax.get_legend().get_texts()) == 2 and any("nothing" in text for text in drawn_texts(ax))
    ax.figure.draw_without_rendering()
    assert all(label.get_window_extent().x0 >= 0 for label in ax.get_yticklabels())
    assert ax.get_position().width > 0.4


def test_shortened_labels_that_differ_stay_different():
    rng = np.random.default_rng(0)
    for _ in range(300):
        words = rng.choice(["a", "the long one", "x" * 30, "1", "2"], (1, rng.integers(1, 12))).repeat(
            6, axis=0
        )
        words[np.arange(6), rng.integers(0, words.shape[1], 6)] = rng.choice(["b", "c", ""], 6)
        texts = [" ".join(each) for each in words]
        assert len(set(shortened(texts, rng.integers(5, 40)))) == len(set(texts))


def test_long_labels_keep_what_tells_them_apart(people):
    def long(word):
        return (
            f"How satisfied were you, all in all, with the {word} during your last stay at one of our hotels?"
        )

    def squeezed(texts):
        return ["".join(text.get_text().split()) for text in texts]

    table = people[["age", "hours-per-week", "sex", "income"]].set_axis(
        [*map(long, ["bed", "food", "bar"]), "y"], axis=1
    )
    table[["y", long("bar")]] = table[["y", long("bar")]].map(long)
    for rules in (
        cm.contrast_sets(table, "y", keep="all"),
        cm.treatments(table, "y", best=long(">50K"), cv=None, keep="all"),
    ):
        ax = cm.plot(rules)
        labels, legend = squeezed(ax.get_yticklabels()), squeezed(ax.get_legend().get_texts())
        assert len(set(labels)) == len(labels) and "<=50K" in legend[0] and ">50K" in legend[1]
        for rule, label in zip(rules[:10], labels[-len(rules[:10]) :], strict=True):
            assert all(str(each).split("?", 1)[1].replace(" ", "")[:8] in label for each in rule.conditions)
    tree = cm.DecisionTreeClassifier(max_depth=3).fit(table.drop(columns="y"), table["y"])
    drawn = "".join(squeezed(cm.plot(tree).texts))
    assert all(word in drawn for word in ("bed", "food", "bar", "<=", ">50K"))
    assert len(set(squeezed(cm.plot(tree, kind="importances").get_yticklabels()))) == 3


def test_korean_labels_have_glyphs(people, needs):
    needs(font_families("한") != font_families("a"), "a Korean font, such as Debian's fonts-nanum")
    table = people.replace({"income": {">50K": "높음", "<=50K": "낮음"}}).rename(columns={"age": "나이"})
    rules = cm.contrast_sets(table, "income", columns=["나이", "sex"])
    for ax in (cm.plot(rules), cm.plot(rules[0]), cm.plot(rules, kind="overlap", data=table, top=3)):
        assert "높음" in "".join(drawn_texts(ax))


def test_a_rule_with_no_set_needs_data(results, people):
    rule = pickle.loads(pickle.dumps(results["contrast"][0]))
    with pytest.raises(ValueError, match="data="):
        cm.plot(rule)
    assert cm.plot(rule, data=people).patches[-1].get_width() == rule.mask(people).sum()


def test_bad_arguments(results):
    rules = results["contrast"]
    with pytest.raises(ValueError, match="'supports', 'effects', 'lift', 'overlap'"):
        cm.plot(rules, kind="graph")
    with pytest.raises(ValueError, match="data="):
        cm.plot(rules, kind="overlap")
    with pytest.raises(ValueError, match="At most 200"):
        cm.plot(rules[[0] * 300], top=300)
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        cm.plot(rules, plt.subplots(2)[1])


def test_the_numbers_of_crowded_points_do_not_overprint(adult):
    ax = cm.plot(cm.contrast_sets(adult[:3000], "income", keep="all", top=30, max_length=2), kind="lift")
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in ax.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 30


def test_long_labels_leave_the_boosting_picture_its_room(adult):
    def height(start):
        table = adult[["marital-status", "sex"]][:500].astype(str).radd(start)
        ax = cm.explore_boosting(table, "sex", n_estimators=2).draw()[0][0]
        ax.figure.draw_without_rendering()
        return ax.bbox.height / ax.figure.dpi

    assert height("Asked at the counter, the customer said that they were ") > 2.2


@pytest.mark.parametrize("kind", KINDS)
def test_every_picture_of_every_question_draws(kind):
    rules, _ = answer_of(kind)
    assert "No rules" not in "".join(drawn_texts(cm.plot(cm.RuleSet.from_json(rules.to_json()))))
    for picture in rules.question.pictures:
        assert drawn_texts(cm.plot(rules, kind=picture)) and drawn_texts(cm.plot(rules[-1:], kind=picture))


@pytest.mark.parametrize(("kind", "factor"), [("drivers", 1), ("adjusted contrast", 100), ("arms", 100)])
def test_effects_and_intervals_are_the_frames(kind, factor):
    rules, _ = answer_of(kind)
    ax = cm.plot(rules)
    drawn = [
        (dot.get_xdata()[0], *interval.get_segments()[0][:, 0])
        for dot, interval in zip(ax.lines[:-1], ax.collections, strict=True)
    ]
    wanted = rules.to_frame()[["effect", "effect_low", "effect_high"]].sort_values("effect")
    assert np.allclose(sorted(drawn), factor * wanted)


def test_steps_and_arms_stand_together():
    labels = [label.get_text() for label in cm.plot(answer_of("drivers")[0]).get_yticklabels()]
    start = labels.index("age, whose effects add up")
    assert [label[-2:] for label in labels[start + 1 : start + 3]] == ["50", "30"]
    labels = [label.get_text() for label in cm.plot(answer_of("arms")[0]).get_yticklabels()]
    assert labels[:5] == [
        *(each for arm in "ab" for each in (f"“{arm}” against “control”", "(all rows)")),
        "device == 'phone'",
    ]


def test_a_timeline_draws_each_line_against_the_rest():
    rules, table = answer_of("timeline")
    for rule, start, panel in zip(rules, rules.to_frame()["start"], cm.plot(rules).child_axes, strict=True):
        means = table.groupby([rule.mask(table), "day"])["spend"].mean().unstack()
        assert np.allclose([line.get_ydata() for line in panel.lines], means)
        assert means.columns[round(panel.patches[0].get_x() + 0.5)] == start
    (line,) = cm.plot(answer_of("still timeline")[0]).lines
    assert np.allclose(line.get_ydata(), table.groupby("day")["flat"].mean())


def test_the_points_of_support_against_lift_fill_the_axes():
    ax = cm.plot(answer_of("complete list")[0], kind="lift")
    points = ax.transAxes.inverted().transform(ax.transData.transform(ax.collections[0].get_offsets()))
    assert (np.ptp(points, axis=0) > 0.8).all()
