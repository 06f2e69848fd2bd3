"""The webhook and the client, against a stand-in that can misbehave as a real MLflow will not."""

import base64
import hmac
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import pytest

from tests.support.samples import problem
from tests.support.servers import Service, eventually
from treeaudit_service.mlflow.client import _proxied
from treeaudit_service.problems import Problem


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Authorization"]))
        self.send_response(307 if "moved" in self.path else 503 if "down" in self.path else 404)
        self.send_header("Location", f"http://127.0.0.1:{self.server.server_port}/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def registry():
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def hooked(registry, tmp_path_factory):
    url = f"http://127.0.0.1:{registry.server_port}/mlflow"
    settings = {"mlflow_url": url, "mlflow_token": "token", "mlflow_webhook_secret": "secret"}
    with Service(tmp_path_factory.mktemp("data"), workers=1, **settings) as service:
        yield service


def deliver(service, entity="model_version", name="credit", secret=b"secret", age=0, delivery=None):
    body = json.dumps(
        {"entity": entity, "action": "created", "data": {"name": name, "version": "1"}}
    )
    delivery, timestamp = delivery or str(uuid4()), str(int(time.time()) - age)
    digest = hmac.digest(secret, f"{delivery}.{timestamp}.{body}".encode(), "sha256")
    headers = {
        "X-MLflow-Delivery-Id": delivery,
        "X-MLflow-Timestamp": timestamp,
        "X-MLflow-Signature": f"v1,{base64.b64encode(digest).decode()}",
    }
    return service.http.post("/v1/mlflow/webhook", content=body, headers=headers)


def test_a_delivery_must_be_signed_fresh_and_well_formed(hooked):
    assert problem(deliver(hooked, secret=b"guess")) == (401, "bad_signature")
    assert problem(hooked.http.post("/v1/mlflow/webhook", content="{}")) == (401, "bad_signature")
    assert (
        problem(deliver(hooked, age=400))
        == problem(deliver(hooked, age=-400))
        == (401, "stale_delivery")
    )
    assert problem(deliver(hooked, name=None)) == (422, "invalid_event")


def test_a_repeated_delivery_is_one_job_and_other_events_are_none(hooked):
    first, again = (deliver(hooked, delivery="one") for _ in range(2))
    assert (first.status_code, first.json()["id"]) == (202, again.json()["id"])
    assert deliver(hooked, entity="model_version_tag").json() == {"ignored": True}


def test_a_job_waits_for_a_registry_that_is_down(hooked):
    job = deliver(hooked, name="down").headers["Location"]
    eventually(lambda: hooked.http.get(job).json()["attempts"] > 1)
    assert hooked.http.post(f"{job}/cancel").json()["error"]["code"] == "cancelled"


def test_neither_a_redirect_nor_a_name_leads_away_from_the_configured_routes(hooked, registry):
    def audit(name):
        return problem(hooked.http.post("/v1/mlflow/audit", params={"name": name, "version": 1}))

    assert audit("moved") == (502, "registry_refused")
    assert audit("/../../elsewhere#") == (404, "not_found")
    routes = {(path.partition("?")[0], key) for path, key in registry.seen}
    assert routes == {("/mlflow/api/2.0/mlflow/model-versions/get", "Bearer token")}


def test_an_artifact_address_gives_only_a_path_on_our_own_server():
    route = "api/2.0/mlflow-artifacts/artifacts"
    assert _proxied("mlflow-artifacts://other.example/1/a b") == f"{route}/1/a%20b"
    assert _proxied(f"https://other.example/{route}/1") == f"{route}/1"
    assert _proxied("s3://bucket/1") is None
    with pytest.raises(Problem, match="leaves its folder"):
        _proxied("mlflow-artifacts:/1/%2e%2e/2")


def test_without_a_registry_the_route_names_the_setting(service):
    response = service.http.post("/v1/mlflow/audit?name=a&version=1")
    assert problem(response) == (404, "registry_not_configured")
    assert problem(service.http.post("/v1/mlflow/audit?name=a")) == (422, "invalid_option")
