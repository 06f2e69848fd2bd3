"""Whole audits over HTTP against stable-cart's bootstrap_instability, in alternating runs.

On the large table stable-cart needs minutes for 100 refits, so it is timed on a few and scaled up.
--full times it on all 100. --million audits a million rows, and reports time and memory.
"""

import argparse
import math
import os
import statistics
import tempfile
from functools import partial
from unittest.mock import patch

import pandas as pd
import skops.io
import stable_cart
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import treeaudit_core
from benchmarks import inputs
from benchmarks.client import Client, Upload, print_table, recording, timed
from benchmarks.memory import sampled_memory
from tests.support.servers import Service
from treeaudit_core.analyses.audit import report as sections

REFITS, FEW_REFITS = 100, 4


def credit(size):
    model, X, y = inputs.credit(size)
    return model, X, y, X.assign(y=y).to_csv(index=False).encode()


def credit_with_gaps(size):
    """The same, with missing values in four columns, imputers, and a deeper tree."""
    _, X, y = inputs.credit(size)
    X = X.astype(dict.fromkeys(X.columns[7:], object))
    for step, name in enumerate(["number_1", "number_2", "category_3", "category_4"], 17):
        X[name] = X[name].mask(X.index % step == 0)
    encoder = OneHotEncoder(handle_unknown="ignore")
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), list(X.columns[:7])),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), encoder), list(X.columns[7:])),
    )
    tree = DecisionTreeClassifier(max_depth=6, min_samples_leaf=5, random_state=0)
    model = make_pipeline(prepare, tree).fit(X, y)
    return model, X, y, X.assign(y=y).to_csv(index=False).encode()


def wide(size):
    X, y = inputs.table(size)
    model = DecisionTreeClassifier(max_depth=6, random_state=0).fit(X, y)
    return model, X, y, inputs.as_csv(pd.DataFrame(X).assign(y=y).to_numpy())


def audit(model, training, refits=REFITS):
    return Upload.of(
        f"/v1/audit?n_refits={refits}", models=skops.io.dumps(model), training=training
    )


def spread(values, unit, digits=2):
    low, middle, high = (f"{pick(values):,.{digits}f}" for pick in (min, statistics.median, max))
    return f"{middle}{unit} ({low} to {high})"


def race(port, case, runs, peer_refits):
    """Each side's seconds for 100 refits, in each run."""
    model, X, y, training = case

    def peer():
        return stable_cart.bootstrap_instability(
            lambda: clone(model), X, y, X, "categorical", peer_refits, 0
        )

    upload, ours, theirs = audit(model, training), [], []
    stability = Client(port).send(audit(model, training, peer_refits))["stability"]
    for _ in range(runs):
        seconds, expected = timed(peer, 1)
        theirs.append(seconds * (REFITS + 1) / (peer_refits + 1))  # it also fits the whole table
        ours.append(timed(lambda: Client(port).send(upload), 1)[0])
    # The samples are the same, so the figures must be too.
    shared = stability["prediction"].keys() & expected.keys()
    assert shared
    assert all(math.isclose(stability["prediction"][name], expected[name]) for name in shared)
    return ours, theirs


def against_peer(port, is_full):
    few, rows = REFITS if is_full else FEW_REFITS, []
    for name, case, target, runs, peer_refits in [
        ("Credit pipeline, 1,000 rows", credit(1000), 8, 5, REFITS),
        ("Credit pipeline with imputers, 5,000 rows", credit_with_gaps(5000), 8, 3, REFITS),
        ("Depth-6 tree, 100,000 rows of 30 columns", wide(100_000), 15, 2, few),
    ]:
        ours, theirs = race(port, case, runs, peer_refits)
        ratios = [a / b for a, b in zip(theirs, ours, strict=True)]
        scaled = f", scaled from {peer_refits} refits" * (peer_refits < REFITS)
        missed = ", missed" * (statistics.median(ratios) < target)
        times = spread(theirs, " s") + scaled, spread(ours, " s")
        rows.append([name, runs, *times, spread(ratios, "×", 1), f"{target}×{missed}"])
    print_table(["100 refits", "Runs", "stable-cart", "treeaudit", "Ratio", "Target"], rows)


def narrow(size):
    """Few columns make the quickest refits, beside which the scores weigh most."""
    X, y = inputs.table(size)
    return DecisionTreeClassifier(max_depth=6, random_state=0).fit(X[:, :10], y), X[:, :10], y


def cost_of_scores():
    """In this process, so that the time of two sections can be told from that of the rest."""
    rows = []
    for name, (model, X, y, *_) in {
        "Credit pipeline, 1,000 rows": credit(1000),
        "Credit pipeline with imputers, 5,000 rows": credit_with_gaps(5000),
        "Depth-6 tree, 50,000 rows of 30 columns": wide(50_000),
        "Depth-6 tree, 50,000 rows of 10 columns": narrow(50_000),
    }.items():
        training = pd.DataFrame(X).assign(y=y)
        run = partial(
            treeaudit_core.audit, model, training=training, target="y", workers=os.cpu_count()
        )
        run(n_refits=2)
        added = []
        for _ in range(3):
            spent = []
            own = {
                n: recording(getattr(sections, n), spent) for n in ("reproduction", "performance")
            }
            with patch.multiple(sections, **own):
                seconds, _ = timed(run, 1)
            added.append(100 * sum(spent) / (seconds - sum(spent)))
        rows.append(
            [name, spread(added, "%", 0), "15%" + ", missed" * (statistics.median(added) > 15)]
        )
    print_table(["100 refits", "Reproduction and performance add", "At most"], rows)


def million(service):
    model, _, _, training = wide(1_000_000)
    upload = audit(model, training)
    with sampled_memory(service, 0.25) as readings:
        seconds, report = timed(lambda: Client(service.port).send(upload), 1)
    assert report["stability"], report["notes"]
    sizes = [f"{size / 1e9:.2f} GB" for size in (len(upload.body), readings[0], max(readings))]
    print_table(
        ["100 refits", "Time", "Upload", "Memory when idle", "Peak memory"],
        [["Depth-6 tree, 1,000,000 rows of 30 columns", f"{seconds:.0f} s", *sizes]],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--million", action="store_true")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        if asked.million:
            million(service)
        else:
            against_peer(service.port, asked.full)
            cost_of_scores()


if __name__ == "__main__":
    main()
