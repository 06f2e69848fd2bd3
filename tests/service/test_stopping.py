import os
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.samples import endless_audit, problem
from tests.support.servers import Service, eventually, is_alive


def to_the_server(service):
    service.process.terminate()


def to_its_group(service):
    os.killpg(service.process.pid, signal.SIGTERM)


def job_state(folder):
    with closing(sqlite3.connect(folder / "jobs.sqlite")) as store:
        return store.execute("SELECT status, attempts, worker_deaths FROM jobs").fetchone()


@pytest.mark.parametrize("send_sigterm", [to_the_server, to_its_group])
def test_a_job_goes_back_at_once_and_a_request_past_the_grace_gets_a_503(tmp_path, send_sigterm):
    (temporary := tmp_path / "tmp").mkdir()
    settings = {"workers": 1, "shutdown_grace_seconds": 3, "variables": {"TMPDIR": str(temporary)}}
    with Service(tmp_path, process_group=0, **settings) as service, ThreadPoolExecutor() as pool:
        job = service.submit("audit", **endless_audit())
        eventually(lambda: service.http.get(job).json()["progress"]["done"])
        answer = pool.submit(service.post, "audit", **endless_audit())
        eventually(lambda: service.metric("treeaudit_requests_waiting"))
        family = service.family()
        send_sigterm(service)
        eventually(lambda: job_state(tmp_path) == ("queued", 0, 0))
        assert not answer.done()
        assert problem(answer.result()) == (503, "shutting_down")
        assert answer.result().headers["retry-after"]
        eventually(lambda: not any(map(is_alive, family)))
    assert list(temporary.iterdir()) == []
