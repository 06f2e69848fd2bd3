"""End to end against a real MLflow server."""

import base64
import hashlib
import os
import subprocess
from contextlib import contextmanager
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
            "MLFLOW_WEBHOOK_CACHE_TTL": "0",
            "MLFLOW_UV_AUTO_DETECT": "false",
            "MLFLOW_WEBHOOK_SECRET_ENCRYPTION_KEY": base64.urlsafe_b64encode(
                os.urandom(32)
            ).decode(),
            "GIT_PYTHON_REFRESH": "quiet",
        }

    def register(self, *versions):
        """Each is [WORKSPACE/]NAME:KIND. Returns what the script prints."""
        command = [PROGRAMS / "python", Path(__file__).with_name("register_models.py"), *versions]
        place = {"env": self.environment, "cwd": self.folder}
        return subprocess.check_output(command, text=True, **place)

    def tags_now(self, name, version, workspace=""):
        query, headers = {"name": name, "version": version}, {"X-MLFLOW-WORKSPACE": workspace}
        found = self.http.get(f"{API}/model-versions/get", params=query, headers=headers)
        tags = found.json()["model_version"].get("tags", [])
        return {tag["key"].removeprefix("treeaudit."): tag["value"] for tag in tags}

    def tags(self, name, version, workspace="", asked=""):
        """The tags, once they hold a complete result for this version, and for ``asked``."""

        def read():
            tags = self.tags_now(name, version, workspace)
            request = tags.get("request", "")
            is_own = request.startswith(f"name={name}&") and asked in request
            return "status" in tags and is_own and tags

        return eventually(read)

    def set_tag(self, name, version, key, value):
        tag = {"name": name, "version": str(version), "key": f"treeaudit.{key}", "value": value}
        self.http.post(f"{API}/model-versions/set-tag", json=tag).raise_for_status()

    def file(self, name, version, path):
        query = {"name": name, "version": version, "path": path}
        return self.http.get("/model-versions/get-artifact", params=query).raise_for_status()

    @contextmanager
    def calling(self, service, workspace=""):
        events = [
            {"entity": "MODEL_VERSION", "action": "CREATED"},
            {"entity": "MODEL_VERSION_TAG", "action": "SET"},
            {"entity": "MODEL_VERSION_TAG", "action": "DELETED"},
        ]
        url, headers = f"{service.url}/v1/mlflow/webhook", {"X-MLFLOW-WORKSPACE": workspace}
        hook = {"name": "audit", "url": url, "secret": "secret", "events": events}
        made = self.http.post(f"{API}/webhooks", json=hook, headers=headers).raise_for_status()
        yield
        self.http.delete(f"{API}/webhooks/{made.json()['webhook']['webhook_id']}", headers=headers)


@contextmanager
def started(folder, *flags):
    registry = Registry(folder)
    command = [PROGRAMS / "mlflow", "server", "--port", registry.port, "--workers", 1, *flags]
    command += ["--host", "127.0.0.1", "--backend-store-uri", "sqlite:///mlflow.db"]
    with Process(command, env=registry.environment, cwd=registry.folder) as server:
        server.wait_until(lambda: registry.http.get("/health").is_success)
        yield registry


@pytest.fixture(scope="module")
def mlflow(tmp_path_factory):
    with started(tmp_path_factory.mktemp("mlflow")) as registry:
        yield registry


def test_polling_audits_each_version_that_has_no_result_once(mlflow, tmp_path):
    mlflow.register("polled:plain", "polled:by-run", "polled:pickled")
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

        # The first copy arrives with the original's results.
        mlflow.register("live:copy-of-polled/2", "polled:in-run", "live:copy-of-polled/4")
        for version in (1, 2):
            copy = mlflow.tags("live", version)
            assert copy["fingerprint"] == plain["fingerprint"]
            assert copy["report"] == f"treeaudit/live-{version}/report.json"


