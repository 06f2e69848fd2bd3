"""The upload page and a report, in headless Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.archives import saved
from tests.support.samples import ROOT, loan_pipeline, loans_csv
from tests.support.servers import Service

pytestmark = pytest.mark.system

NASTY = "<img src=x onerror=alert(1)>.skops"
MODEL = saved(loan_pipeline()).data


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("data"), api_keys="key") as service:
        yield service


@pytest.fixture
def page(guarded):
    """Fails the test on a dialog, a script error or a request to anyone else."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, surprises, addresses = browser.new_page(), [], []
        page.on("dialog", surprises.append)
        page.on("pageerror", surprises.append)
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(guarded.url)
        yield page
        browser.close()
    assert surprises == []
    assert all(address.removeprefix("blob:").startswith(guarded.url) for address in addresses)


def choose(page, field, name, content):
    page.set_input_files(f"[name={field}]", {"name": name, "mimeType": "", "buffer": content})


def test_the_upload_page_goes_from_files_to_a_verdict(page):
    choose(page, "models", NASTY, MODEL)
    choose(page, "training", "loans.csv", loans_csv())
    page.set_input_files("[name=policy]", ROOT / "examples" / "policy.yaml")
    page.fill("[name=key]", "key")
    page.click("button")
    expect(page.locator("#status")).to_contain_text("of 100", timeout=60_000)
    report = page.frame_locator("iframe")
    expect(report.locator(".verdict")).to_contain_text("policy checks met", timeout=60_000)
    expect(report.locator("h1")).to_have_text(NASTY)
    with page.expect_download() as download:
        page.click("#save-json")
    assert json.loads(download.value.path().read_bytes())["stability"]["n_refits"] == 100


def test_errors_are_readable_and_stay_text(page):
    choose(page, "models", NASTY, b"version https://git-lfs.github.com/spec/v1")
    for key, words in (
        ("wrong", "The key is missing or wrong"),
        ("key", f"{NASTY}: The file is a Git LFS"),
    ):
        page.fill("[name=key]", key)
        page.click("button")
        expect(page.locator("#error")).to_contain_text(words, timeout=60_000)


def test_reports_fit_a_phone(page, guarded):
    page.set_viewport_size({"width": 375, "height": 700})
    requests = {
        "audit": {
            "models": MODEL,
            "training": loans_csv(),
            "champion": MODEL,
            "policy": b"forbidden_features: [age]",
        },
        "stability": {"models": [MODEL, MODEL], "rows": loans_csv()},
        "complexity": {"models": [MODEL, MODEL]},
        "explanations": {"models": MODEL, "rows": loans_csv()},
    }
    for route, parts in requests.items():
        response = guarded.post(
            route, {"Authorization": "Bearer key", "Accept": "text/html"}, **parts
        )
        page.set_content(response.raise_for_status().text)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, route


def test_the_interactive_docs_work_offline(page, guarded):
    page.goto(f"{guarded.url}/docs")
    expect(page.locator(".opblock-summary-path", has_text="/v1/stability")).to_be_visible()
