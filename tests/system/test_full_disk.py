"""A job store on a small tmpfs, mounted where only this test's own process sees it."""

import subprocess
import sys

import pytest

from tests.support.samples import ROOT

pytestmark = pytest.mark.system

SCRIPT = """
import contextlib, os, pathlib, shutil, sys, time
from treeaudit_service.execution.spool import Spool
from treeaudit_service.execution.tasks import Task
from treeaudit_service.jobs.store import Store
from treeaudit_service.problems import Problem
from treeaudit_service.settings import Settings

folder, how, size = pathlib.Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
store, made = Store(Settings(data_dir=folder)), []

def add():
    with Spool() as spool:
        spool.write(os.urandom(size))
        return store.add("", Task(analysis="complexity", options={}), spool, None)["id"]

try:
    while True:
        made.append(add())
except Problem as problem:
    assert problem.status == 507 and made
with contextlib.suppress(OSError):  # another program takes what is left
    (folder / "other").write_bytes(bytes(2**26))
assert shutil.disk_usage(folder).free == 0
for job in made:
    getattr(store, how)("", job)
later = time.time() + 10**7
time.time = lambda: later
store.erase_expired()
assert store.page("", None, 9, None)["jobs"] == []
store.database.shrink()
assert (folder / "jobs.sqlite").stat().st_size < 2**18
(folder / "other").unlink()
add()
"""


@pytest.mark.parametrize("size", [300_000, 9_000_000, 30_000_000])
@pytest.mark.parametrize("how", ["delete", "cancel"])
def test_ending_jobs_frees_a_full_disk(tmp_path, how, size):
    in_own_mounts = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*in_own_mounts, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not let a process have mounts of its own")
    mount = ["sh", "-c", 'mount -t tmpfs -o size=60m tmpfs "$0" && exec "$@"', tmp_path]
    script = [sys.executable, "-c", SCRIPT, tmp_path, how, str(size)]
    subprocess.run([*in_own_mounts, *mount, *script], check=True, cwd=ROOT)
