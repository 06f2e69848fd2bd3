import hashlib
import json
import pickle
import stat
import sys
import tarfile
import zipfile

import pytest

from tests.support.archives import Edited, saved, tarred, zipped
from tests.support.samples import notes, refusal, small_tree
from treeaudit_core import File, Limits, complexity

A, B = (saved(small_tree(max_depth=depth)).data for depth in (1, 2))
PACKERS = [zipped, tarred, *(lambda m, k=kind: tarred(m, f"w:{k}") for kind in ("gz", "bz2", "xz"))]


def listed(report):
    return [(model["name"], model["totals"]["number_of_rules"]) for model in report["models"]]


@pytest.mark.parametrize("pack", PACKERS)
def test_a_bundle_gives_its_models_by_path_each_with_its_own_hash(pack):
    members = {"b/2.SKOPS": B, "a.skops": A, "__MACOSX/._a.skops": b"x", "README.md": b"hello"}
    report = complexity([File("first", B), pack(members)])
    assert listed(report) == [("first", 4), ("a.skops", 2), ("b/2.SKOPS", 4)]
    assert report["models"][1]["sha256"] == hashlib.sha256(A).hexdigest()
    assert "README.md" in notes(report)["files_ignored"]


def test_an_archive_zipped_again_inside_a_folder_is_read():
    edited = Edited(B)
    members = {**edited.members, "schema.json": json.dumps(edited.schema)}
    file = File("top", zipped({f"model/{name}": content for name, content in members.items()}))
    assert listed(complexity(file)) == [("top", 4)]


def test_an_mlflow_folder_is_read_and_its_trusted_types_are_ignored():
    description = b"flavors:\n  sklearn:\n    skops_trusted_types: [this.Custom]\n"
    folder = {"m/MLmodel": description, "m/model.skops": A, "m/conda.yaml": b"", "m/x/y.pkl": b""}
    report = complexity(zipped(folder))
    assert listed(report) == [("m/model.skops", 2)]
    assert "files_ignored" not in notes(report)
    assert "this" not in sys.modules


def test_a_pickled_mlflow_folder_is_told_how_to_log_the_model():
    error = refusal(complexity, zipped({"MLmodel": b"", "model.pkl": pickle.dumps(1)}))
    assert (error.code, "serialization_format" in error.detail) == ("pickle_refused", True)


def test_every_bad_file_is_listed_or_on_request_skipped():
    inner = zipped({"a.skops": A})
    bundle = zipped({"1.skops": A, "2.skops": b"", "3.zip": inner, "4.skops": inner})
    failures = [("2.skops", "empty_file"), ("3.zip", "nested_bundle"), ("4.skops", "nested_bundle")]
    assert [(e.file, e.code) for e in refusal(complexity, bundle).errors] == failures
    report = complexity(bundle, on_error="skip")
    assert listed(report) == [("1.skops", 2)]
    assert [(e["file"], e["code"]) for e in report["errors"]] == failures


def links():
    in_tar, in_zip = tarfile.TarInfo("a.skops"), zipfile.ZipInfo("a.skops")
    in_tar.type, in_tar.linkname = tarfile.SYMTYPE, "elsewhere.skops"
    in_zip.external_attr = (stat.S_IFLNK | 0o777) << 16
    return [tarred({in_tar: b""}), zipped({in_zip: b"elsewhere.skops"})]


@pytest.mark.parametrize(
    "bundle",
    [*links(), *(pack({path: A}) for pack in PACKERS[:2] for path in ("../a.skops", "/a.skops"))],
    ids=range(6),
)
def test_links_and_paths_outside_the_bundle_are_refused(bundle):
    assert refusal(complexity, bundle).code == "unsafe_bundle"


def test_a_tar_cut_off_between_two_models_does_not_lose_one_silently():
    whole = tarred({"a.skops": A, "b.skops": B})
    assert refusal(complexity, whole[: whole.index(b"b.skops")]).code == "truncated_archive"


@pytest.mark.parametrize("pack", [PACKERS[0], PACKERS[2]])
def test_a_bundle_that_would_inflate_past_the_limit_is_refused(pack):
    limits = Limits(max_inflated_bytes=10**6)
    assert (
        refusal(complexity, pack({"a.skops": bytes(10**7)}), limits=limits).code == "limit_exceeded"
    )


def test_the_model_limit_counts_inside_bundles():
    bundle = zipped({"a.skops": A, "b.skops": B})
    assert "max_models" in refusal(complexity, [A, bundle], limits=Limits(max_models=2)).detail
