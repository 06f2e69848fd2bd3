import json

import pytest
from typer.testing import CliRunner

import treeaudit_core
from tests.support.archives import saved
from tests.support.samples import loan_pipeline, loans_csv
from treeaudit_service import logs
from treeaudit_service.cli import app
from treeaudit_service.execution import forkserver
from treeaudit_service.http import server


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TREEAUDIT_WORKERS", "1")
    (tmp_path / "model.skops").write_bytes(saved(loan_pipeline()).data)
    (tmp_path / "loans.csv").write_bytes(loans_csv())
    for name, most in (("strict", 2), ("lenient", 20)):
        (tmp_path / name).write_text(f"checks: [{{metric: rules.count, max: {most}}}]")


def run(line, **environment):
    return CliRunner().invoke(app, line.split(), env=environment)


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("audit model.skops --policy lenient", 0, "PASS: model.skops"),
        ("audit model.skops --policy strict", 1, "FAIL: model.skops"),
        ("audit loans.csv", 2, "loans.csv: The file is not a .skops archive"),
        ("audit nowhere.skops", 2, "Cannot read nowhere.skops"),
        ("audit model.skops --n-refits 1", 2, "--n-refits is 1"),
        ("complexity model.skops model.skops", 0, "Average depth"),
        ("stability model.skops model.skops --rows loans.csv", 0, "2 trees compared on 400 rows"),
        ("explanations model.skops --rows loans.csv --limit 1", 0, "Row 0: "),
        ("worker", 2, "TREEAUDIT_BROKER_URL"),
    ],
)
def test_the_exit_code_tells_pass_failed_policy_and_bad_input_apart(line, code, words):
    result = run(line)
    assert result.exit_code == code
    assert words in (result.stderr if code == 2 else result.stdout)


def test_the_output_file_holds_the_librarys_report_in_the_format_of_its_name(tmp_path):
    assert (
        run(
            "audit model.skops --training loans.csv --n-refits 3 --seed 4 --output a.json"
        ).exit_code
        == 0
    )
    expected = treeaudit_core.audit("model.skops", training="loans.csv", n_refits=3, seed=4)
    assert json.loads((tmp_path / "a.json").read_bytes()) == expected
    assert run("audit model.skops --policy strict --output a.html").exit_code == 1
    assert (tmp_path / "a.html").read_text().startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("name", "value"), [("TREEAUDIT_MAX_NODES", "many"), ("TREEAUDIT_API_KEYS", ",")]
)
def test_a_bad_setting_is_named(name, value):
    result = run("complexity model.skops", **{name: value})
    assert (result.exit_code, name in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("host", "keys", "warns"), [("0.0.0.0", "", True), ("0.0.0.0", "k", False), ("::1", "", False)]
)
def test_listening_beyond_loopback_without_keys_warns(host, keys, warns, monkeypatch, caplog):
    for module, name in (
        (server, "run_server"),
        (forkserver, "fork_server"),
        (logs, "configure_logging"),
    ):
        monkeypatch.setattr(module, name, lambda *_, **__: None)
    assert run(f"serve --host {host}", TREEAUDIT_API_KEYS=keys).exit_code == 0
    assert ("TREEAUDIT_API_KEYS" in caplog.text) == warns


def test_one_run_writes_each_output_in_the_format_of_its_name(tmp_path):
    result = run(
        "complexity model.skops --policy strict --output a.json --output a.csv --output a.html"
    )
    assert result.exit_code == 1
    assert json.loads((tmp_path / "a.json").read_bytes())["verdict"]["status"] == "fail"
    assert (tmp_path / "a.csv").read_text("utf-8-sig").startswith("name,verdict,")
    assert (tmp_path / "a.html").read_text().startswith("<!doctype html>")


def test_an_output_never_replaces_an_input(tmp_path):
    result = run("explanations model.skops --rows loans.csv --output loans.csv")
    assert (result.exit_code, (tmp_path / "loans.csv").read_bytes()) == (2, loans_csv())


def test_advice_in_checks_and_findings_names_flags(tmp_path):
    (tmp_path / "steady").write_text("checks: [{metric: stability.n_refits, min: 2}]")
    printed = run("audit model.skops --policy steady").stdout
    assert "--training" in printed
    assert "`training`" not in printed
