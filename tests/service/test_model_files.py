"""`format=skops`: the model that a search recommends, or any of its candidates."""

import json

import pytest
import skops.io
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner

import treeaudit_core
from tests.support.archives import saved
from tests.support.samples import loan_pipeline, loans, loans_csv, problem
from tests.support.searches import inner
from treeaudit_core.analyses.analysis import Outcome
from treeaudit_service.catalog import CATALOG
from treeaudit_service.cli import app
from treeaudit_service.problems import Problem

OVERFITTED = saved(loan_pipeline(DecisionTreeClassifier(random_state=0)))
PARTS = {"models": OVERFITTED, "training": loans_csv()}


def leaves(content):
    model = skops.io.loads(content, trusted=skops.io.get_untrusted_types(data=content))
    assert len(model.predict(loans()[0])) == 400
    return inner(model).get_n_leaves()


@pytest.fixture(scope="module")
def report():
    return treeaudit_core.stabilize(OVERFITTED, training=loans_csv(), n_refits=10)


@pytest.fixture(scope="module")
def job(service, report):  # after the report, which compiles the search's kernels
    job = service.submit("stabilize", params={"n_refits": 10}, **PARTS)
    progress = service.finished(job)["progress"]
    assert progress["done"] == progress["total"] > 1
    return job


def test_a_jobs_result_gives_the_report_and_each_model(service, job, report):
    assert service.http.get(f"{job}/result").json()["candidates"] == report["candidates"]
    sizes = [candidate["number_of_rules"] for candidate in report["candidates"]]
    recommended = service.http.get(f"{job}/result?format=skops")
    assert leaves(recommended.content) == sizes[report["recommended"]]
    assert "stabilize.skops" in recommended.headers["content-disposition"]
    last = service.http.get(f"{job}/result?format=skops&candidate={len(sizes) - 1}")
    assert leaves(last.content) == sizes[-1]
    beyond = service.http.get(f"{job}/result?format=skops&candidate={len(sizes)}")
    assert problem(beyond) == (422, "invalid_option")


def test_the_route_gives_the_same_model_as_the_job(service, job):
    direct = service.post("stabilize", params={"n_refits": 10, "format": "skops"}, **PARTS)
    files = [direct.content, service.http.get(f"{job}/result?format=skops").content]
    one, other = service.post("complexity", models=files).json()["models"]
    assert one["fingerprint"] == other["fingerprint"]


def test_with_nothing_to_recommend_only_a_named_candidate_can_be_had():
    entry, outcome = CATALOG["stabilize"], Outcome({"recommended": None}, {"0": lambda: b"model"})
    with pytest.raises(Problem) as raised:
        entry.render(outcome, "skops")
    assert (raised.value.status, raised.value.code) == (409, "nothing_to_recommend")
    assert list(entry.render(outcome, "skops", candidate=0)) == [b"model"]


def test_another_analysis_has_no_model_to_give(service):
    other = service.submit("complexity", models=OVERFITTED)
    service.finished(other)
    assert problem(service.http.get(f"{other}/result?format=skops")) == (422, "invalid_option")


def test_the_command_writes_the_model_and_the_report_from_one_search(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.skops").write_bytes(OVERFITTED.data)
    (tmp_path / "loans.csv").write_bytes(loans_csv())
    line = "stabilize model.skops --training loans.csv --n-refits 2 --candidate 1"
    line += " --output new.skops --output report.json"
    assert CliRunner().invoke(app, line.split()).exit_code == 0
    candidate = json.loads((tmp_path / "report.json").read_bytes())["candidates"][1]
    assert leaves((tmp_path / "new.skops").read_bytes()) == candidate["number_of_rules"]
