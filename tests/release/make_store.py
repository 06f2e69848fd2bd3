"""Have a release write the job store that every later release must open.

    git archive COMMIT | tar -x -C FOLDER
    python -m tests.release.make_store FOLDER VERSION

The store has a finished and a waiting job of each analysis for each model, and a failed job.
"""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

from tests.support.archives import saved, tarred
from tests.support.samples import FIXTURES, loans
from tests.support.servers import Service
from treeaudit_service.example.loans import make_pipeline

POLICY = b"""
checks:
  - {metric: model.totals.number_of_rules, max: 3}
forbidden_features: [age]
"""
HOLD_JOBS = "CREATE TRIGGER hold BEFORE UPDATE ON jobs BEGIN SELECT RAISE(IGNORE); END"


def cases():
    """For each kind of model: two fits of it, and the training table of the first."""
    X, outcome = (part[:200] for part in loans())
    is_bad = (outcome == outcome.min()).astype(int)
    amount = X.select_dtypes("number").rank(pct=True).sum(axis=1) + is_bad
    for name, estimator, y in [
        ("tree", DecisionTreeClassifier(max_depth=4), outcome),
        ("forest", RandomForestClassifier(3, max_depth=2), outcome),
        ("booster", XGBClassifier(n_estimators=3, max_depth=2), is_bad),
        ("regressor", DecisionTreeRegressor(max_depth=3), amount),
    ]:
        pipeline = make_pipeline(estimator.set_params(random_state=0))
        model = saved(pipeline.fit(X, y), f"{name}.skops")
        other = saved(pipeline.fit(X[50:], y[50:]), f"other_{name}.skops")
        yield model, other, X.assign(outcome=y).to_csv(index=False).encode()


def requests(is_first_release):
    rows = loans()[0][200:212].to_csv(index=False).encode()
    for model, other, training in cases():
        refits = {"models": model, "training": training, "params": {"n_refits": 3}}
        yield "complexity", {"models": model, "params": {"max_depth": 1}}
        yield "stability", {"models": [model, other], "rows": rows}
        explained = {"limit": 3} | ({} if is_first_release else {"reasons": 2})
        yield "explanations", {"models": model, "rows": rows, "params": explained}
        yield "audit", refits | {"champion": other, "policy": POLICY}
        if not is_first_release:
            yield "stabilize", refits | {"params": {"n_refits": 4}}
            yield "complexity", {"models": [model, other], "policy": POLICY}


def main(source, version):
    variables = {"PYTHONPATH": f"{source}/core:{source}/service"}
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder) / "jobs.sqlite"
        with Service(folder, variables=variables, workers=1, job_workers=1) as service:
            wanted = list(requests(version == "1.0"))
            for route, parts in wanted:
                job = service.submit(route, **parts)
                assert service.finished(job)["status"] == "succeeded", service.finished(job)
            service.finished(service.submit("complexity", models=b"nonsense"))
            with closing(sqlite3.connect(database, timeout=60)) as connection:
                connection.execute(HOLD_JOBS)
            for number, (route, parts) in enumerate(wanted):
                service.submit(route, {"Idempotency-Key": str(number)}, **parts)
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("DROP TRIGGER hold")
            connection.execute("VACUUM INTO ?", [f"{folder}/copy"])
        files = {"jobs.sqlite": (Path(folder) / "copy").read_bytes()}
    (FIXTURES / f"store-{version}.tar.xz").write_bytes(tarred(files, "w:xz"))


if __name__ == "__main__":
    main(*sys.argv[1:])
