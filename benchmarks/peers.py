"""treeaudit over HTTP against holisticai and stable-cart in this process, on the same files."""

import math
import sys
import tempfile

import httpx
import skops.io
import stable_cart
from holisticai.explainability.metrics import tree as holistic
from sklearn.base import clone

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


def load(file):
    return skops.io.loads(file, trusted=["sklearn.tree._tree.Tree"])


def complexity(file, multipart=False):
    def peer():
        model = load(file)
        trees = [one.tree_ for one in getattr(model, "estimators_", [model])]
        return [{name: metric(tree) for name, metric in HOLISTIC.items()} for tree in trees]

    def agree(report, theirs):
        # Their Gini is wrong from scikit-learn 1.4 on, so it is timed and not compared.
        pairs = zip(report["models"][0]["trees"], theirs, strict=True)
        return all(math.isclose(a[m], b[m]) for a, b in pairs for m in HOLISTIC if "gini" not in m)

    upload = (
        Upload.of("/v1/complexity", models=file) if multipart else Upload("/v1/complexity", file)
    )
    return upload, peer, agree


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

    return Upload.of("/v1/stability", models=files, rows=inputs.as_csv(X)), peer, agree


def refits():
    model, X, y = inputs.credit()

    def peer():
        return stable_cart.bootstrap_instability(
            lambda: clone(model), X, y, X, "categorical", 100, 0
        )

    def agree(report, theirs):  # the samples are the same, so the figures must be too
        ours = report["stability"]["prediction"]
        return all(math.isclose(ours[name], theirs[name]) for name in ours.keys() & theirs.keys())

    training = X.assign(y=y).to_csv(index=False).encode()
    return Upload.of("/v1/audit", models=skops.io.dumps(model), training=training), peer, agree


def main():
    forest = skops.io.dumps(inputs.forest())
    nodes = sum(tree.tree_.node_count for tree in inputs.forest())
    work = [  # its name, the target ratio, our repeats and the peer's
        (f"Complexity, forest of {nodes:,} nodes, as the body", complexity(forest), 50, 31, 3),
        ("The same, as a multipart part", complexity(forest, multipart=True), 50, 31, 3),
        ("Stability, 100 trees over 10,000 rows of CSV", stability(), 80, 21, 3),
        ("Complexity, one tree of depth 4", complexity(inputs.refits(1, 4)[0]), 1, 301, 101),
        ("Audit, 100 refits of a credit pipeline", refits(), 1.3, 5, 3),
    ]
    port, rows = free_port(), []
    command = [
        sys.executable,
        "-m",
        "uvicorn",
        "benchmarks.floor:app",
        "--no-access-log",
        "--port",
        port,
    ]
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(folder) as service,
        Process(command) as floor,
    ):
        floor.wait_until(lambda: httpx.post(f"http://127.0.0.1:{port}", trust_env=False).is_success)
        for name, (upload, peer, agree), target, repeats, peer_repeats in work:
            theirs, expected = timed(peer, peer_repeats)
            ours, report = timed(lambda u=upload, c=Client(service.port): c.send(u), repeats)  # noqa: B008
            least, _ = timed(lambda u=upload, c=Client(port): c.send(u), repeats)  # noqa: B008
            assert agree(report, expected), f"{name}: the answers differ"
            ratio = f"{theirs / ours:.1f}×{'' if theirs / ours >= target else ' (missed)'}"
            times = [f"{seconds * 1e3:,.1f} ms" for seconds in (theirs, ours, least)]
            rows.append([name, f"{len(upload.body) / 1e6:.2f} MB", *times, ratio, f"{target}×"])
    print_table(["Work", "Upload", "Peer", "treeaudit", "Floor", "Ratio", "Target"], rows)


if __name__ == "__main__":
    main()
