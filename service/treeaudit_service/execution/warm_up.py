"""Run every path once on a toy model, so that no request waits for an import or a compilation."""

from functools import cache

import treeaudit_core

from ..catalog import render

_ROWS = b"a,b,y\n" + b"".join(b"%d.5,k%d,%d\n" % (i, i % 3, i % 5 > 2) for i in range(30))
_POLICY = b"checks: [{metric: model.n_trees, max: 1}]"


@cache
def samples() -> tuple[bytes, bytes]:
    """A bare tree and a pipeline, as files."""
    import io

    import pandas as pd
    import skops.io
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler
    from sklearn.tree import DecisionTreeClassifier

    table = pd.read_csv(io.BytesIO(_ROWS))
    prepare = make_column_transformer((StandardScaler(), ["a"]), (OneHotEncoder(), ["b"]))
    pipeline = make_pipeline(prepare, DecisionTreeClassifier(random_state=0))
    tree = DecisionTreeClassifier(random_state=0).fit(table[["a"]], table["y"])
    return skops.io.dumps(tree), skops.io.dumps(pipeline.fit(table[["a", "b"]], table["y"]))


def sample_tree(progress: object) -> bytes:
    return samples()[0]


def rehearse() -> None:
    tree, _ = samples()
    render("stability", treeaudit_core.stability([tree, tree], _ROWS), "json")


def warm_up() -> None:
    tree, pipeline = samples()
    reports = {
        "complexity": treeaudit_core.complexity(tree),
        "stability": treeaudit_core.stability([tree, tree], _ROWS.replace(b",", b";")),
        "explanations": treeaudit_core.explanations(pipeline, _ROWS),
        "audit": treeaudit_core.audit(
            pipeline, training=_ROWS, champion=pipeline, policy=_POLICY, n_refits=3
        ),
    }
    for analysis, report in reports.items():
        render(analysis, report, "html")
