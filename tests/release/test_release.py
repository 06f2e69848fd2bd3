"""Nothing released disappears or changes its value. Fields may be added, and wording may change."""

import json
import math
import tarfile
import tomllib
from fnmatch import fnmatchcase
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.release.record import run, surface
from tests.support.samples import FIXTURES

with tarfile.open(FIXTURES / "release-1.0.tar.xz") as archive:
    FILES = {member.name: archive.extractfile(member).read() for member in archive}
RECORD = json.loads(FILES["record.json"])
CORRECTIONS = [
    tomllib.loads(p.read_text()) for p in Path(__file__).parent.glob("corrections/*.toml")
]

WORDING = {"text", "test", "message", "detail"}
# These lists may gain entries or change their order, so entries are matched by a key.
KEYED = {"notes": "code", "findings": "metric"}


def differences(old, new, path=""):
    """The places at which `new` lacks or changes something of `old`."""
    name = path.rpartition(".")[2]
    if name in KEYED:
        old, new = ({entry[KEYED[name]]: entry for entry in entries} for entries in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from differences(value, new[key], f"{path}.{key}")
            else:
                yield f"{path}.{key}", "is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for position, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}.{position}")
    elif type(old) is not type(new) or not _same(old, new, name in WORDING or ".versions." in path):
        yield path, f"was {old!r:.80} and is {new!r:.80}"


def _same(old, new, is_free_text):
    if isinstance(old, float):
        return math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-12)
    return old == new or (is_free_text and isinstance(old, str))


def test_the_comparison_notices_what_it_must():
    old = {"a": 1.0, "b": [1], "c": None, "d": 1, "text": "x", "notes": [{"code": "n"}]}
    new = {"a": 1.001, "b": [1, 2], "d": 1.0, "text": "y", "notes": [{"code": "m"}], "e": 1}
    assert [path for path, _ in differences(old, new)] == [".a", ".b", ".c", ".d", ".notes.n"]


def refitted_otherwise(report):
    """Another version of a library fits other trees, so then only the rest of a report is held."""
    used = {"sklearn": "scikit-learn", "xgboost": "xgboost-cpu", "lightgbm": "lightgbm"}
    libraries = [used[name] for name in report["model"]["written_by"] if name in used]
    return any(version(name) != RECORD["refitted_with"][name] for name in libraries)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", RECORD["calls"])
def test_a_report_keeps_its_released_values(name):
    call = RECORD["calls"][name]
    applying = [c for c in CORRECTIONS if any(fnmatchcase(name, calls) for calls in c["calls"])]
    exempt = [place for correction in applying for place in correction["places"]]
    if "training" in call["files"] and refitted_otherwise(call["report"]):
        exempt += [".stability.*", ".structure.nodes.*.kept", ".findings.*", ".notes.*"]
        exempt += [".verdict.checks.1.*"]
    found = differences(call["report"], run(call, FILES))
    assert [f for f in found if not any(fnmatchcase(f[0], place) for place in exempt)] == []


@pytest.fixture(scope="module")
def today():
    return surface()


@pytest.mark.parametrize("kind", ["signatures", "flags"])
def test_arguments_keep_their_names_places_and_defaults(kind, today):
    for name, released in RECORD["surface"][kind].items():
        now = today[kind][name]
        # A flag may become repeatable, and a keyword argument may gain a position.
        widened = ("repeatable", "was False and is True"), ("position", "was None")
        assert [
            (path, what)
            for path, what in differences(released, now, name)
            if not any(path.endswith(key) and what.startswith(change) for key, change in widened)
        ] == []
        added = [now[key] for key in now.keys() - released.keys()]
        assert not any(new.get("required") or new["default"] == "required" for new in added)


def test_limits_and_settings_remain(today):
    assert set(RECORD["surface"]["settings"]) <= set(today["settings"])
    assert all(today["limits"][name] >= old for name, old in RECORD["surface"]["limits"].items())


def promises(node, document, path=""):
    """An OpenAPI document as statements that a later one must repeat, with references followed."""
    if isinstance(node, list):
        for item in node:
            is_parameter = isinstance(item, dict) and "in" in item
            yield from promises(item, document, f"{path}/{item['name']}" if is_parameter else path)
    elif not isinstance(node, dict):
        yield f"{path} = {node}"
    else:
        for key, value in node.items():
            if key == "$ref":
                schema = document["components"]["schemas"][value.rpartition("/")[2]]
                yield from promises(schema, document, path)
            elif key == "anyOf":  # a type may be one of several
                yield from promises(value, document, path)
            elif key == "maximum":  # it may rise
                yield f"{path}/maximum is at least {min(value, 2**32 - 1):.0f}"
            elif key not in ("description", "title", "summary") or path.endswith("/properties"):
                yield from promises(value, document, f"{path}/{key}")


def test_the_schema_keeps_every_route_parameter_and_field(today):
    old, new = (
        set(promises(document["paths"], document))
        for document in (RECORD["surface"]["openapi"], today["openapi"])
    )
    assert len(old) > 1000
    assert sorted(old - new) == []
    routes = tuple(f"/{route}/" for route in RECORD["surface"]["openapi"]["paths"])
    demands = [p for p in new - old if p.startswith(routes) and "/responses/" not in p]
    assert [p for p in demands if "/required = " in p and not p.endswith("= False")] == []
