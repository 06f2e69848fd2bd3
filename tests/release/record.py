"""Write down what a release says, so that later commits can be held to it.

Run it from the root of this checkout, with the released commit's packages first on the path:

    PYTHONPATH=RELEASE/core:RELEASE/service python -m tests.release.record 1.0
"""

import dataclasses
import inspect
import json
import sys
import warnings
from importlib.metadata import version

import numpy as np
import skops.io
import typer.main
from sklearn import decomposition, impute, preprocessing
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import treeaudit_core
from tests.support import drawn
from tests.support.archives import tarred
from tests.support.samples import FIXTURES, corpus, loan_pipeline, loans_csv, numbers
from treeaudit_service.app import create_app
from treeaudit_service.cli import app
from treeaudit_service.settings import Settings

SCIKIT_LEARNS = [f"1.{minor}" for minor in range(1, 10)]
POLICY = b"""
checks:
  - {metric: model.totals.number_of_rules, max: 12}
  - {metric: stability.against_model.decision_agreement, min: 0.9, severity: warn}
  - {metric: comparison.jaccard_distance, max: 0.5}
forbidden_features: [age]
"""


def surface():
    """Everything that a program can be written against, apart from the reports' values."""
    signatures = {}
    for name in treeaudit_core.__all__:
        parameters = inspect.signature(getattr(treeaudit_core, name)).parameters.values()
        positional = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
        signatures[name] = {
            p.name: {
                "position": positional.index(p.name) if p.name in positional else None,
                "default": "required" if p.default is p.empty else p.default,
            }
            for p in parameters
        }
    flags = {
        name: {
            (p.opts[0] if p.param_type_name == "option" else "argument"): {
                "required": p.required,
                "default": p.default,
                "repeatable": p.multiple or p.nargs == -1,
            }
            for p in command.params
        }
        for name, command in typer.main.get_command(app).commands.items()
    }
    return json.loads(
        json.dumps(
            {
                "signatures": signatures,
                "flags": flags,
                "limits": dataclasses.asdict(treeaudit_core.Limits()),
                "settings": sorted(Settings.model_fields),
                "openapi": create_app(Settings()).openapi(),
            }
        )
    )


def run(call, files):
    """A call names its files, alone or in a list. Those of a corpus are "VERSION/NAME"."""

    def file(name):
        if isinstance(name, list):
            return [file(one) for one in name]
        folder, _, base = name.rpartition("/")
        return treeaudit_core.File(base, corpus(folder)[base] if folder else files[name])

    parts = [(part, file(name)) for part, name in call["files"].items()]
    analysis = getattr(treeaudit_core, call["analysis"])
    return json.loads(json.dumps(analysis(parts[0][1], **dict(parts[1:]), **call["options"])))


def _call(analysis, options=None, **files):
    return {"analysis": analysis, "files": files, "options": options or {}}


def _corpus_calls():
    for folder in SCIKIT_LEARNS:
        for name in sorted(corpus(folder)):
            if name.endswith(".skops"):
                yield f"complexity {folder}/{name}", _call("complexity", models=f"{folder}/{name}")
    for name, content in sorted(corpus("1.9").items()):
        rows = name.endswith(".expected.json") and json.loads(content).get("rows")
        if rows:
            model = f"1.9/{name.removesuffix('.expected.json')}.skops"
            files = {"model": model, "rows": f"1.9/{rows}"}
            yield f"explanations {model}", _call("explanations", {"limit": 4}, **files)
    for name in ("random_forest", "bagging", "representative"):
        yield f"stability 1.9/{name}", _call("stability", models=f"1.9/{name}.skops")


def _step_calls(files):
    """The steps that no drawn pipeline has, for their fingerprints."""
    X, y = numbers()
    steps = [
        decomposition.PCA(3), decomposition.TruncatedSVD(3, random_state=0), impute.KNNImputer(),
        impute.MissingIndicator(features="all"), preprocessing.Binarizer(),
        preprocessing.Normalizer(), preprocessing.PolynomialFeatures(),
        preprocessing.PowerTransformer(), preprocessing.QuantileTransformer(n_quantiles=20),
    ]  # fmt: skip
    for step in steps:
        name = f"{type(step).__name__}.skops"
        model = make_pipeline(step, DecisionTreeClassifier(max_depth=3, random_state=0))
        files[name] = skops.io.dumps(model.fit(X, y))
        yield f"complexity {name}", _call("complexity", models=name)


def _drawn_calls(files):
    for seed in range(60):
        case, model = drawn.draw(seed), f"drawn_{seed}.skops"
        files[model] = skops.io.dumps(case.model)
        yield f"complexity {model}", _call("complexity", models=model)
        if seed >= 24:
            continue
        training, rows = f"training_{seed}.csv", f"rows_{seed}.csv"
        files[training] = case.train.assign(label=case.y).to_csv(index=False).encode()
        files[rows] = case.rows.to_csv(index=False).encode()
        yield f"explanations {model}", _call("explanations", {"limit": 6}, model=model, rows=rows)
        yield f"audit {model}", _call("audit", {"n_refits": 4}, model=model, training=training)


def _loan_calls(files):
    trees = [f"loans_{depth}.skops" for depth in (2, 3, 4, 5)]
    for depth, name in enumerate(trees, 2):
        tree = DecisionTreeClassifier(max_depth=depth, random_state=0)
        files[name] = skops.io.dumps(loan_pipeline(tree))
    files |= {"loans.csv": loans_csv(), "policy.yaml": POLICY}
    yield "complexity of a batch", _call("complexity", {"max_depth": 1}, models=trees)
    for features in ("transformed", "source"):
        options = {"features": features}
        yield f"stability {features}", _call("stability", options, models=trees, rows="loans.csv")
        parts = {"training": "loans.csv", "champion": trees[1], "policy": "policy.yaml"}
        options = {"features": features, "n_refits": 20, "seed": 7}
        yield f"audit {features}", _call("audit", options, model=trees[2], **parts)
    yield "audit alone", _call("audit", model=trees[3])
    yield "audit on rows", _call("audit", model=trees[0], champion=trees[3], rows="loans.csv")
    regressors = ["1.9/regressor_squared.skops", "1.9/regressor_absolute.skops"]
    yield "stability regression", _call("stability", models=regressors, rows="1.9/rows_numeric.csv")


def main(release):
    warnings.simplefilter("ignore")
    np.random.seed(0)  # noqa: NPY002 - for the steps that have no random_state
    files = {}
    calls = [*_corpus_calls(), *_step_calls(files), *_drawn_calls(files), *_loan_calls(files)]
    record = {
        "refitted_with": {n: version(n) for n in ("scikit-learn", "xgboost-cpu", "lightgbm")},
        "surface": surface(),
        "calls": {name: call | {"report": run(call, files)} for name, call in calls},
    }
    files["record.json"] = json.dumps(record).encode()
    (FIXTURES / f"release-{release}.tar.xz").write_bytes(tarred(files, "w:xz"))


if __name__ == "__main__":
    main(sys.argv[1])
