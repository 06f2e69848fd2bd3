import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from tests.support import chains, drawn
from tests.support.archives import saved
from tests.support.oracles import assert_explained_as
from tests.support.refits import assert_refitted_as
from tests.support.samples import notes
from treeaudit_core import complexity, explanations

TABLE = chains.table(np.random.default_rng(0), 150, 1)
FINALS = [DecisionTreeClassifier(random_state=0), XGBClassifier(n_estimators=3, n_jobs=1)]


def assert_read_as_its_library_does(model, inputs, table, y):
    expected, file = drawn.truth(model.fit(inputs, y), inputs), saved(model)
    report = explanations(file, table.to_csv(index=False).encode())
    assert_explained_as(report, expected)
    assert complexity(file)["models"][0]["feature_names"] == expected["feature_names"]
    assert assert_refitted_as(model, file, table, y)["stability"]
    return report


@pytest.mark.parametrize("final", FINALS)
@pytest.mark.parametrize(
    "steps",
    [
        [TfidfVectorizer(ngram_range=(1, 2))],
        [CountVectorizer(), TfidfTransformer()],
        [make_union(CountVectorizer(), TfidfVectorizer(analyzer="char"))],
    ],
)
def test_a_vectorizer_as_first_step_takes_a_column_of_text(steps, final):
    y = TABLE["remark"].str.contains("late") & ~TABLE["remark"].str.contains("paid")
    model = make_pipeline(*steps, final)
    assert_read_as_its_library_does(model, TABLE["remark"], TABLE[["remark"]], y.astype(int))


@pytest.mark.parametrize("final", FINALS)
@pytest.mark.parametrize("sparse", [True, False])
def test_the_keys_of_dicts_are_columns(sparse, final):
    table = TABLE[["age", "score", "city", "zip"]]
    y = ((table["age"] > 45) ^ (table["city"] == "Lima") ^ (table["score"] == 0)).astype(int)
    dicts = [{k: v for k, v in row.items() if pd.notna(v)} for row in table.to_dict("records")]
    model = make_pipeline(DictVectorizer(sparse=sparse), final)
    report = assert_read_as_its_library_does(model, dicts, table, y)
    assert "keys_read_as_columns" in notes(report)
