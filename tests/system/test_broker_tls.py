"""rediss:// against a real Redis with a certificate that it signed itself."""

import subprocess
from contextlib import closing

import pytest

from tests.support.servers import Process, free_port
from treeaudit_service.jobs.cluster import CeleryQueue
from treeaudit_service.jobs.store import Store
from treeaudit_service.problems import Problem
from treeaudit_service.settings import Settings

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("redis"), free_port()
    signing = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem"
    signing += " -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(signing.split(), cwd=folder, check=True, capture_output=True)
    command = f"redis-server --bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    command += " --tls-cert-file cert.pem --tls-key-file key.pem"

    def check(host, query):
        url = f"rediss://{host}:{port}/0{query.format(folder / 'cert.pem')}"
        settings = Settings(broker_url=url, database_url=f"sqlite:///{folder}/jobs.sqlite")
        with closing(CeleryQueue(settings, Store(settings))) as queue:
            try:
                queue.check()
            except Problem:
                return "refused"
        return "connected"

    with Process(command.split(), cwd=folder) as broker:
        broker.wait_until(lambda: "Ready to accept" in broker.log())
        yield check


@pytest.mark.parametrize(
    ("host", "query", "outcome"),
    [
        ("127.0.0.1", "", "refused"),
        ("127.0.0.1", "?ssl_ca_certs={}", "connected"),
        ("localhost", "?ssl_ca_certs={}", "refused"),
        ("127.0.0.1", "?ssl_cert_reqs=none", "connected"),
    ],
)
def test_the_certificate_and_its_name_are_checked_unless_the_url_says_not(
    check, host, query, outcome
):
    assert check(host, query) == outcome
