import subprocess
import sys

import pytest

from tests.support import servers
from tests.support.archives import saved
from tests.support.samples import ROOT, loan_pipeline, loans_csv

pytestmark = pytest.mark.system


def test_the_wheel_serves_outside_the_checkout_with_only_its_own_dependencies(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", ROOT], check=True)
    subprocess.run([sys.executable, "-m", "venv", "venv"], check=True)
    subprocess.run(["venv/bin/pip", "install", "-q", *tmp_path.glob("*.whl")], check=True)
    monkeypatch.setattr(servers, "TREEAUDIT", tmp_path / "venv" / "bin" / "treeaudit")
    with servers.Service(tmp_path / "data") as service:
        job = service.submit("audit", models=saved(loan_pipeline()), training=loans_csv())
        assert service.finished(job)["status"] == "succeeded"
        assert "The tree" in service.http.get(f"{job}/result?format=html").text
        for path in ("/", "/page/scripts/main.js", "/page/examples/audit"):
            assert service.http.get(path).is_success, path
