"""treeaudit over HTTP against holisticai and stable-cart in this process, on the same files.

python -m benchmarks.peers [RUNS]

Each run starts a fresh service for each upload. Our requests and the peer's calls then take turns,
so that a slow moment of the machine slows both. Every figure is the range over the runs.
"""

import math
import statistics
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

import httpx
import skops.io
import stable_cart
from holisticai.explainability.metrics import tree as holistic

from benchmarks import inputs
from benchmarks.client import Client, Upload, print_table, timed
from tests.support.servers import Process, Service, free_port

HOLISTIC = {
    "weighted_average_depth": holistic.weighted_average_depth,
    "weighted_average_explanation_size": holistic.weighted_average_explainability_score,
    "weighted_gini": holistic.weighted_tree_gini,
    "depth_variance": holistic.tree_depth_variance,
    "number_of_features": holistic.tree_number_of_features,
    "number_of_rules": holistic.tree_number_of_rules,
}
FIRST = 5  # the requests that count as a fresh service's


class Work(NamedTuple):
    uploads: dict[str, Upload]  # by name: ways of asking for what the peer computes
    peer: Callable
    agree: Callable
    target: int | None
    turns: int
    requests: int = 10  # in each turn
    peer_calls: int = 1


class Run(NamedTuple):
    """Seconds, each in the order of measuring."""

    peer: list[float]
    ours: list[float]
    floor: list[float]


def load(file):
    return skops.io.loads(file, trusted=["sklearn.tree._tree.Tree"])


def complexity(file):
    """The peer, and the check of a report against its answer."""

    def peer():
        model = load(file)
        trees = [one.tree_ for one in getattr(model, "estimators_", [model])]
        return [{name: metric(tree) for name, metric in HOLISTIC.items()} for tree in trees]

    def agree(report, theirs):
        # Their Gini is wrong from scikit-learn 1.4 on, so it is timed and not compared.
        pairs = zip(report["models"][0]["trees"], theirs, strict=True)
        return all(math.isclose(a[m], b[m]) for a, b in pairs for m in HOLISTIC if "gini" not in m)

    return peer, agree


def forest():
    file = skops.io.dumps(inputs.forest())
    nodes = sum(tree.tree_.node_count for tree in inputs.forest())
    uploads = {
        f"Complexity, forest of {nodes:,} nodes, as the body": Upload("/v1/complexity", file),
        "The same, as a multipart part": Upload.of("/v1/complexity", models=file),
    }
    return Work(uploads, *complexity(file), target=50, turns=3)


def small_tree():
    (file,) = inputs.refits(1, 4)
    uploads = {"Complexity, one tree of depth 4": Upload("/v1/complexity", file)}
    return Work(uploads, *complexity(file), target=None, turns=10, requests=30, peer_calls=10)


def stability():
    files, X = inputs.refits(), inputs.table()[0]

    def peer():
        trees = [load(file) for file in files]
        return stable_cart.explanation_instability(trees) | {
            "root_agreement": stable_cart.root_agreement(trees),
            "path_agreement": stable_cart.path_agreement(trees, X),
        }

    def agree(report, theirs):
        return all(math.isclose(report["explanation"][name], theirs[name]) for name in theirs)

    parts = {"models": files, "rows": inputs.as_csv(X)}
    uploads = {
        "Stability, 100 trees over 10,000 rows of CSV": Upload.of("/v1/stability", **parts),
        "The same, without reasons": Upload.of("/v1/stability?reason_rows=0", **parts),
    }
    return Work(uploads, peer, agree, target=80, turns=2)


def repeat(work, times, seconds):
    """Add each call's time to ``seconds``, and return the last result."""
    for _ in range(times):
        took, result = timed(work, 1)
        seconds.append(took)
    return result


def send(port, upload, times, seconds):
    client = Client(port)  # a new one, since a connection would not outlast the peer's turn
    return repeat(lambda: client.send(upload), times, seconds)


def fresh_port(stack):
    """That of a service that has said it is ready, and has had no other request."""
    service = stack.enter_context(Service(stack.enter_context(tempfile.TemporaryDirectory())))
    service.wait_until(lambda: service.http.get("/readyz").is_success)
    return service.port


def one_run(work, floor_port):
    peer = []
    runs = {name: Run(peer, [], []) for name in work.uploads}
    with ExitStack() as stack:
        ports = {name: fresh_port(stack) for name in work.uploads}
        for _ in range(work.turns):
            expected = repeat(work.peer, work.peer_calls, peer)
            for name, upload in work.uploads.items():
                report = send(ports[name], upload, work.requests, runs[name].ours)
                assert work.agree(report, expected), f"{name}: the answers differ"
                send(floor_port, upload, work.requests, runs[name].floor)
    return runs


def span(values, unit):
    ends = [f"{end:,.{1 if end < 10 else 0}f}" for end in (min(values), max(values))]
    return " to ".join(dict.fromkeys(ends)) + unit


def rows_of(name, runs, work):
    peer = [statistics.median(run.peer) for run in runs]
    floor = [statistics.median(run.floor) for run in runs]
    for requests, ours in {
        "The very first": [run.ours[0] for run in runs],
        f"The first {FIRST}, mean": [statistics.mean(run.ours[:FIRST]) for run in runs],
        "All, median": [statistics.median(run.ours) for run in runs],
    }.items():
        times = [span([1e3 * seconds for seconds in own], " ms") for own in (peer, ours, floor)]
        ratios = [theirs / own for theirs, own in zip(peer, ours, strict=True)]
        missed = " (missed)" * (min(ratios) < (work.target or 0))
        yield [
            name,
            requests,
            *times,
            span(ratios, "×") + missed,
            f"{work.target}×" if work.target else "none",
        ]
        name = ""


def main(n_runs):
    works, port, runs = [forest(), stability(), small_tree()], free_port(), []
    uvicorn = [sys.executable, "-m", "uvicorn", "--no-access-log", "--port", port]
    with Process([*uvicorn, "benchmarks.floor:app"]) as floor:
        floor.wait_until(lambda: httpx.post(f"http://127.0.0.1:{port}", trust_env=False).is_success)
        for _ in range(n_runs):
            runs.append({name: run for work in works for name, run in one_run(work, port).items()})
    rows = []
    for work in works:
        for name, upload in work.uploads.items():
            label = f"{name} ({len(upload.body) / 1e6:.3g} MB)"
            rows += rows_of(label, [run[name] for run in runs], work)
    print_table(["Work", "Requests", "Peer", "treeaudit", "Floor", "Ratio", "Target"], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
