"""What FastAPI cannot infer for the OpenAPI schema, since routes handle bodies themselves."""

from collections.abc import Sequence
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from treeaudit_core.reports.audit import AuditReport

from ..jobs.records import Job
from ..problems import MEDIA_TYPE, Problem, ProblemDetails

Responses = dict[int | str, dict[str, Any]]

DESCRIPTION = (
    "How hard a tree model is to read, and whether it would read the same on slightly different "
    "data. Files are multipart parts and options are query parameters. An undefined figure is "
    "null, with the reason under `notes`."
)
_OPEN = ("/healthz", "/readyz", "/v1/mlflow/webhook")
_PARTS = {
    "models": "A .skops file, or a zip or tar of them or of an MLflow model folder.",
    "rows": "Cases, as CSV, TSV, JSON, JSON Lines, Parquet or xlsx.",
    "training": "The labelled table that the model was fitted on.",
    "champion": "The model that this one would replace.",
    "policy": "Checks, in YAML or JSON.",
}
_PROBLEMS = {
    401: ("unauthorized", "The key is missing or wrong. Send Authorization: Bearer KEY."),
    404: ("not_found", "There is no such job. It may have been deleted, or have expired."),
    408: ("upload_too_slow", "The upload stalled for 15 seconds. Send it again."),
    409: ("job_not_finished", "The job is running. Ask again when it has finished."),
    413: ("limit_exceeded", "At least 6,000,000 rows is over the limit of 5,000,000."),
    422: ("lfs_pointer", "model.skops: The file is a Git LFS pointer. Run `git lfs pull`."),
    502: ("registry_refused", "MLflow answered 401. Check the service's MLflow credentials."),
    503: ("busy", "The service has too many requests waiting. Try again shortly."),
    507: ("disk_full", "The service's disk is full, so nothing was stored. Try again later."),
}
_EXAMPLE_TREE = {
    "weighted_average_depth": 1.6, "weighted_average_explanation_size": 1.6, "weighted_gini": 0.25,
    "depth_variance": 0.2222, "number_of_features": 2, "number_of_rules": 3,
}  # fmt: skip
_EXAMPLE_MODEL = {
    "name": "model.skops", "sha256": "9f2c…", "fingerprint": "41d0…", "task": "classification",
    "estimator": "DecisionTreeClassifier", "written_by": {"sklearn": "1.9.1", "skops": "0.16.0"},
    "n_trees": 1, "feature_names": ["age", "income"], "complexity": _EXAMPLE_TREE,
    "totals": {"number_of_features": 2, "number_of_rules": 3},
    "trees": [{**_EXAMPLE_TREE, "split_features": {"age": 1, "income": 1}}],
}  # fmt: skip
_EXAMPLE_CONDITION = {
    "feature": "income", "bounds": [{"lower": None, "upper": 42000.001953125}], "categories": None,
    "unknown": False, "missing": False, "text": "income ≤ 42,000",
}  # fmt: skip
_EXAMPLES: dict[str, dict[str, Any]] = {
    "ComplexityReport": {"max_depth": 3, "models": [_EXAMPLE_MODEL], "errors": [], "notes": []},
    "ModelReport": _EXAMPLE_MODEL,
    "ExplanationStability": {
        "jaccard_mean": 0.41, "jaccard_max": 0.8, "distinct_structures": 0.9,
        "root_agreement": 0.85, "path_agreement": 0.4, "pairwise_path_agreement": 0.22,
    },
    "RowExplanation": {
        "prediction": "declined", "probabilities": [0.2, 0.8],
        "trees": [{"leaf": 1, "path": ["income"], "conditions": [_EXAMPLE_CONDITION]}],
    },
    "CheckResult": {
        "metric": "model.complexity.number_of_rules", "value": 40, "min": None, "max": 32,
        "severity": "fail", "result": "fail",
        "message": "model.complexity.number_of_rules is 40, above the maximum of 32.",
    },
}  # fmt: skip
_TEXT = {kind: {"schema": {"type": "string"}} for kind in ("text/html", "text/plain")}


class FailedAudit(ProblemDetails, AuditReport):
    """A problem that also has every member of the report."""


def problems(*statuses: int) -> Responses:
    return {
        status: {
            "model": ProblemDetails,
            "content": {MEDIA_TYPE: {"example": Problem(status, *_PROBLEMS[status]).body()}},
        }
        for status in statuses
    }


def report_responses(report: Any, *more: int) -> Responses:
    responses: Responses = {
        200: {"model": report, "description": "The report.", "content": dict(_TEXT)},
        202: {"model": Job, "description": "Stored as a job, under `Prefer: respond-async`."},
    }
    if report is AuditReport:
        responses[409] = {
            "model": FailedAudit,
            "description": "The verdict is `fail`, and `enforce` is set.",
            "content": {MEDIA_TYPE: {}, **_TEXT},
        }
    return responses | problems(401, 408, 413, 422, 503, 507, *more)


def job_headers() -> dict[str, Any]:
    headers = {
        "Prefer": "`respond-async` stores the request as a job and answers 202.",
        "Idempotency-Key": "With `Prefer`: the same key and request give the same job again.",
    }
    return {
        "parameters": [
            {"name": name, "in": "header", "description": text, "schema": {"type": "string"}}
            for name, text in headers.items()
        ]
    }


def upload_of(fields: Sequence[str], required: Sequence[str]) -> dict[str, Any]:
    file = {"type": "string", "format": "binary"}
    properties = {
        field: {
            "description": _PARTS[field],
            **({"type": "array", "items": file} if field == "models" else file),
        }
        for field in fields
    }
    form = {"type": "object", "properties": properties, "required": list(required)}
    content: dict[str, Any] = {
        "multipart/form-data": {"schema": form | {"additionalProperties": False}}
    }
    if len(required) == 1:
        content["application/octet-stream"] = {"schema": file}
    return job_headers() | {"requestBody": {"required": True, "content": content}}


def build_schema(app: FastAPI) -> dict[str, Any]:
    schema = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    components = schema["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for name, example in _EXAMPLES.items():
        components["schemas"][name]["examples"] = [example]
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            if path not in _OPEN:  # a key is needed only if the service has keys
                operation["security"] = [{"key": []}, {}]
            for response in operation["responses"].values():
                content = response.get("content", {})
                if MEDIA_TYPE in content and "application/json" in content:
                    content[MEDIA_TYPE] = content[MEDIA_TYPE] | content.pop("application/json")
    return schema
