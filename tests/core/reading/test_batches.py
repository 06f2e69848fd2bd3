from tests.support.archives import saved, zipped
from tests.support.samples import small_tree
from treeaudit_core import File, complexity

MODEL = saved(small_tree()).data


def names(models):
    return [model["name"] for model in complexity(models)["models"]]


def test_files_of_one_name_are_named_by_path_and_others_are_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = ["a/model.skops", "b/model.skops", "c/other.skops"]
    for path in paths:
        (tmp_path / path).parent.mkdir()
        (tmp_path / path).write_bytes(MODEL)
    assert names(paths) == ["a/model.skops", "b/model.skops", "other.skops"]


def test_members_of_one_name_are_named_by_their_bundles():
    bundles = [File(name, zipped({"model.skops": MODEL})) for name in ("may.zip", "june.zip")]
    assert names(bundles) == ["may.zip/model.skops", "june.zip/model.skops"]
