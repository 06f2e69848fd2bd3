"""Have a release write the models with recipes that every later release must reproduce.

    git archive COMMIT | tar -x -C FOLDER
    python -m tests.release.make_recipes FOLDER VERSION

Each search has a folder, with its training table, any champion, and every candidate with a recipe.
"""

import sys
import tempfile

from tests.release.make_store import cases
from tests.support.archives import tarred
from tests.support.samples import FIXTURES, loans
from tests.support.servers import Service


def searches(has_retrains):
    X, outcome = (part[200:400] for part in loans())
    unseen = X.assign(outcome=outcome).to_csv(index=False).encode()
    for model, other, training in cases():
        name, parts = model.name.removesuffix(".skops"), {"models": model, "training": training}
        yield name, parts
        if has_retrains and name == "forest":
            yield "retrain", parts | {"champion": other, "rows": unseen}


def main(source, version):
    variables, files = {"PYTHONPATH": f"{source}/core:{source}/service"}, {}
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(folder, variables=variables, workers=1, job_workers=1) as service,
    ):
        for name, parts in searches(version != "1.1"):
            job = service.submit("stabilize", **parts, params={"n_refits": 4})
            assert service.finished(job)["status"] == "succeeded", service.finished(job)
            files[f"{name}/training.csv"] = parts["training"]
            if "champion" in parts:
                files[f"{name}/champion"] = parts["champion"].data
            for at, one in enumerate(service.http.get(f"{job}/result").json()["candidates"]):
                if one["recipe"]:
                    params = {"format": "skops", "candidate": at}
                    written = service.http.get(f"{job}/result", params=params).raise_for_status()
                    files[f"{name}/{at}.skops"] = written.content
    (FIXTURES / f"recipes-{version}.tar.xz").write_bytes(tarred(files, "w:xz"))


if __name__ == "__main__":
    main(*sys.argv[1:])
