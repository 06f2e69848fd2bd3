"""Two API processes and two workers on real PostgreSQL and Redis servers."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest
import redis

import treeaudit_core
from tests.support.archives import saved
from tests.support.samples import slow_audit, small_tree
from tests.support.servers import TREEAUDIT, Process, Service, environment, eventually, free_port

pytestmark = pytest.mark.system


@pytest.fixture
def postgres():
    debian = map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))
    programs = Path(
        shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *debian]))
    ).parent
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL will not run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        as_user = {"user": user, "cwd": folder}
        subprocess.run(
            [programs / "initdb", "-A", "trust", "-U", "audit", "data"], check=True, **as_user
        )
        port = free_port()
        url = f"postgresql://audit@127.0.0.1:{port}/postgres"

        def answers():
            with contextlib.suppress(psycopg.OperationalError), psycopg.connect(url):
                return True

        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", folder]
        with Process(command, **as_user) as server:
            server.wait_until(answers)
            yield url


def start_redis(port, folder):
    """It keeps nothing on disk, so a restart loses every message."""
    return Process(
        ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""], cwd=folder
    )


def test_no_job_is_lost_and_each_has_one_result(postgres, tmp_path):
    port = free_port()
    settings = {
        "database_url": postgres,
        "broker_url": f"redis://127.0.0.1:{port}",
        "workers": 1,
        "job_lease_seconds": 4,
    }
    with contextlib.ExitStack() as stack:
        broker = stack.enter_context(start_redis(port, tmp_path))
        one, two = (stack.enter_context(Service(tmp_path, **settings)) for _ in range(2))
        assert one.http.get("/readyz").is_success

        long_job = one.submit("audit", **slow_audit(200))
        message = json.loads(eventually(lambda: redis.Redis(port=port).lindex("treeaudit", 0)))
        assert message["content-type"] == "application/json"

        def start_worker():
            worker = stack.enter_context(
                Process([TREEAUDIT, "worker"], env=environment(**settings))
            )
            worker.wait_until(lambda: "worker ready" in worker.log())
            return worker

        doomed = start_worker()
        eventually(lambda: two.http.get(long_job).json()["progress"]["done"])
        doomed.kill()
        workers = [start_worker(), start_worker()]

        trees = [saved(small_tree(seed)) for seed in range(12)]
        jobs = [(one, two)[i % 2].submit("complexity", models=t) for i, t in enumerate(trees[:6])]
        broker.kill()
        assert one.http.get("/readyz").status_code == 503
        jobs += [(one, two)[i % 2].submit("complexity", models=t) for i, t in enumerate(trees[6:])]
        stack.enter_context(start_redis(port, tmp_path))

        for job, tree in zip(jobs, trees, strict=True):
            assert one.finished(job)["status"] == "succeeded"
            assert two.http.get(f"{job}/result").json() == treeaudit_core.complexity(tree)
        assert two.finished(long_job)["attempts"] == 2
        assert one.http.get(f"{long_job}/result").json()["stability"]["n_refits"] == 200

        for worker in workers:
            worker.stop()
            assert worker.process.returncode == 0
        assert sum(worker.log().count('"outcome": "succeeded"') for worker in workers) == 13
        with psycopg.connect(postgres) as connection:
            assert connection.execute("SELECT count(DISTINCT blob) FROM chunks").fetchone() == (13,)
