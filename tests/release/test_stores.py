"""What a release stored opens whole: its finished, failed and waiting jobs."""

import json
import sqlite3
import tarfile
from contextlib import closing

import pytest

from tests.support.samples import FIXTURES
from tests.support.servers import Service
from treeaudit_core.reports.migration import migrate
from treeaudit_service.catalog import CATALOG

STORES = sorted(FIXTURES.glob("store-*.tar.xz"))


def read(store, name):
    with tarfile.open(store) as archive:
        return archive.extractfile(name).read()


def stored_jobs(path):
    """Read with SQL alone, and before the service touches the store."""
    with closing(sqlite3.connect(path)) as connection:
        results = dict(connection.execute("SELECT blob, data FROM chunks WHERE position = 0"))
        return [
            (f"/v1/jobs/{id}", status, json.loads(task), results.get(blob))
            for id, status, task, blob in connection.execute(
                "SELECT id, status, task, result_blob FROM jobs ORDER BY number"
            )
        ]


@pytest.fixture(scope="module", params=STORES, ids=lambda path: path.name)
def opened(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    (folder / "jobs.sqlite").write_bytes(read(request.param, "jobs.sqlite"))
    jobs = stored_jobs(folder / "jobs.sqlite")
    with Service(folder, job_retention_seconds=1e10, workers=1, job_workers=1) as service:
        yield service, jobs


def having(status, jobs):
    found = [(job, task, result) for job, own, task, result in jobs if own == status]
    assert found
    return found


def holds(new, old):
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_finished_job_keeps_its_values_and_opens_in_every_format(opened):
    service, jobs = opened
    for job, task, stored in having("succeeded", jobs):
        entry = CATALOG[task["analysis"]]
        old = json.loads(next(line for line in stored.split(b"\n") if line.startswith(b"{")))
        report = service.http.get(f"{job}/result").json()
        assert holds(report, old)
        assert entry.analysis.report.__required_keys__ <= report.keys()
        for format in entry.formats[1:]:
            params = {"format": format} | ({"candidate": 0} if format == "skops" else {})
            response = service.http.get(f"{job}/result", params=params)
            assert response.status_code == 200, (task, format, service.log()[-2000:])
            if format == "text":
                assert task["parts"][0]["name"] in response.text
                assert "None" not in response.text.replace("=None", "").replace("None of", "")


def test_a_failed_job_keeps_its_error(opened):
    service, jobs = opened
    ((job, _, _),) = having("failed", jobs)
    assert service.http.get(f"{job}/result").json()["code"] == "not_a_model"


def test_a_waiting_job_runs_with_its_options(opened):
    service, jobs = opened
    for job, task, _ in having("queued", jobs):
        analysis, options = CATALOG[task["analysis"]].analysis, task["options"]
        assert options.keys() <= analysis.options.model_fields.keys()  # or one would be ignored
        assert service.finished(job)["error"] is None
        report = service.http.get(f"{job}/result").json()
        if analysis.name == "audit":
            assert report["stability"]["n_refits"] == options["n_refits"] == 3
            assert report["verdict"]["status"] == "fail"  # each model has over three rules
        if analysis.name == "explanations":
            assert len(report["rows"]) == options["limit"] == 3


def test_a_missing_field_is_derived_or_else_null_or_empty():
    report = {
        "findings": [
            {"text": "Policy not met: too many.", "metric": "model.totals.number_of_rules"},
            {"text": "It has 7 rules.", "metric": "model.totals.number_of_rules"},
        ],
        "verdict": {"checks": [{}]},
        "model": {"estimator": "DecisionTreeClassifier"},
        "withdrawn": 1,
    }
    migrate(report, CATALOG["audit"].analysis.report)
    assert [finding["code"] for finding in report["findings"]] == ["policy_not_met", "size"]
    assert (report["verdict"]["checks"][0]["needs"], report["model"]["settings"]) == ([], {})
    assert (report["rules"], report["withdrawn"]) == (None, 1)  # no rules would be an empty list
