"""Properties of pipelines and boosters drawn at random, against their own libraries."""

import math
from functools import cache

import pandas as pd
import pytest
from sklearn.base import clone

from tests.support import chains, drawn
from tests.support.archives import saved
from tests.support.oracles import assert_explained_as, meets
from tests.support.refits import assert_refitted_as
from tests.support.samples import notes
from treeaudit_core import complexity, explanations

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.parametrize("seed", range(60))]


@cache
def case_of(seed):
    case = drawn.draw(seed)
    if type(case.model).__name__.startswith("LGBM"):  # it stores no spaces in names
        case.train, case.rows = (
            t.rename(columns={"debt ratio": "debt_ratio"}) for t in (case.train, case.rows)
        )
    return case, saved(case.model)


def test_leaves_names_and_predictions_are_the_librarys_own(seed):
    case, file = case_of(seed)
    expected = drawn.truth(case.model, case.rows)
    assert_explained_as(explanations(file, case.rows.to_csv(index=False).encode()), expected)
    (report,) = complexity(file)["models"]
    assert report["feature_names"] == drawn.feature_names(case.model, case.train)
    (live,) = complexity(case.model)["models"]
    assert (live["fingerprint"], live["trees"]) == (report["fingerprint"], report["trees"])


def on_the_edges(rows, report):
    """Each row again, with a value moved onto one of its bounds, or one bit past that."""
    moved = [
        rows.iloc[[index]].assign(**{condition["feature"]: value})
        for index, row in enumerate(report["rows"][:8])
        for condition in row["trees"][0]["conditions"]
        if rows[condition["feature"]].dtype == float
        for bound in condition["bounds"] or ()
        for edge in bound.values()
        if edge is not None
        for value in (edge, math.nextafter(edge, math.inf))
    ]
    return pd.concat([rows, *moved], ignore_index=True)


def test_a_row_meets_the_conditions_of_the_leaf_that_it_reaches_and_of_no_other(seed):
    case, file = case_of(seed)
    rows = on_the_edges(case.rows, explanations(file, case.rows))
    report = explanations(file, rows)
    assert_explained_as(report, drawn.truth(case.model, rows))
    known = {name: set(case.train[name].dropna()) for name in rows}
    records = rows.to_dict("records")
    for tree in range(min(len(report["rows"][0]["trees"]), 3)):
        paths = [row["trees"][tree] for row in report["rows"]]
        rules = {path["leaf"]: path["conditions"] for path in paths}
        for record, path in zip(records, paths, strict=True):
            met = [
                leaf
                for leaf, conditions in rules.items()
                if all(meets(c, record[c["feature"]], known[c["feature"]]) for c in conditions)
            ]
            assert met == [path["leaf"]]


def test_a_refit_on_the_whole_table_is_the_librarys_own_fit(seed):
    case, _ = case_of(seed)
    model = chains.seeded(clone(case.model)).fit(case.train, case.y)
    report = assert_refitted_as(model, saved(model), case.train, case.y)
    assert "cannot_refit" not in notes(report)
