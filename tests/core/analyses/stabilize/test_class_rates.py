"""With more than two classes, class weights give a candidate the submitted model's rates."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier

from tests.support.searches import opened, recommended, searched, tree
from treeaudit_core import audit
from treeaudit_core.analyses.stabilize import candidates, search
from treeaudit_core.analyses.stabilize.rates import weights_for_rates
from treeaudit_core.predict.ensemble_predictions import PredictionBatch

pytestmark = pytest.mark.filterwarnings("ignore")


def grades(seed, size):
    """A steady model seldom finds the rare class the likeliest, and an overfitted one often."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(size, 3)).round(2), columns=list("abc"))
    appeal = 0.6 * X.to_numpy() + [0.7, 0.4, 0] + rng.gumbel(size=(size, 3))
    return X, pd.Series(np.array(["low", "mid", "high"])[appeal.argmax(axis=1)], name="y")


@pytest.mark.parametrize("seed", range(3))
def test_the_weights_make_each_class_the_likeliest_for_its_share(seed):
    rng = np.random.default_rng(seed)
    chances, shares = rng.dirichlet([4, 3, 2, 2], (2, 2000)), rng.dirichlet([8] * 4)
    batch = PredictionBatch(np.arange(2000), np.ones((2, 2000), bool), None, None, None, chances)
    decisions = (chances * weights_for_rates(batch, shares)).argmax(axis=2)
    assert np.bincount(decisions.ravel()) / 4000 == pytest.approx(shares, abs=0.01)


@pytest.mark.parametrize(
    "model",
    [
        LGBMClassifier(n_estimators=25, learning_rate=0.4, verbose=-1, n_jobs=1),
        HistGradientBoostingClassifier(max_iter=15, learning_rate=0.5),
        tree(max_depth=8),
    ],
)
def test_the_file_makes_each_decision_about_as_often_on_new_cases(model, monkeypatch):
    def stumps(*arguments):
        plan = candidates.own_kind(*arguments)[0]
        fewer = {name: 30 for name in ("n_estimators", "max_iter") if name in plan.settings}
        return [plan.model_copy(update={"settings": plan.settings | fewer})]

    if not hasattr(model, "splitter"):
        monkeypatch.setattr(search, "own_kind", stumps)
    (X, y), (new, _) = grades(0, 900), grades(1, 5000)
    report, file = searched(model.fit(X, y), X.join(y), n_refits=6)
    assert recommended(report)["description"].endswith("with class weights")
    old, own = (pd.Series(one.predict(new)).value_counts() for one in (model, opened(file())))
    assert own.to_dict() == pytest.approx(old.to_dict(), rel=0.2)
    assert audit(file(), X.join(y), n_refits=2)["reproduction"]["status"] == "exact"


def test_single_trees_keep_the_class_weights_that_histogram_boosting_has_by_position():
    X, y = grades(0, 200)
    model = HistGradientBoostingClassifier(max_iter=3, class_weight={0: 4, 1: 1, 2: 1})
    report, _ = searched(model.fit(X, y), X.join(y), family="tree", n_refits=2)
    assert report["candidates"][0]["recipe"]["class_weight"] == [4, 1, 1]
