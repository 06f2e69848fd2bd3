"""End to end against a real MLflow server."""

import base64
import hashlib
import os
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support.samples import ROOT, notes, problem
from tests.support.servers import Process, Service, eventually, free_port

pytestmark = pytest.mark.system

PROGRAMS = ROOT / ".venv-mlflow" / "bin"
API = "/api/2.0/mlflow"


class Registry:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)
        self.environment = os.environ | {
            "PATH": str(PROGRAMS),  # without docker, which MLflow would otherwise call
            "MLFLOW_TRACKING_URI": self.url,
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "DO_NOT_TRACK": "true",
            "MLFLOW_MODEL_CATALOG_URI": "",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "MLFLOW_WEBHOOK_ALLOWED_SCHEMES": "http,https",
            "MLFLOW_WEBHOOK_ALLOW_PRIVATE_IPS": "true",
            "MLFLOW_WEBHOOK_CACHE_TTL": "1",
            "MLFLOW_WEBHOOK_SECRET_ENCRYPTION_KEY": base64.urlsafe_b64encode(
                os.urandom(32)
            ).decode(),
            "GIT_PYTHON_REFRESH": "quiet",
        }

    def register(self, name, *kinds):
        script = Path(__file__).with_name("register_models.py")
        subprocess.run(
            [PROGRAMS / "python", script, name, *kinds],
            env=self.environment,
            cwd=self.folder,
            check=True,
        )

    def tags(self, name, version):
        """Our tags, once they are complete."""

        def read():
            found = self.http.get(
                f"{API}/model-versions/get", params={"name": name, "version": version}
            )
            tags = {t["key"]: t["value"] for t in found.json()["model_version"].get("tags", [])}
            return "treeaudit.status" in tags and {
                k.removeprefix("treeaudit."): v for k, v in tags.items()
            }

        return eventually(read)

    def file(self, name, version, path):
        query = {"name": name, "version": version, "path": path}
        return self.http.get("/model-versions/get-artifact", params=query).raise_for_status()


@pytest.fixture(scope="module")
def mlflow(tmp_path_factory):
    registry = Registry(tmp_path_factory.mktemp("mlflow"))
    command = [PROGRAMS / "mlflow", "server", "--port", registry.port, "--workers", 1]
    command += ["--host", "127.0.0.1", "--backend-store-uri", "sqlite:///mlflow.db"]
    with Process(command, env=registry.environment, cwd=registry.folder) as server:
        server.wait_until(lambda: registry.http.get("/health").is_success)
        yield registry


def test_polling_audits_each_version_that_has_no_result_once(mlflow, tmp_path):
    mlflow.register("polled", "plain", "by-run", "pickled")
    with Service(tmp_path, mlflow_url=mlflow.url, mlflow_poll_seconds=1, workers=1) as service:
        plain, by_run, pickled = (mlflow.tags("polled", version) for version in (1, 2, 3))
        assert (plain["status"], plain["verdict"], plain["number_of_rules"]) == (
            "audited",
            "none",
            "4",
        )
        assert (by_run["fingerprint"], by_run["report"].endswith(".json")) == (
            plain["fingerprint"],
            True,
        )
        assert (pickled["status"], "serialization_format" in pickled["detail"]) == (
            "not_auditable",
            True,
        )
        assert len(service.http.get("/v1/jobs").json()["jobs"]) == 3


def test_registering_a_model_makes_its_tags_and_report_appear(mlflow, tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text("checks: [{metric: model.totals.number_of_rules, max: 3}]")
    settings = {
        "mlflow_url": mlflow.url,
        "mlflow_webhook_secret": "secret",
        "mlflow_policy": policy,
    }
    with Service(tmp_path, workers=1, **settings) as service:
        events = [
            {"entity": "MODEL_VERSION", "action": "CREATED"},
            {"entity": "MODEL_VERSION_TAG", "action": "SET"},
        ]
        hook = {
            "name": "audit",
            "url": f"{service.url}/v1/mlflow/webhook",
            "secret": "secret",
            "events": events,
        }
        mlflow.http.post(f"{API}/webhooks", json=hook).raise_for_status()
        mlflow.register("credit", "champion", "plain")

        first, second = (mlflow.tags("credit", version) for version in (1, 2))
        assert (first["verdict"], second["verdict"]) == ("pass", "fail")
        assert (
            second["sha256"]
            == hashlib.sha256(mlflow.file("credit", 2, "model.skops").content).hexdigest()
        )
        comparison = mlflow.file("credit", 2, second["report"]).json()["comparison"]
        assert comparison["champion"]["sha256"] == first["sha256"]
        assert comparison["rows"]["n_rows"] == 40

        ignored = 'treeaudit_requests_total{method="POST",route="/v1/mlflow/webhook",status="200"}'
        eventually(lambda: service.metric(ignored) >= len(first) + len(second))
        assert len(service.http.get("/v1/jobs").json()["jobs"]) == 2

        def audit(**query):
            return service.http.post("/v1/mlflow/audit", params={"name": "credit", **query})

        assert audit(alias="champion").json()["model"]["sha256"] == first["sha256"]
        assert problem(audit(version=2, enforce=True, write_back=True)) == (409, "policy_failed")
        assert mlflow.tags("credit", 2) == second
        assert problem(audit(alias="nobody")) == problem(audit(version=9)) == (404, "not_found")


def test_a_bad_champion_or_example_costs_only_its_own_section(mlflow, tmp_path):
    mlflow.register("partial", "champion", "short-example", "pickled")
    with Service(tmp_path, mlflow_url=mlflow.url, workers=1) as service:

        def audit():
            query = {"name": "partial", "version": 2}
            report = service.http.post("/v1/mlflow/audit", params=query).json()
            assert report["model"]["totals"]["number_of_rules"] == 4
            return report["comparison"], notes(report)["registry_input_unusable"]

        comparison, why = audit()
        assert (comparison["rows"], "input example" in why, "'income'" in why) == (None, True, True)

        alias = {"name": "partial", "alias": "champion", "version": "3"}
        mlflow.http.post(f"{API}/registered-models/alias", json=alias).raise_for_status()
        comparison, why = audit()
        assert (comparison, "champion" in why, "pickle" in why) == (None, True, True)