def test_registering_a_model_makes_its_tags_and_report_appear(mlflow, tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text("checks: [{metric: model.totals.number_of_rules, max: 3}]")
    settings = {
        "mlflow_url": mlflow.url,
        "mlflow_webhook_secret": "secret",
        "mlflow_policy": policy,
    }
    with Service(tmp_path, workers=1, **settings) as service, mlflow.calling(service):
        mlflow.register("hooked:champion", "hooked:plain")

        first, second = (mlflow.tags("hooked", version) for version in (1, 2))
        assert (first["verdict"], second["verdict"]) == ("pass", "fail")
        assert (
            second["sha256"]
            == hashlib.sha256(mlflow.file("hooked", 2, "model.skops").content).hexdigest()
        )
        comparison = mlflow.file("hooked", 2, second["report"]).json()["comparison"]
        assert comparison["champion"]["sha256"] == first["sha256"]
        assert comparison["rows"]["n_rows"] == 40

        ignored = 'treeaudit_requests_total{method="POST",route="/v1/mlflow/webhook",status="200"}'
        eventually(lambda: service.metric(ignored) >= len(first) + len(second))
        assert len(service.http.get("/v1/jobs").json()["jobs"]) == 2

        def audit(**query):
            return service.http.post("/v1/mlflow/audit", params={"name": "hooked", **query})

        assert audit(alias="champion").json()["model"]["sha256"] == first["sha256"]
        assert problem(audit(version=2, enforce=True, write_back=True)) == (409, "policy_failed")
        assert mlflow.tags("hooked", 2) == second
        assert problem(audit(alias="nobody")) == problem(audit(version=9)) == (404, "not_found")
        assert "--enable-workspaces" in audit(version=2, workspace="team").json()["detail"]


def test_a_bad_champion_or_example_costs_only_its_own_section(mlflow, tmp_path):
    mlflow.register("partial:champion", "partial:short-example", "partial:pickled")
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


def test_the_documented_lines_get_the_whole_audit_and_follow_a_changed_tag(mlflow, tmp_path):
    settings = {"mlflow_url": mlflow.url, "mlflow_webhook_secret": "secret"}
    with Service(tmp_path, workers=1, **settings) as service, mlflow.calling(service):
        own_auc = float(mlflow.register("credit:documented").split()[-1])
        tags = mlflow.tags("credit", 1)
        assert (tags["status"], tags["reproduction.status"]) == ("audited", "exact")
        assert (tags["stability.n_refits"], tags["stability.n_rows"]) == ("100", "100")
        assert float(tags["performance.holdout.roc_auc"]) == pytest.approx(own_auc)
        stability = mlflow.file("credit", 1, tags["report"]).json()["stability"]
        agreement = float(tags["stability.reasons.top_reason_agreement"])
        assert agreement == stability["reasons"]["top_reason_agreement"]

        for path, advice in {"data": "a folder", "data/test.csv": "no such artifact"}.items():
            mlflow.set_tag("credit", 1, "holdout", path)
            tags = mlflow.tags("credit", 1, asked=f"holdout={path}&")
            assert advice in tags["detail"]
            assert tags.keys() == {"training", "holdout", "target", "request", "detail", "status"}


def test_lightgbm_and_xgboost_are_audited_in_their_own_flavors(mlflow, tmp_path):
    refitted = ["lightgbm", "xgboost-as-sklearn"]
    kinds = [*refitted, "lightgbm-booster", "xgboost", "xgboost-json"]
    mlflow.register(*(f"{kind}:{kind}" for kind in [*kinds, "lightgbm-pickled"]))
    with Service(tmp_path, mlflow_url=mlflow.url, workers=1) as service:

        def audit(name):
            query = {"name": name, "version": 1, "write_back": True}
            return service.http.post("/v1/mlflow/audit", params=query)

        for kind in kinds:
            audit(kind).raise_for_status()
            tags = mlflow.tags(kind, 1)
            assert tags["number_of_rules"] == "4"
            auc = float(tags["performance.holdout.roc_auc"])
            assert auc == pytest.approx(float(tags["own_auc"]))
            if kind in refitted:
                assert (tags["reproduction.status"], tags["stability.n_refits"]) == ("exact", "3")
            else:
                assert "cannot be refitted" in tags["omitted"]
        assert problem(audit("lightgbm-pickled")) == (422, "pickle_refused")
        assert "mlflow.lightgbm.log_model" in mlflow.tags("lightgbm-pickled", 1)["detail"]


def test_each_workspace_has_its_own_model_of_one_name(tmp_path_factory):
    """The default workspace's has two rules, and the team's four."""
    folder = tmp_path_factory.mktemp
    with started(folder("mlflow"), "--enable-workspaces") as mlflow:
        mlflow.http.post("/api/3.0/mlflow/workspaces", json={"name": "team"}).raise_for_status()
        settings = {"mlflow_url": mlflow.url, "workers": 1}
        with Service(folder("data"), mlflow_webhook_secret="secret", **settings) as service:
            with mlflow.calling(service, "team"):
                mlflow.register("credit:champion", "team/credit:documented", "team/credit:by-run")
                first, second = (mlflow.tags("credit", version, "team") for version in (1, 2))
            assert (first["number_of_rules"], first["reproduction.status"]) == ("4", "exact")
            assert (second["report"].endswith(".json"), "decision_changed" in second) == (
                True,
                False,
            )
            assert mlflow.tags_now("credit", 1) == {}

            def audit(**query):
                query |= {"name": "credit", "version": 1}
                return service.http.post("/v1/mlflow/audit", params=query)

            assert audit().json()["model"]["totals"]["number_of_rules"] == 2
            assert audit(workspace="team").json()["model"]["totals"]["number_of_rules"] == 4
            assert problem(audit(workspace="other")) == (404, "not_found")

        mlflow.register("team/credit:plain")
        with Service(folder("data"), mlflow_poll_seconds=1, **settings) as service:
            assert mlflow.tags("credit", 1)["number_of_rules"] == "2"
            assert mlflow.tags("credit", 3, "team")["number_of_rules"] == "4"
            assert len(service.http.get("/v1/jobs").json()["jobs"]) == 2
