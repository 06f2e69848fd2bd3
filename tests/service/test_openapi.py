import json
import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from pydantic import TypeAdapter

from tests.support.samples import ROOT
from treeaudit_core import reports
from treeaudit_service.app import create_app
from treeaudit_service.settings import Settings

COMMITTED = ROOT / "openapi" / "openapi.json"


def test_the_committed_schema_is_the_apps():
    assert json.loads(COMMITTED.read_bytes()) == create_app(Settings()).openapi(), "make openapi"


def test_the_examples_fit_their_types():
    schemas = create_app(Settings()).openapi()["components"]["schemas"]
    modules = pkgutil.iter_modules(reports.__path__, f"{reports.__name__}.")
    types = {k: v for module in modules for k, v in vars(import_module(module.name)).items()}
    examples = {
        name: schema["examples"][0] for name, schema in schemas.items() if "examples" in schema
    }
    assert len(examples) >= 5
    for name, example in examples.items():
        assert TypeAdapter(types[name]).validate_python(example, extra="forbid") == example


def test_generated_requests_get_no_500_and_no_answer_outside_the_schema(service, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    checks += ",response_schema_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        COMMITTED,
        "--url",
        service.url,
    ]
    options = [
        "--checks",
        checks,
        "--seed",
        "0",
        "--max-examples",
        str(int(os.environ.get("FUZZ_ROUNDS", 100)) // 10),
        "--phases",
        "coverage,fuzzing",
    ]
    result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-5000:]
