"""Time and peak memory at 1×, 10× and 100× in nodes, rows and models."""

import json
import re
import tempfile
import zipfile

from benchmarks import inputs
from benchmarks.client import Client, Upload, print_table, timed
from benchmarks.memory import sampled_memory
from tests.support.archives import Edited, tarred, zipped
from tests.support.servers import Service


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
    """On a fresh service. Memory is the highest reading less the idle one, with mapped files."""
    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        service.wait_until(lambda: service.http.get("/readyz").is_success)  # with its workers
        client = Client(service.port)
        with sampled_memory(service, 0.01) as readings:  # apart, since sampling slows the work
            client.exchange(upload)
        seconds, (status, body) = timed(lambda: client.exchange(upload), 3)
        assert status == 200, body[:500]
    peak = max(readings) - readings[0]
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
