"""Kill a service again and again while it takes and runs jobs. None may be lost or doubled.

python -m benchmarks.kills [KILLS [MINUTES]]

It stops at whichever of the two comes first. A post whose answer a kill cut off is sent again with
the same Idempotency-Key, as a careful client would.
"""

import contextlib
import json
import random
import sqlite3
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import httpx

from benchmarks.client import print_table
from tests.support.archives import saved
from tests.support.samples import small_tree
from tests.support.servers import Service
from treeaudit_core import File

TREE = saved(small_tree()).data  # it has 7 rules
SETTINGS = {"workers": 1, "job_lease_seconds": 1}


def names(number):
    """Each job's report is its own, and some jobs take long enough to be caught running."""
    return [f"{number}-{copy}.skops" for copy in range(1 + number % 4 * 15)]


class Caller:
    def __init__(self):
        self.accepted = []  # the address of each job, by its number
        self.n_cut_off = 0

    def post(self, service):
        number = len(self.accepted)
        models = [File(name, TREE) for name in names(number)]
        key = {"Idempotency-Key": str(number)}
        self.accepted.append(service.submit("complexity", key, models=models))

    def post_until_killed(self, service, rng):
        self.post(service)
        if rng.random() < 0.8:  # the other kills come while the service is still starting
            service.finished(self.accepted[-1])
        killer = threading.Timer(rng.uniform(0, 0.3), service.kill)
        killer.start()
        try:
            for _ in range(6):
                self.post(service)
        except httpx.TransportError:
            self.n_cut_off += 1
        killer.join()


def successes(service):
    lines = [line for line in service.log().splitlines() if '"outcome": "succeeded"' in line]
    return Counter(json.loads(line)["job"] for line in lines)


def fate(service, number, job):
    if service.http.get(job).status_code == 404:
        return "lost"
    state = service.finished(job)
    if state["status"] == "failed":
        return "failed"
    models = service.http.get(f"{job}/result").json()["models"]
    found = [(model["name"], model["totals"]["number_of_rules"]) for model in models]
    if found != [(name, 7) for name in names(number)]:
        return "wrong"
    return "resumed" if state["attempts"] > 1 else "undisturbed"


def main(most_kills=1000, minutes=float("inf")):
    rng, caller, succeeded = random.Random(0), Caller(), Counter()
    kills, end = 0, time.monotonic() + 60 * minutes
    with tempfile.TemporaryDirectory() as folder:
        while kills < most_kills and time.monotonic() < end:
            with Service(folder, **SETTINGS) as service:
                caller.post_until_killed(service, rng)
                succeeded += successes(service)
            kills += 1
        with Service(folder, **SETTINGS) as service:
            caller.post(service)  # the last one that was cut off
            fates = Counter(fate(service, *job) for job in enumerate(caller.accepted))
            succeeded += successes(service)
        with contextlib.closing(sqlite3.connect(Path(folder) / "jobs.sqlite")) as store:
            stored = {identifier for (identifier,) in store.execute("SELECT id FROM jobs")}
            assert store.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    unasked = stored - {job.rpartition("/")[2] for job in caller.accepted}
    faults = {
        "Lost": fates["lost"],
        "Doubled": len(unasked) + sum(count > 1 for count in succeeded.values()),
        "Failed or wrong": fates["failed"] + fates["wrong"],
    }
    figures = {
        "Kills": kills,
        "Jobs accepted": len(caller.accepted),
        "Posts cut off": caller.n_cut_off,
        "Jobs interrupted": fates["resumed"],
    }
    print_table([*figures, *faults], [[*figures.values(), *faults.values()]])
    return any(faults.values())


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
