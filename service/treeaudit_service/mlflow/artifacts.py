"""Where a version's files are: those of its model, and those of the run that made it."""

import posixpath
from functools import cached_property
from typing import Any
from urllib.parse import quote as percent_encode
from urllib.parse import unquote, urlsplit

from treeaudit_core import File
from treeaudit_core.errors import listing, quote, suggestion

from ..execution.spool import Spool, open_payload
from ..problems import Problem
from .client import API, Mlflow, ModelVersion, NotFound

_PROXY = "api/2.0/mlflow-artifacts/artifacts"


class NoSuchArtifact(Exception):
    """Its text gives the cause and the fix."""


class Artifacts:
    def __init__(self, mlflow: Mlflow, version: ModelVersion) -> None:
        self._mlflow, self._version = mlflow, version
        self.label = f"{version.name}/{version.version}"

    def of_model(self, path: str) -> File:
        name, path = f"{self.label}/{path}", _inside(path)
        if self._in_run is None:  # for the others, this route answers 500
            query = {**self._version.identity, "path": path}
            return self._download(name, "model-versions/get-artifact", query)
        if self._logged_folder:
            return self._download(name, f"{self._logged_folder}/{_encoded(path)}", {})
        run, folder = self._in_run
        query = {"run_id": run, "path": posixpath.join(folder, path)}
        return self._download(name, "get-artifact", query)

    def of_run(self, path: str) -> File:
        """The file at a path that a user has typed."""
        if _leaves_its_folder(path) or not _segments(path):
            raise NoSuchArtifact("Give a path within the run's artifacts, such as data/train.csv.")
        run, path = self._version.run_id or (self._in_run and self._in_run[0]), _inside(path)
        if not run:
            raise NoSuchArtifact("The version has no run. Log the model and the table in one run.")
        try:
            self._require_file(run, path)
            return self._download(path, "get-artifact", {"run_id": run, "path": path})
        except NotFound:
            raise NoSuchArtifact(f"The version's run, {quote(run)}, cannot be found.") from None

    def _require_file(self, run: str, path: str) -> None:
        query = {"run_id": run, "path": posixpath.dirname(path)}
        listed = self._mlflow.json("GET", f"{API}/artifacts/list", params=query)
        is_folder = {one["path"]: one.get("is_dir", False) for one in listed.get("files", [])}
        if is_folder.get(path):
            raise NoSuchArtifact("That is a folder. Name the one file that holds the table.")
        if path not in is_folder and not listed.get("next_page_token"):
            found = f" That folder holds {listing(is_folder)}." if is_folder else ""
            raise NoSuchArtifact(
                f"The version's run has no such artifact.{suggestion(path, is_folder) or found} "
                "A table must be logged before the model is registered."
            )

    def store(self, files: dict[str, bytes]) -> bool:
        """Put files beside the model. False if the server does not proxy that store."""
        if self._in_run:
            in_run = f"{self._run['artifact_uri']}/{self._in_run[1]}"
            folder = self._logged_folder or proxied(in_run)
        else:
            folder = proxied(self._location)
        for path, content in files.items() if folder else ():
            self._mlflow.upload(f"{folder}/{_encoded(path)}", content)
        return folder is not None

    def _download(self, name: str, route: str, query: dict[str, str]) -> File:
        with Spool() as spool:  # a mapping outlives the file
            self._mlflow.download(route, query, spool, name)
            return File(name, open_payload(spool.payload()))

    @cached_property
    def _location(self) -> str:
        """A copy's `source` names only the version that it was made from. This names the files."""
        route = f"{API}/model-versions/get-download-uri"
        return str(self._mlflow.json("GET", route, params=self._version.identity)["artifact_uri"])

    @cached_property
    def _in_run(self) -> tuple[str, str] | None:
        """The run and the folder of a model that was registered as runs:/RUN/FOLDER."""
        if not self._location.startswith("runs:/"):
            return None
        run, _, folder = self._location.removeprefix("runs:").strip("/").partition("/")
        return run, folder

    @cached_property
    def _run(self) -> Any:
        assert self._in_run
        reply = self._mlflow.json("GET", f"{API}/runs/get", params={"run_id": self._in_run[0]})
        return reply["run"]["info"]

    @cached_property
    def _logged_folder(self) -> str | None:
        """Where a run's model is, if MLflow 3 keeps it as a logged model and not in the run."""
        assert self._in_run
        run, folder = self._in_run
        if "'" in run + folder:
            return None
        search = {
            "experiment_ids": [self._run["experiment_id"]],
            "filter": f"name = '{folder}' AND source_run_id = '{run}'",
        }
        models = self._mlflow.json("POST", f"{API}/logged-models/search", json=search).get("models")
        return proxied(models[0]["info"]["artifact_uri"]) if models else None


def proxied(uri: str) -> str | None:
    """Our server's route to a folder. A host in the URI is ignored."""
    parts = urlsplit(uri)
    _, marker, below = parts.path.partition(f"/{_PROXY}/")
    if parts.scheme != "mlflow-artifacts" and not marker:
        return None
    return f"{_PROXY}/{_encoded(_inside(unquote(below or parts.path).lstrip('/')))}"


def _segments(path: str) -> list[str]:
    return [segment for segment in path.split("/") if segment not in ("", ".")]


def _leaves_its_folder(path: str) -> bool:
    """MLflow decodes a path until it stops changing, and may run on Windows."""
    while (decoded := unquote(path)) != path:
        path = decoded
    segments = path.replace("\\", "/").split("/")
    is_absolute = len(segments) > 1 and (not segments[0] or segments[0].endswith(":"))
    return is_absolute or ".." in segments


def _inside(path: str) -> str:
    if _leaves_its_folder(path):
        raise Problem(422, "unsafe_bundle", "The version's artifact path leaves its folder.")
    return "/".join(_segments(path))


def _encoded(path: str) -> str:
    return percent_encode(path, safe="/")
