"""How much of a black box's gain do a summary's first ten conditions explain, on rows that it did not see?

It uses only the public calls, so that it also runs on an earlier release.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import options, report
from questions import NUMBERS, OF_R, binary_tables, numeric_tables
from scipy import special
from sklearn import ensemble, linear_model, tree
from sklearn.metrics import log_loss

import contrastmine as cm

TUNED = [
    *("telco_churn", "german_credit", "spambase", "titanic", "lending_club"),
    *("ames_housing", "satimage", "waveform", "pendigits", "segment"),
    *list(OF_R)[:16],
]
SET_ASIDE = list(OF_R)[16:]
NUMBERS_TUNED, NUMBERS_SET_ASIDE = list(NUMBERS)[:4], list(NUMBERS)[4:]
SPLITS, CONDITIONS = 3, 10


def splits(data: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    for seed in range(SPLITS):
        shuffled = data.sample(frac=1, random_state=seed)
        yield shuffled[: len(data) * 3 // 5], shuffled[len(data) * 3 // 5 :]


def is_binary(rows: pd.DataFrame) -> bool:
    return bool(rows["wanted"].dtype == bool)


def deviance(rows: pd.DataFrame, predictions: Any) -> float:
    if is_binary(rows):
        return 2 * float(log_loss(rows["wanted"], np.clip(predictions, 1e-3, 1 - 1e-3), normalize=False))
    return float(((rows["wanted"] - predictions) ** 2).sum())


def gain(model: Any, train: pd.DataFrame, known: Any, test: pd.DataFrame, unseen: Any) -> float:
    """By how much a `model` of the `known` inputs lowers the deviance of the `test` rows."""
    if known.shape[1] == 0:
        return 0.0
    model.fit(known, train["wanted"])
    predictions = model.predict_proba(unseen)[:, 1] if is_binary(train) else model.predict(unseen)
    return deviance(test, np.full(len(test), train["wanted"].mean())) - deviance(test, predictions)


def refit(rows: pd.DataFrame, freedom: float) -> Any:
    if is_binary(rows):
        return linear_model.LogisticRegression(C=freedom, max_iter=1000)
    return linear_model.LinearRegression()


def rival_gains(train: pd.DataFrame, test: pd.DataFrame, with_peers: bool = True) -> dict[str, float]:
    """Of the better of boosting and a forest; and of a tree and the peers, with ten splits, and their times."""
    both = pd.concat([train, test]).drop(columns="wanted")
    many = [name for name in both.select_dtypes(exclude="number") if both[name].nunique() > 200]
    numbers = pd.get_dummies(both.drop(columns=many)).astype(float)
    kind = "Classifier" if is_binary(train) else "Regressor"

    def gain_of(model: Any, inputs: pd.DataFrame = numbers) -> float:
        return gain(model, train, inputs[: len(train)].to_numpy(), test, inputs[len(train) :].to_numpy())

    boosting = getattr(ensemble, f"HistGradientBoosting{kind}")(
        learning_rate=0.05, max_iter=500, early_stopping=True, random_state=0
    )
    forest = getattr(ensemble, f"RandomForest{kind}")(200, min_samples_leaf=3, random_state=0, n_jobs=-1)
    if not is_binary(train):
        forest.set_params(max_features=1 / 3)
    small = getattr(tree, f"DecisionTree{kind}")(
        max_leaf_nodes=CONDITIONS + 1, min_samples_leaf=10, random_state=0
    )
    gains = {"black box": max(gain_of(boosting), gain_of(forest)), "tree": gain_of(small)}
    if with_peers:
        gains |= peer_figures(train, numbers.fillna(numbers.median()).to_numpy(), gain_of)
    return gains


def peer_figures(train: pd.DataFrame, numbers: Any, gain_of: Callable[..., float]) -> dict[str, float]:
    """The first rows of `numbers` are those of `train`. A peer's score is refitted just as the summary's lines are."""
    import bettertrees
    import imodels

    def figs(X: Any, y: Any) -> Callable[[Any], Any]:
        return imodels.FIGSRegressor(max_rules=CONDITIONS).fit(X, y * 1.0).predict

    def summed_trees(X: Any, y: Any) -> Callable[[Any], Any]:
        return bettertrees.BudgetClassifier(max_splits=CONDITIONS).fit(X, y).decision_function

    def risk_score(X: Any, y: Any) -> Callable[[Any], Any]:
        model = imodels.FastRiskScoreClassifier(k=CONDITIONS).fit(X, y)
        return lambda rows: special.logit(model.predict_proba(rows)[:, 1].clip(1e-9, 1 - 1e-9))

    peers, figures = {"FIGS": figs}, dict[str, float]()
    if is_binary(train):
        peers |= {"bettertrees": summed_trees, "risk score": risk_score}
    for name, fit in peers.items():
        figures[f"{name}, ms"], score_of = timed(
            partial(fit, numbers[: len(train)], train["wanted"].to_numpy())
        )
        figures[name] = gain_of(refit(train, 10), pd.DataFrame(score_of(numbers)))
    return figures


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The milliseconds of a second call, and its result."""
    call()
    start, result = time.perf_counter(), call()
    return 1000 * (time.perf_counter() - start), result


