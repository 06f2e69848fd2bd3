"""Single trees behind drawn preprocessing, and rows to try them on."""

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.support import drawn
from tests.support.oracles import meets
from treeaudit_core.limits import Budget, Limits
from treeaudit_core.reading.batches import open_batch


def loaded(estimator):
    return open_batch(estimator, Budget(Limits())).read_one("the model").model


def drawn_tree(rng, train, task, depth=4):
    def pick(options):
        return options[rng.integers(len(options))]

    kind = DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier
    steps = [step for step in drawn.preparation(pick, task) if step[0] == "columns"]
    model = Pipeline([*steps, ("tree", kind(max_depth=depth, random_state=0))])
    return model.fit(train, drawn.target(rng, train, task))


def mixed_rows(rng, size):
    """On a finer grid than the training rows', so some lie on cuts, and with unseen categories."""
    rows = drawn.table(rng, size, 0.5)
    rows.loc[rng.random(size) < 0.1, "city"] = "Bern"
    rows.loc[rng.random(size) < 0.1, "zip"] = "999"
    return rows


def meeting(conditions, rows, train):
    """Which rows meet all the conditions."""
    passes = np.ones(len(rows), bool)
    for condition in conditions:
        name = condition["feature"]
        known = set(train[name].dropna())
        codes, values = pd.factorize(rows[name], use_na_sentinel=False)
        passes &= np.array([meets(condition, value, known) for value in values])[codes]
    return passes
