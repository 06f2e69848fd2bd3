"""Files that record their training rows only in a root."""

import pytest
from lightgbm import LGBMClassifier

from tests.support.archives import saved
from tests.support.samples import corpus, numbers
from treeaudit_core.limits import Budget, Limits
from treeaudit_core.reading.batches import open_batch


def training_rows(file):
    loaded = open_batch(file, Budget(Limits())).read_one("model")
    return loaded.model.training_rows


@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        ({}, 200),
        ({"class_weight": {0: 1, 1: 4}}, 200),
        ({"subsample": 0.5}, 200),  # which does nothing without subsample_freq
        ({"data_sample_strategy": "goss", "learning_rate": 0.5}, 200),
        ({"subsample": 0.5, "subsample_freq": 1}, None),
        ({"neg_bagging_fraction": 0.5, "subsample_freq": 1}, None),
    ],
)
def test_lightgbm_counts_them_unless_it_draws_rows(settings, rows):
    model = LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1, **settings).fit(*numbers())
    assert training_rows(saved(model)) == rows


@pytest.mark.parametrize("version", ["1.1", "1.2", "1.3", "1.4"])
def test_an_old_forest_has_them_as_the_weight_of_a_root(version):
    assert training_rows(corpus(version)["random_forest.skops"]) == 400
