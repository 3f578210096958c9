"""One of every kind of thing that users pickle, and what each answers.

To freeze a release's pickles, run this file with that release: `python saved_things.py saved/pickles_0.1.0.zip`.
"""

import io
import json
import pickle
import sys
import zipfile

import joblib
import numpy as np
import pandas as pd

import contrastmine as cm


def people(start=0, rows=400):
    """Columns of many kinds, with missing cells."""
    table = cm.datasets.load_adult()[start : start + rows].reset_index(drop=True)
    table = table[["age", "hours-per-week", "workclass", "relationship", "occupation", "income"]]
    turn, rich = np.arange(rows), table["income"] == ">50K"
    return table.astype({"relationship": object}).assign(
        joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(turn * 37 % 300 + 200 * rich, "D"),
        waited=pd.to_timedelta(turn * 11 % 50 + 20 * rich, "min"),
        member=(turn % 3 == 0) | (rich & (turn % 2 == 0)),
        savings=np.where((turn % 4 == 0) & ~rich, np.nan, table["age"] * 1.5 + turn % 7),
        grade=pd.Categorical.from_codes(
            (turn % 2 + rich).astype(int), ["low", "middle", "high"], ordered=True
        ),
        floor=(turn % 12 + 4 * rich).astype(str),
    )


def baskets(copies=30):
    return cm.datasets.load_baskets() * copies


def totals(table):
    return table.groupby(["member", "relationship", "income"], as_index=False, observed=True)["age"].sum()


def split(table):
    return table.drop(columns=["income", "hours-per-week"]), table["income"], table["hours-per-week"]