def summary_figures(train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    wait, rules = timed(partial(cm.contrast_sets if is_binary(train) else cm.drivers, train, "wanted"))
    known, unseen = (rules.transform(rows).to_numpy(float) for rows in (train, test))
    lines = int((rules.lengths.cumsum() <= CONDITIONS).sum())

    # Whether a line is idle is judged by models that are fitted to the unseen rows.
    fits = np.array(
        [
            gain(refit(train, 1e4), test, unseen[:, :count], test, unseen[:, :count])
            for count in range(len(rules) + 1)
        ]
    )
    if not is_binary(test):
        fits = -len(test) * np.log(deviance(test, test["wanted"].mean()) - fits)
    return {
        "summary": gain(refit(train, 10), train, known[:, :lines], test, unseen[:, :lines]),
        "summary, ms": wait,
        "lines": len(rules),
        "idle": int((np.diff(fits) < 3.84).sum()),
    }


def score(title: str, tables: Iterator[tuple[str, pd.DataFrame]]) -> None:
    rows = []
    for name, data in tables:
        mean = pd.DataFrame([rival_gains(*each) | summary_figures(*each) for each in splits(data)]).mean()
        rivals = [who for who in ("summary", "tree", "FIGS", "bettertrees", "risk score") if who in mean]
        shares = {f"{who}, %": 100 * mean[who] / mean["black box"] for who in rivals}
        shares |= mean.filter(like=", ms").to_dict()
        rows.append(
            {"table": name}
            | shares
            | {"lines": mean["lines"], "idle, %": 100 * mean["idle"] / max(mean["lines"], 1e-9)}
        )
    if rows:
        rows.append({"table": "mean"} | pd.DataFrame(rows).drop(columns="table").mean().to_dict())
    report(f"Share of a black box's gain that ten conditions explain: {title}", rows)


def run(args: argparse.Namespace) -> None:
    parts = {
        "tuned": ("two groups, tables tuned with", binary_tables(args, TUNED)),
        "aside": ("two groups, tables set aside", binary_tables(args, SET_ASIDE)),
        "numbers_tuned": ("a number, tables tuned with", numeric_tables(args, NUMBERS_TUNED)),
        "numbers_aside": ("a number, tables set aside", numeric_tables(args, NUMBERS_SET_ASIDE)),
    }
    for part in args.parts:
        score(*parts[part])


if __name__ == "__main__":
    warnings.simplefilter("ignore", cm.DataWarning)
    run(options(__doc__, ["tuned", "aside", "numbers_tuned", "numbers_aside"]))
