"""Time and peak memory at 1×, 10× and 100× in nodes, rows and models."""

import json
import re
import tempfile
import zipfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.client import Client, Upload, print_table, timed
from tests.support.archives import Edited, tarred, zipped
from tests.support.servers import Service


def kilobytes(process, field):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field))


def forest_of(trees):
    """Copies of ten trees, each with members of its own. skops takes minutes to save as many."""
    forest = Edited(inputs.forest(10))
    originals = forest.node("estimators_")["content"]
    members, copies = dict(forest.members), []
    for number in range(trees):
        text = json.dumps(originals[number % 10])
        for name in re.findall(r"\d+\.npy", text):
            members[f"{number}-{name}"] = members[name]
        copies.append(json.loads(re.sub(r"\d+\.npy", rf"{number}-\g<0>", text)))
    originals[:] = copies
    members["schema.json"] = json.dumps(forest.schema, indent=2)
    return Upload("/v1/complexity", zipped(members, zipfile.ZIP_STORED))


def rows_of(count):
    header, _, body = inputs.as_csv(inputs.table()[0]).partition(b"\n")
    rows = b"".join([header, b"\n", *[body] * (count // 10_000)])
    return Upload.of("/v1/stability", models=inputs.refits(), rows=rows)


def models_of(count):
    return Upload(
        "/v1/stability", tarred({f"{i}.skops": inputs.refits()[i % 100] for i in range(count)})
    )


def measure(upload):
    """On a fresh service. Memory is each process's peak less its idle size, with mapped files."""
    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        idle = {}
        for process in service.family():
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # forget the earlier peak
            idle[process] = kilobytes(process, "VmRSS")
        client = Client(service.port)
        seconds, (status, body) = timed(lambda: client.exchange(upload), 3)
        assert status == 200, body[:500]
        peak = 1024 * sum(kilobytes(process, "VmHWM") - size for process, size in idle.items())
    ratio = peak / (len(upload.body) + len(body))
    return [
        f"{len(upload.body) / 1e6:,.0f} MB",
        f"{seconds:.2f} s",
        f"{peak / 1e6:,.0f} MB",
        f"{ratio:.1f}",
    ]


def main():
    per_tree = sum(tree.tree_.node_count for tree in inputs.forest(10)) // 10
    rows = [
        [f"Complexity, {n * per_tree:,} nodes", *measure(forest_of(n))] for n in (70, 700, 7000)
    ]
    rows += [[f"Stability, {n:,} rows", *measure(rows_of(n))] for n in (10**4, 10**5, 10**6)]
    rows += [[f"Stability, {n:,} models", *measure(models_of(n))] for n in (50, 500, 5000)]
    print_table(["Work", "Input", "Time", "Peak memory", "Memory ÷ (input + response)"], rows)


if __name__ == "__main__":
    main()
