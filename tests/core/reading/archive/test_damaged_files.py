import io
import pickle
import struct
import sys
import zipfile
import zlib

import joblib
import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from tests.support.archives import Edited, npy, saved, zipped
from tests.support.samples import numbers, refusal, small_tree
from treeaudit_core import File, LimitError, Limits, complexity
from treeaudit_core.reading.archive.zips import Zip


def joblib_file(compress):
    buffer = io.BytesIO()
    joblib.dump(small_tree(), buffer, compress)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "empty_file"),
        (pickle.dumps(small_tree()), "pickle_refused"),
        (pickle.dumps(small_tree(), protocol=0), "pickle_refused"),
        *((joblib_file(how), "pickle_refused") for how in (0, 3, "gzip", "bz2", "xz")),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n", "lfs_pointer"),
        (saved(small_tree()).data[:2000], "truncated_archive"),
        (b"models/credit.skops", "file_name_sent"),
        (b"<!DOCTYPE html><title>Sign in</title>", "not_a_model"),
        (b"age,income\n30,1\n", "not_a_model"),
        (zipped({"notes.txt": "hello"}), "no_models"),
        (zipped({"schema.json": "{"}), "damaged_model"),
        (zipped({"schema.json": "[" * 5000 + "]" * 5000}), "damaged_model"),
        (zipped({"schema.json": '{"protocol": 3}'}), "unsupported_version"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_model_is_named_with_its_own_cause(content, code):
    error = refusal(complexity, File("sent.skops", content))
    assert error.code == code
    assert error.detail.startswith("sent.skops: ")


@pytest.mark.parametrize(
    ("model", "code"),
    [
        (DecisionTreeClassifier(), "not_fitted"),
        (RandomForestClassifier(), "not_fitted"),
        (make_pipeline(StandardScaler(), DecisionTreeClassifier()), "not_fitted"),
        (GridSearchCV(small_tree(), {}, refit=False, cv=2).fit(*numbers()), "not_fitted"),
        (LogisticRegression().fit(*numbers()), "unsupported_model"),
        (
            make_pipeline(StandardScaler(), LogisticRegression()).fit(*numbers()),
            "unsupported_model",
        ),
        ([1, "two"], "unsupported_model"),
    ],
)
def test_a_model_without_fitted_trees_is_named_as_such(model, code):
    assert refusal(complexity, saved(model)).code == code


@pytest.mark.parametrize(
    ("field", "node", "value", "code"),
    [
        ("left_child", 0, 13, "child_out_of_range"),
        ("left_child", 0, 2**32 + 1, "child_out_of_range"),  # 1 if it were narrowed first
        ("right_child", 0, -1, "child_out_of_range"),
        ("left_child", 1, 0, "tree_cycle"),
        ("right_child", 0, 2, "damaged_model"),
        ("feature", 0, 5, "feature_out_of_range"),
        ("feature", 0, -2, "feature_out_of_range"),
        ("threshold", 0, np.nan, "damaged_model"),
        ("n_node_samples", 3, -4, "damaged_model"),
    ],
)
def test_a_node_that_points_astray_is_refused(field, node, value, code):
    edited = Edited(small_tree())
    nodes = edited.array("tree_", "nodes")
    assert len(nodes) == 13
    nodes[field][node] = value
    assert refusal(complexity, edited.set_array(nodes, "tree_", "nodes").file()).code == code


def test_an_unknown_node_field_is_refused_by_name():
    edited = Edited(small_tree())
    nodes = edited.array("tree_", "nodes")
    wider = np.zeros(
        len(nodes), [*((n, nodes.dtype[n]) for n in nodes.dtype.names), ("slope", "u1")]
    )
    error = refusal(complexity, edited.set_array(wider, "tree_", "nodes").file())
    assert (error.code, "slope" in error.detail) == ("unknown_node_field", True)


@pytest.mark.parametrize("labels", [[0, np.inf], [1, 1], [0, 1, 2], np.array([0, 1], "M8[ns]")])
def test_impossible_class_labels_are_refused(labels):
    edited = Edited(small_tree()).set_array(np.array(labels), "classes_")
    assert refusal(complexity, edited.file()).code == "damaged_model"


def test_a_pickled_array_is_never_loaded():
    edited = Edited(small_tree()).set_array(np.array([object()] * 2), "classes_")
    assert refusal(complexity, edited.file()).code == "pickle_refused"


def test_a_class_that_the_file_names_is_never_imported():
    edited = Edited(make_pipeline(StandardScaler(), small_tree()).fit(*numbers()))
    edited.node("steps", 0, 1).update({"__module__": "this", "__class__": "StandardScaler"})
    assert complexity(edited.file())["models"][0]["n_trees"] == 1
    assert "this" not in sys.modules


def test_a_flipped_bit_fails_the_checksum():
    data = bytearray(saved(small_tree()).data)
    data[data.index(small_tree().tree_.threshold[0].tobytes())] ^= 1
    assert "checksum" in refusal(complexity, bytes(data)).detail


@pytest.fixture
def inflated(monkeypatch):
    """The size of everything that gets inflated."""
    sizes, inflate = [], Zip._inflate

    def spy(self, member, most):
        content = inflate(self, member, most)
        sizes.append(len(content))
        return content

    monkeypatch.setattr(Zip, "_inflate", spy)
    return sizes


@pytest.mark.parametrize("lie", ["padding", "shape"])
def test_an_array_of_the_wrong_size_is_refused_before_it_is_inflated(lie, inflated):
    edited = Edited(small_tree())
    nodes, member = edited.array("tree_", "nodes"), edited.node("tree_", "nodes")["file"]
    padded, longer = npy(nodes) + bytes(10**7), npy(np.zeros(200_000, nodes.dtype))
    edited.members[member] = padded if lie == "padding" else longer
    assert refusal(complexity, edited.file()).code == "array_size_mismatch"
    assert sum(inflated) < 50_000


def test_a_member_is_never_inflated_past_the_size_that_it_declares(inflated):
    data = bytearray(zipped({"schema.json": bytes(10**7)}))
    struct.pack_into("<II", data, data.index(b"PK\x01\x02") + 16, zlib.crc32(bytes(9)), 10**5)
    struct.pack_into("<I", data, data.index(b"PK\x01\x02") + 24, 9)
    assert refusal(complexity, bytes(data)).code == "damaged_archive"
    assert sum(inflated) <= 10


@pytest.mark.parametrize("limit", [{"max_nodes": 1000}, {"max_inflated_bytes": 10**6}])
def test_a_forest_over_a_limit_is_refused_before_its_trees_are_inflated(limit, inflated):
    X, y = numbers(size=20_000)
    file = saved(
        RandomForestClassifier(3, random_state=0).fit(X, y), compression=zipfile.ZIP_DEFLATED
    )
    error = refusal(complexity, file, limits=Limits(**limit))
    assert isinstance(error, LimitError)
    assert next(iter(limit)) in error.detail
    assert sum(inflated) < 100_000


def test_a_member_that_is_not_needed_stays_packed_whatever_its_ratio(inflated):
    edited = Edited(small_tree())
    edited.members["weights.npy"] = bytes(10**8)
    report = complexity(edited.file(), limits=Limits(max_inflated_bytes=10**6))
    assert report["models"][0]["totals"]["number_of_rules"] == 7
    assert sum(inflated) < 50_000


def test_references_that_multiply_are_charged_each_time():
    edited = Edited(RandomForestClassifier(1, random_state=0).fit(*numbers()))
    edited.node("estimators_")["content"] *= 200
    assert (
        refusal(complexity, edited.file(), limits=Limits(max_nodes=5000)).code == "limit_exceeded"
    )


def test_a_huge_declared_width_is_refused():
    edited = Edited(small_tree()).set(10**12, "n_features_in_")
    assert "max_features" in refusal(complexity, edited.file()).detail


def test_endless_nesting_is_refused():
    model = small_tree()
    for _ in range(35):
        model = make_pipeline(model)
    assert "nests" in refusal(complexity, saved(model)).detail


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_compression_changes_the_hash_and_not_the_fingerprint(method):
    tree = small_tree()
    plain, packed, other = complexity(
        [saved(tree), saved(tree, compression=method), saved(small_tree(1))]
    )["models"]
    assert plain["sha256"] != packed["sha256"]
    assert plain["fingerprint"] == packed["fingerprint"] != other["fingerprint"]
