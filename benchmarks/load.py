"""Throughput with 16 clients, the first request against the tenth, and size."""

import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import skops.io

from benchmarks import inputs
from benchmarks.client import Client, Upload, print_table, timed
from tests.support.servers import Service

CLIENTS, SECONDS = 16, 8


def under_load(port, upload):
    def keep_asking(_):
        client, waits, end = Client(port), [], time.monotonic() + SECONDS
        while time.monotonic() < end:
            waits.append(timed(lambda: client.send(upload), 1)[0])
        return waits

    with ThreadPoolExecutor(CLIENTS) as pool:
        waits = [wait for own in pool.map(keep_asking, range(CLIENTS)) for wait in own]
    return [
        f"{len(waits) / SECONDS:,.0f}",
        f"{statistics.quantiles(waits, n=100)[98] * 1e3:,.0f} ms",
    ]


def installed_megabytes():
    with tempfile.TemporaryDirectory() as folder:
        pip = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "-q",
            "--no-compile",
            "--target",
            folder,
            ".",
        ]
        subprocess.run(pip, check=True, capture_output=True)
        return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file()) / 1e6


def main():
    model, X, _ = inputs.credit()
    pipeline, cases = skops.io.dumps(model), X[:100].to_csv(index=False).encode()
    trees, rows = inputs.refits(10), inputs.as_csv(inputs.table()[0][:1000])
    work = {
        "Complexity, one tree": Upload("/v1/complexity", inputs.refits(1, 4)[0]),
        "Complexity, one pipeline": Upload("/v1/complexity", pipeline),
        "Stability, 10 trees over 1,000 rows": Upload.of("/v1/stability", models=trees, rows=rows),
        "Explanations, 100 rows": Upload.of("/v1/explanations", models=pipeline, rows=cases),
    }
    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        service.wait_until(lambda: service.http.get("/readyz").is_success)
        client, table = Client(service.port), []
        for name, upload in work.items():
            waits = [timed(lambda u=upload: client.send(u), 1)[0] for _ in range(10)]
            table.append([name, f"{waits[0] * 1e3:.1f} ms", f"{waits[9] * 1e3:.1f} ms"])
        for row, upload in zip(table, work.values(), strict=True):
            row += under_load(service.port, upload)
    print_table(["Work", "First", "Tenth", "Requests a second", "p99"], table)
    print(f"\nInstalled {installed_megabytes():,.0f} MB.")


if __name__ == "__main__":
    main()
