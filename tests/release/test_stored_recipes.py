"""A model that a release's `stabilize` wrote is still reproduced exactly."""

import tarfile

import pytest

from tests.support.samples import FIXTURES
from treeaudit_core import File, audit

RELEASES = sorted(FIXTURES.glob("recipes-*.tar.xz"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_every_candidate_is_reproduced(release):
    with tarfile.open(release) as archive:
        files = {one.name: File(one.name, archive.extractfile(one).read()) for one in archive}
    found = {}
    for name in (name for name in files if name.endswith(".skops")):
        folder = name.partition("/")[0]
        training, champion = files[f"{folder}/training.csv"], files.get(f"{folder}/champion")
        report = audit(files[name], training=training, champion=champion, n_refits=2)
        found[name] = report["reproduction"]["status"]
    assert set(found.values()) == {"exact"}, found
