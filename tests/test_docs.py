"""The docs' examples run, and their lists are complete."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from examples import make_examples
from tests.support.samples import ROOT
from treeaudit_service.settings import Settings

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(language, code, id=page.stem)
    for page in PAGES
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S)
]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    make_examples.main(folder / "examples" / "out")
    shutil.copy(ROOT / "examples" / "policy.yaml", folder / "examples")
    return folder


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_an_example_runs(language, code, checkout, service):
    code = code.replace("make examples && curl", "curl --fail").replace(
        "localhost:8000", service.url
    )
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
    environment = os.environ | {"PATH": path, "no_proxy": "*"}
    assert subprocess.run([*command, code], cwd=checkout, env=environment).returncode == 0


def test_every_setting_and_error_code_is_documented():
    def quoted(page):
        return set(re.findall(r"`(\w+)`", (ROOT / "docs" / page).read_text()))

    source = "".join(
        p.read_text() for top in ("core", "service") for p in (ROOT / top).rglob("*.py")
    )
    raised = r'(?:InputError|LimitError|_refusal|Problem|BadCell)\(\s*(?:\w+,\s*)?"([a-z0-9_]+)"'
    codes = set(re.findall(raised, source))
    assert len(codes) > 40
    assert codes <= quoted("errors.md")
    assert set(Settings.model_fields) <= quoted("settings.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