def models():
    X, income, hours = split(people())
    numbers, forest = X[["age", "savings"]].fillna(0).to_numpy(), {"max_depth": 4, "random_state": 0}
    return {
        "tree": cm.DecisionTreeClassifier(max_depth=5).fit(X, income),
        "tree multiway": cm.DecisionTreeClassifier(
            criterion="gain_ratio", multiway=True, pruning="error_based", class_weight="balanced", max_depth=3
        ).fit(X, income),
        "tree of many classes": cm.DecisionTreeClassifier(max_depth=4).fit(X, hours // 20),
        "tree from an array": cm.DecisionTreeClassifier(max_depth=3).fit(numbers, income),
        "tree regressor": cm.DecisionTreeRegressor(max_depth=4).fit(X, hours),
        "forest": cm.RandomForestClassifier(8, oob_score=True, oob_importance=True, **forest).fit(X, income),
        "forest of many classes": cm.RandomForestClassifier(4, max_bins=16, **forest).fit(X, hours // 20),
        "forest from an array": cm.RandomForestClassifier(4, **forest).fit(numbers, income),
        "forest regressor": cm.RandomForestRegressor(8, oob_score=True, **forest).fit(X, hours),
        "rotation": cm.RotationForestClassifier(3, **forest).fit(X, income),
        "adaboost": cm.AdaBoostClassifier(n_estimators=5, keep_weights=True).fit(X, income),
        "adaboost of many classes": cm.AdaBoostClassifier(n_estimators=3, max_depth=2).fit(X, hours // 20),
        "adaboost of given trees": cm.AdaBoostClassifier(
            cm.DecisionTreeClassifier(max_depth=2), n_estimators=3
        ).fit(X, income),
        "unfitted forest": cm.RandomForestClassifier(7, **forest),
        "unfitted rotation": cm.RotationForestClassifier(2, **forest),
        "unfitted adaboost": cm.AdaBoostClassifier(cm.DecisionTreeClassifier(max_depth=1), n_estimators=2),
        "evaluation": cm.evaluate(cm.DecisionTreeClassifier(max_depth=2), X, income, cv=2),
    }


def rule_sets():
    table = people()
    X, income, hours = split(table)
    quick = {"max_length": 2, "cv": 2}
    weights = {"milk": 1, "bread": 2, "butter": 3, "beer": 1, "diapers": 2}
    contrasts = cm.contrast_sets(table, "income", max_length=2)
    design = {"weights": "hours-per-week", "unit": "floor", "adjust": ["age", "member"], "max_length": 2}
    return {
        "contrasts": contrasts,
        "contrasts of every column": cm.contrast_sets(table, "income", max_length=1, keep="all", top=None),
        "contrasts surprising": cm.contrast_sets(table, "grade", max_length=2, keep="surprising", top=5),
        "contrasts none": cm.contrast_sets(table[:12], "member", columns=["workclass"]),
        "one rule": contrasts[0],
        "treatments": cm.treatments(table, "income", best=">50K", **quick),
        "treatments ordered": cm.treatments(table, "grade", order=["low", "middle", "high"], **quick),
        "treatments of a number": cm.treatments(table, "age", best="high", **quick),
        "treatments given a query": cm.treatments(table, "income", best=">50K", given="age >= 30", **quick),
        "treatments given a rule": cm.treatments(
            table, "member", best=True, given=contrasts[0], alpha=None, **quick
        ),
        "changes": cm.changes(table, "hours-per-week", "member", max_length=2, alpha=None),
        "changes of a sum": cm.changes(
            table, "hours-per-week", "member", agg="sum", max_length=1, alpha=None
        ),
        "changes of a ratio": cm.changes(
            table, "hours-per-week", "income", per="age", unit="floor", alpha=None
        ),
        "changes in a grid": cm.changes(totals(table), "age", "member", agg="sum", alpha=None),
        "changes of three arms": cm.changes(table, "age", "grade", groups=["low", "middle", "high"]),
        "timeline": cm.changes(table, "age", "joined", max_length=1, alpha=None, top=2),
        "drivers": cm.drivers(table, "hours-per-week", adjust=["age"]),
        "contrasts of three groups": cm.contrast_sets(table, "grade", max_length=2),
        "contrasts under a design": cm.contrast_sets(table, "income", **design),
        "contrasts listed under a design": cm.contrast_sets(table, "income", keep="all", top=5, **design),
        "treatments under a design": cm.treatments(table, "income", best=">50K", cv=2, **design),
        "associations": cm.association_rules(baskets()),
        "associations weighted": cm.association_rules(baskets(), item_weights=weights, keep="all"),
        "leaves": cm.DecisionTreeClassifier(max_depth=3).fit(X, income).to_rules(),
        "leaves of a regressor": cm.DecisionTreeRegressor(max_depth=2).fit(X, hours).to_rules(brief=True),
    }


def _columns(frame):
    """Its numbers and its text, without timings."""
    kept = [name for name in frame if name == "rule" or pd.api.types.is_numeric_dtype(frame[name])]
    return {str(name): frame[name].tolist() for name in kept if "seconds" not in str(name)}


def _rule_answers(name, rules):
    data = baskets(4) if name.startswith("associations") else people(400, 60)
    said = _columns(rules.to_frame())
    said |= {"matches": rules.transform(data).sum().tolist(), "notes": rules.notes}
    said |= {"rows elsewhere": rules.evaluate(data).to_frame()["rows"].tolist()}
    return said | {"folded": [len(rules.folded(position)) for position in range(len(rules))]}


def _model_answers(name, model):
    X = split(people(400, 60))[0]
    X = X[["age", "savings"]].fillna(0).to_numpy() if name.endswith("array") else X
    said = {"predict": model.predict(X).tolist(), "notes_": model.notes_}
    for call in ("predict_proba", "decision_function", "apply"):
        if hasattr(model, call):
            said[call] = getattr(model, call)(X).ravel().tolist()
    for field in ("feature_importances_", "oob_score_", "oob_curve_", "estimator_weights_", "classes_"):
        if hasattr(model, field):
            said[field] = np.ravel(getattr(model, field)).tolist()
    if hasattr(model, "to_rules"):
        said["leaves"] = model.to_rules().to_frame()["rows"].tolist()
    return said | (_columns(model.history_) if hasattr(model, "history_") else {})


def answers(name, thing):
    """What a user can ask of `thing`, as flat lists by name."""
    if name.startswith("unfitted"):
        X, income, _ = split(people())
        return {"classes_": thing.fit(X[["age"]], income).classes_.tolist(), "size": [thing.n_estimators]}
    if isinstance(thing, cm.Rule):
        return {"rule": [str(thing)], "mask": thing.mask(people(400, 60)).tolist()}
    if isinstance(thing, cm.RuleSet):
        return _rule_answers(name, thing)
    if name == "evaluation":
        return _columns(thing.to_frame()) | {"confusion": thing.confusion().to_numpy().ravel().tolist()}
    return _model_answers(name, thing)


if __name__ == "__main__":
    with zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_LZMA) as archive:
        for name, thing in (models() | rule_sets()).items():
            joblib.dump(thing, dumped := io.BytesIO())
            archive.writestr(f"{name}.joblib", dumped.getvalue())
            archive.writestr(f"{name}.pickle", pickle.dumps(thing))
            archive.writestr(f"{name}.json", json.dumps(answers(name, thing)))
            if isinstance(thing, cm.RuleSet):
                archive.writestr(f"{name}.rules", thing.to_json())
