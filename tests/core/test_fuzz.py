"""Mutate valid inputs. Each must give a well-formed report or an InputError.

`make fuzz` runs many more rounds. The run is in a child process with caps on time and memory, and
with kernels compiled to check bounds, so that an index that nothing validated is an error.
"""

import bz2
import gzip
import io
import json
import os
import random
import resource
import signal
import subprocess
import sys
import traceback
import warnings

import numpy as np
import pytest

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 100))
ODD = [
    None,
    True,
    -1,
    0,
    1,
    2,
    7,
    10**9,
    2**63,
    -0.5,
    1e308,
    float("nan"),
    "",
    "x",
    "passthrough",
    [],
    [0],
    {},
]
KINDS = ("archive", "schema", "arrays", "xgboost", "lightgbm", "pipeline", "policy", "table")


def scrambled(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.choice([rng.randrange(len(data)), max(len(data) - rng.randrange(1, 400), 0)])
        new = rng.choice([b"", b"\0", b"\xff", b"9", b"-", b'"', b"\n", b",", rng.randbytes(1)])
        data[at : at + rng.choice([1, 1, 1, len(new), 4])] = new
    return bytes(data or b"x")


def nodes_of(node):
    if isinstance(node, dict) and "__loader__" in node:
        yield node
    for child in node.values() if isinstance(node, dict) else node:
        if isinstance(child, dict | list):
            yield from nodes_of(child)


def change_schema(edited, rng):
    nodes = [node for node in nodes_of(edited.schema) if node["__loader__"] != "TypeNode"]
    for node in rng.sample(nodes, rng.choice([1, 3, 8])):
        content, move = node.get("content"), rng.randrange(4)
        if move == 0:
            other = json.loads(json.dumps(rng.choice(nodes)))
            node.clear()
            node.update(other)
        elif move == 1 and isinstance(content, list) and content:
            content[rng.randrange(len(content)) :] = rng.choice([[], content[:1], content[:]])
        elif move == 2 and node:
            node.pop(rng.choice(list(node)))
        else:
            node.update({"__loader__": "JsonNode", "content": json.dumps(rng.choice(ODD))})


def change_array(edited, rng):
    from tests.support.archives import npy

    names = [name for name in edited.members if name.endswith(".npy")]
    if not names:
        return
    name = rng.choice(names)
    array = np.load(io.BytesIO(edited.members[name]))
    target = array[rng.choice(array.dtype.names)] if array.dtype.names else array
    if rng.random() < 0.7 and target.size and target.dtype.kind in "iuf":
        value = rng.choice(
            [-2, -1, 0, 1, 3, len(np.atleast_1d(array)), 2**31, 2**40, np.nan, np.inf, 1e300]
        )
        target.flat[rng.randrange(target.size)] = np.array(value).astype(target.dtype)
    else:
        flat = np.atleast_1d(array)
        array = rng.choice(
            [
                flat[:-1],
                flat[:0],
                flat[None],
                flat[::-1],
                np.repeat(flat, 2, 0),
                target.astype("U4"),
                target.astype(bool),
            ]
        )
    edited.members[name] = npy(array)


def change_booster(edited, rng):
    for name in [name for name in edited.members if name.endswith(".bin")]:
        data = bytearray(edited.members[name])
        start = data.index(b"Model")
        for _ in range(rng.choice([1, 3])):
            data[rng.randrange(start, len(data))] = rng.choice([0, 1, 3, 48, 57, 127, 255])
        edited.members[name] = bytes(data)
        return
    node = edited.node("_Booster", "_handle")
    body, end, tail = json.loads(node["content"]).partition("end of trees")
    words = body.replace("=", "= ").replace("\n", " \n").split(" ")
    words[rng.randrange(len(words))] = rng.choice(
        ["", "-1", "0", "1", "3", "-99", "99", "nan", "1e999", "9" * 30]
    )
    text = " ".join(words).replace("= ", "=").replace(" \n", "\n")
    node["content"] = json.dumps(text + end + tail)


def seeds():
    """Valid models with their rows, by the parser that they reach."""
    from tests.support import drawn
    from tests.support.archives import saved
    from tests.support.samples import corpus

    files = corpus("1.9")
    found = [
        (name, data, files[json.loads(files[name.replace(".skops", ".expected.json")])["rows"]])
        for name, data in files.items()
        if name.endswith(".skops")
    ]
    for seed in range(40):
        case = drawn.draw(seed)
        name = {"XGB": "xgboost", "LGB": "lightgbm"}.get(type(case.model).__name__[:3], "pipeline")
        found.append((name, saved(case.model).data, case.rows.to_csv(index=False).encode()))
    return found


def table_attempts(model, table, rng):
    """A table in any format, encoding and packing, with or without the options that fit it."""
    import treeaudit_core as core
    from tests.support.archives import zipped

    table = table.assign(case=[f"{n:03}" for n in range(len(table))])
    table = table.astype({(edited := rng.choice(list(table))): object})
    table.loc[rng.randrange(len(table)), edited] = rng.choice(["-", "NA", "", " 1,5", "é", None])
    book = io.BytesIO()
    table.to_excel(book)
    encoding = rng.choice(["utf-8", "utf-8", "utf-16", "cp1252"])
    texts = [
        table.to_csv(index=False),
        table.to_csv(sep=";", decimal=","),
        table.to_csv(sep="\t") + "\t-" * table.shape[1],
        table.to_json(orient="records", lines=True),
        table.to_json(orient="split"),
        f"```json\n{table.to_json()}\n```",
    ]
    encoded = [text.encode(encoding, "replace") for text in texts]
    rows = rng.choice([table.astype({edited: str}).to_parquet(), book.getvalue(), *encoded])
    pack = rng.choice([bytes] * 4 + [gzip.compress, bz2.compress, lambda x: zipped({"a.csv": x})])
    rows = rng.choice([scrambled(pack(rows), rng), pack(scrambled(rows, rng)), pack(rows)])
    options = {
        "encoding": rng.choice([encoding] * 40 + ["utf-7", "utf-32", "cp037", "hex", "\0"]),
        "id_column": rng.choice([None, "case", "case", table.columns[0]]),
        "empty_rows": rng.choice(["skip", "keep"]),
    }
    return [("explanations", lambda: core.explanations(model, rows, **options))]


def attempts(kind, rng, models):
    """Calls to make with one mutated input."""
    import pandas as pd

    import treeaudit_core as core
    from tests.support.archives import Edited, tarred, zipped
    from tests.support.samples import ROOT

    _, model, rows = rng.choice([one for one in models if one[0].startswith(kind)] or models)
    if kind == "policy":
        policy = scrambled((ROOT / "examples" / "policy.yaml").read_bytes(), rng)
        return [
            ("audit", lambda: core.audit(model, policy=policy)),
            ("complexity", lambda: core.complexity(model, policy=policy)),
        ]
    table = pd.read_csv(io.BytesIO(rows), dtype={"zip": str})[:12]
    if kind == "table":
        return table_attempts(model, table, rng)
    if kind == "archive":
        bundle = {"a.skops": model}
        file = scrambled(
            rng.choice([model, zipped(bundle), tarred(bundle), tarred(bundle, "w:gz")]), rng
        )
    else:
        edited = Edited(model)
        changes = {
            "schema": [change_schema],
            "arrays": [change_array],
            "pipeline": [change_schema, change_array],
        }
        rng.choice(changes.get(kind, [change_booster]))(edited, rng)
        file = edited.file()
    training = table.assign(y=[0, 1] * 6)
    return [
        ("complexity", lambda: core.complexity(file)),
        ("explanations", lambda: core.explanations(file, table)),
        ("stability", lambda: core.stability([file, model], table)),
        ("stability", lambda: core.stability(file, table)),
        ("audit", lambda: core.audit(file, champion=model, rows=table)),
        ("audit", lambda: core.audit(file, training=training, target="y", n_refits=2)),
    ]


def out_of_time(*_):
    raise SystemExit("a call went over its time")


def fuzz(kinds):
    from pydantic import TypeAdapter

    from treeaudit_core import InputError
    from treeaudit_service.catalog import CATALOG, render

    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30, 4 * 2**30))
    signal.signal(signal.SIGALRM, out_of_time)
    types = {name: TypeAdapter(entry.analysis.report) for name, entry in CATALOG.items()}
    models, faults, outcomes = seeds(), {}, {"reports": 0, "refusals": 0}
    for kind in kinds:
        for seed in range(ROUNDS):
            for analysis, call in attempts(kind, random.Random(seed), models):
                signal.alarm(90)
                try:
                    report = call()
                    # NaN would be written as null, where the types allow none.
                    types[analysis].validate_json(render(analysis, report, "json"))
                    render(analysis, report, "html")
                    outcomes["reports"] += 1
                except InputError:
                    outcomes["refusals"] += 1
                    if analysis == "complexity":
                        break
                except BaseException as error:
                    frames = traceback.extract_tb(error.__traceback__)
                    place = [
                        f"{f.filename}:{f.lineno}" for f in frames if "treeaudit_" in f.filename
                    ]
                    faults.setdefault(
                        f"{place[-1:]} {type(error).__name__}",
                        f"{kind} {seed} {analysis}: {error!s:.200}",
                    )
    print(json.dumps({"faults": faults, **outcomes}))


@pytest.mark.parametrize("kinds", [KINDS[::2], KINDS[1::2]], ids="-".join)
def test_mutated_input_gives_a_report_or_a_clear_refusal(kinds, pytestconfig):
    checked = {
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_CACHE_DIR": str(pytestconfig.cache.mkdir("kernels")),
    }
    command = [sys.executable, "-m", "tests.core.test_fuzz", *kinds]
    output = subprocess.check_output(command, env=os.environ | checked, cwd=pytestconfig.rootpath)
    result = json.loads(output.splitlines()[-1])
    assert result["faults"] == {}
    assert min(result["reports"], result["refusals"]) > ROUNDS // 2


if __name__ == "__main__":
    fuzz(sys.argv[1:])
