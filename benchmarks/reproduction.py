"""How often `reproduction` errs: on drawn models audited honestly, and with a fault put in."""

import argparse
import subprocess
import tempfile
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import skops.io
from lightgbm import LGBMClassifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier


def drawn_table(rng):
    size, width = rng.choice([200, 500, 1500]), rng.integers(3, 12)
    table = pd.DataFrame(rng.normal(size=(size, width)).round(rng.choice([0, 1, 6]))).add_prefix(
        "c"
    )
    risk = table @ rng.normal(size=width) + table["c0"] * table["c1"] + rng.normal(0, 1.5, size)
    return table, (risk > np.quantile(risk, rng.uniform(0.5, 0.85))).to_numpy().astype(int)


def drawn_model(rng, seed):
    depth, trees = int(rng.integers(2, 8)), int(rng.integers(10, 30))
    share = rng.choice([0.7, 1.0])
    quiet = {"n_jobs": 1, "max_depth": depth, "n_estimators": trees}
    models = [
        DecisionTreeClassifier(max_depth=rng.choice([depth, None])),
        DecisionTreeClassifier(max_depth=depth, max_features=0.5),
        RandomForestClassifier(trees, max_depth=rng.choice([depth, None])),
        ExtraTreesClassifier(trees, max_depth=depth),
        GradientBoostingClassifier(n_estimators=trees, subsample=share),
        HistGradientBoostingClassifier(max_iter=trees, max_features=share),
        XGBClassifier(subsample=share, **quiet),
        LGBMClassifier(colsample_bytree=share, verbose=-1, **quiet),
    ]
    return models[rng.integers(len(models))].set_params(random_state=seed)


def cases(rng):
    """Each is a name, whether it should differ, a fitted model and the table that is sent."""
    table, y = drawn_table(rng)
    sent, seed = table.assign(y=y), int(rng.integers(1000))
    yield "Seeded", False, drawn_model(rng, seed).fit(table, y), sent
    yield "Not seeded", False, drawn_model(rng, None).fit(table, y), sent
    shuffled = sent.iloc[rng.permutation(len(y))]
    yield "Seeded, rows in another order", False, drawn_model(rng, seed).fit(table, y), shuffled
    for name, own in (("seeded", seed), ("not seeded", None)):
        weighted = drawn_model(rng, own).fit(table, y, sample_weight=1 + 3 * y)
        yield f"Weight 4 on one class lost, {name}", True, weighted, sent
    yield (
        "A fifth of the rows missing",
        True,
        drawn_model(rng, seed).fit(table, y),
        sent[len(y) // 5 :],
    )
    flipped = sent.assign(y=np.where(rng.random(len(y)) < 0.1, 1 - y, y))
    yield "A tenth of the labels changed", True, drawn_model(rng, seed).fit(table, y), flipped


def write_models(folder, draws):
    """Run by another interpreter, which needs the libraries above and not treeaudit."""
    for draw in range(draws):
        rng = np.random.default_rng(draw)
        table, y = drawn_table(rng)
        table.assign(y=y).to_csv(Path(folder, f"{draw}.csv"), index=False)
        for name, weights in (("plain", None), ("weighted", 1 + 3 * y)):
            model = drawn_model(rng, draw).fit(table, y, sample_weight=weights)
            skops.io.dump(model, Path(folder, f"{draw}-{name}.skops"))


def foreign_cases(python, draws):
    with tempfile.TemporaryDirectory() as folder:
        code = f"from benchmarks.reproduction import *; write_models({folder!r}, {draws})"
        subprocess.run([python, "-W", "ignore", "-c", code], check=True)
        for draw in range(draws):
            table = Path(folder, f"{draw}.csv")
            yield "From other versions", False, Path(folder, f"{draw}-plain.skops"), table
            weighted = Path(folder, f"{draw}-weighted.skops")
            yield "Weight 4 on one class lost, from other versions", True, weighted, table


def every_case(draws, other_python):
    for draw in range(draws):
        np.random.seed(draw)  # noqa: NPY002 - what a model with no seed draws from
        yield from cases(np.random.default_rng(draw))
    if other_python:
        yield from foreign_cases(other_python, draws)


def main():
    from treeaudit_core import audit

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--other-python", help="an interpreter with other library versions")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    statuses, should_differ, errors = defaultdict(Counter), {}, defaultdict(Counter)
    for name, differs, model, sent in every_case(arguments.draws, arguments.other_python):
        report = audit(model, training=sent, n_refits=10)
        status = report["reproduction"]["status"]
        statuses[name][status] += 1
        should_differ[name] = differs
        if (status == "differs") != differs:
            errors[name][report["model"]["estimator"]] += 1
    print("| Case | Right answer | exact | close | differs | Errors |\n|---|---|---|---|---|---|")
    for name, counts in statuses.items():
        right = "differs" if should_differ[name] else "exact or close"
        wrong = ", ".join(f"{count} {kind}" for kind, count in errors[name].most_common())
        cells = " | ".join(str(counts[status]) for status in ("exact", "close", "differs"))
        print(f"| {name} | {right} | {cells} | {wrong or 'none'} |")


if __name__ == "__main__":
    main()
