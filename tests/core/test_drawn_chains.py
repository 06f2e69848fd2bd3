"""Chains of steps drawn at random: predictions and refits against the library's own.

TREEAUDIT_TEST_SEEDS=100:600 runs other seeds, or more.
"""

import os
from functools import cache

import pytest
from sklearn.base import clone

from tests.support import chains, drawn
from tests.support.archives import saved
from tests.support.oracles import assert_explained_as
from tests.support.refits import assert_refitted_as
from tests.support.samples import notes
from treeaudit_core import complexity, explanations

SEEDS = range(*map(int, os.environ.get("TREEAUDIT_TEST_SEEDS", "0:16").split(":")))
pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.parametrize("seed", SEEDS)]


@cache
def case_of(seed):
    case = chains.draw(seed)
    return case, saved(case.model)


def test_leaves_names_and_predictions_are_the_librarys_own(seed):
    case, file = case_of(seed)
    expected = drawn.truth(case.model, case.rows)
    assert_explained_as(explanations(file, case.rows.to_csv(index=False).encode()), expected)
    assert complexity(file)["models"][0]["feature_names"] == expected["feature_names"]


def test_a_refit_on_the_whole_table_is_the_librarys_own_fit(seed):
    case, file = case_of(seed)
    expected = clone(case.model).fit(case.train, case.y)
    report = assert_refitted_as(expected, file, case.train, case.y)
    # The library itself fails on some samples, as when a logarithm meets a new negative value.
    assert report["stability"] or "a refit failed with" in notes(report)["cannot_refit"]
