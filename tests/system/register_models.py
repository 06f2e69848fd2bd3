"""Run in MLflow's own environment: register versions as its users do.

python register_models.py NAME KIND...
"""

import sys

import mlflow
import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

name, *kinds = sys.argv[1:]
X = pd.DataFrame({"income": [np.nan, *range(1, 40)], "age": np.arange(40.0) % 7})
y = (X["income"] > 20) ^ (X["age"] > 4)
for kind in kinds:
    model = DecisionTreeClassifier(max_depth=1 if kind == "champion" else 2).fit(X, y)
    how = {"skops_trusted_types": ["sklearn.tree._tree.Tree"]}
    if kind == "pickled":
        how = {"serialization_format": "cloudpickle"}
    example = X[["age"]] if kind == "short-example" else X
    with mlflow.start_run() as run:
        logged = mlflow.sklearn.log_model(
            model, name="model", input_example=example, pip_requirements=[], **how
        )
    client = mlflow.MlflowClient()
    if kind == "by-run":
        client.create_model_version(name, f"runs:/{run.info.run_id}/model", run.info.run_id)
        continue
    version = mlflow.register_model(logged.model_uri, name).version
    if kind == "champion":
        client.set_registered_model_alias(name, "champion", version)
