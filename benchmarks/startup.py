"""How soon the service and the command give a first report, and the service's memory at rest.

python -m benchmarks.startup [ROUNDS]

Times are set against importing the libraries that any service for skops files needs. Each round
runs all three in turn, so that a slow moment of the machine slows them alike.
"""

import compileall
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.client import print_table, timed
from tests.support.archives import saved
from tests.support.samples import ROOT, loan_pipeline, loans_csv
from tests.support.servers import TREEAUDIT, Service

MODEL = saved(loan_pipeline())


def seconds_of(*command):
    return timed(lambda: subprocess.run(command, check=True, capture_output=True), 1)[0]


def megabytes(service):
    """Shared pages count once, and in full: PSS would charge other programs for a part of them."""
    own, by_library = 0, Counter()
    for process in service.family():
        rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
        own += 1024 * int(re.search(r"Pss_Anon: +(\d+)", rollup)[1])
        by_library |= Counter({one.path: one.rss - one.anonymous for one in process.memory_maps()})
    return (own + by_library.total()) / 1e6


def serve(folder):
    started = time.perf_counter()
    with Service(folder) as service:
        alive = time.perf_counter() - started
        service.post("complexity", models=MODEL).raise_for_status()
        reported = time.perf_counter() - started
        service.http.get("/readyz").raise_for_status()
        at_rest = megabytes(service)
        service.post("explanations", models=MODEL, rows=loans_csv()).raise_for_status()
        service.post("audit", models=MODEL, training=loans_csv()).raise_for_status()
        return alive, reported, at_rest, megabytes(service)


def one_round(folder):
    imports = seconds_of(sys.executable, "-c", "import fastapi, uvicorn, skops.io")
    command = seconds_of(TREEAUDIT, "complexity", folder / MODEL.name)
    alive, reported, at_rest, used = serve(folder)
    return [imports, alive / imports, reported / imports, command / imports, at_rest, used]


def main(rounds):
    figures = [
        ("`import fastapi, uvicorn, skops.io`", "{:.2f} s", ""),
        ("From `treeaudit serve` to `/healthz`", "{:.2f}×", ""),
        ("From `treeaudit serve` to the first complexity report", "{:.2f}×", "1×"),
        ("`treeaudit complexity` on one small pipeline", "{:.2f}×", "0.4×"),
        ("Memory at rest", "{:.0f} MB", "350 MB"),
        ("Memory after explanations and an audit with refits", "{:.0f} MB", ""),
    ]
    for source in ("core", "service"):  # pip does this on installing, but not for a checkout
        compileall.compile_dir(ROOT / source, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / MODEL.name).write_bytes(MODEL.data)
        one_round(folder)  # fills the cache of kernels
        measured = zip(*(one_round(folder) for _ in range(rounds)), strict=True)
    rows = [
        [label, *(style.format(pick(values)) for pick in (statistics.median, min, max)), target]
        for (label, style, target), values in zip(figures, measured, strict=True)
    ]
    print_table(["Start-up", "Median", "Least", "Most", "At most"], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
