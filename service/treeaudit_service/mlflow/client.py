"""MLflow's registry over plain HTTP.

Every request is a fixed route on the configured server. What MLflow or a caller sends becomes
only a query value or a quoted path segment, and neither redirects nor proxies are followed.
"""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote as percent_encode
from urllib.parse import unquote, urlsplit

import httpx
import orjson

from ..execution.spool import Spool
from ..problems import Problem
from ..settings import Settings

_API = "api/2.0/mlflow"
_PAGE = 200


class NotFound(Problem):
    pass


def _refused(status: int) -> Problem:
    hint = {
        401: "Check the credentials in the settings",
        403: "Check our permissions, and its --allowed-hosts",
    }
    advice = hint.get(status, "Check TREEAUDIT_MLFLOW_URL: redirects are not followed")
    return Problem(502, "registry_refused", f"MLflow answered {status}. {advice}.")


class Mlflow:
    def __init__(self, settings: Settings) -> None:
        token, password = settings.mlflow_token, settings.mlflow_password
        basic = (settings.mlflow_username or "", password.get_secret_value()) if password else None
        self._most_bytes = settings.max_upload_bytes
        self._http = httpx.Client(
            base_url=str(settings.mlflow_url),
            auth=basic,
            headers={"Authorization": f"Bearer {token.get_secret_value()}"} if token else {},
            timeout=30,
            trust_env=False,
            verify=ssl.create_default_context(),
        )

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def _request(self, method: str, route: str, **arguments: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, route, **arguments) as response:
                status = response.status_code
                # A missing alias is a 400.
                if status == 404 or (status == 400 and route.endswith("/alias")):
                    detail = "MLflow has no such model, version, alias or file. Check the names."
                    raise NotFound(404, "not_found", detail)
                if status == 429 or status >= 500:
                    raise Problem(
                        503, "registry_unavailable", f"MLflow answered {status}. Try again."
                    )
                if status != 200:
                    raise _refused(status)
                yield response
        except httpx.HTTPError as error:
            detail = f"MLflow cannot be reached ({type(error).__name__}). Try again."
            raise Problem(503, "registry_unavailable", detail) from None

    def _json(self, method: str, route: str, **arguments: Any) -> Any:
        with self._request(method, f"{_API}/{route}", **arguments) as response:
            try:
                return orjson.loads(response.read())
            except orjson.JSONDecodeError:
                detail = "The answer is not MLflow's JSON. Check TREEAUDIT_MLFLOW_URL."
                raise Problem(502, "registry_refused", detail) from None

    def version(self, name: str, version: str | None, alias: str | None = None) -> dict[str, Any]:
        route, which = ("model-versions/get", {"version": version})
        if alias is not None:
            route, which = "registered-models/alias", {"alias": alias}
        return dict(self._json("GET", route, params={"name": name, **which})["model_version"])

    def versions(self) -> Iterator[dict[str, Any]]:
        query: dict[str, Any] = {"max_results": _PAGE}
        while True:
            page = self._json("GET", "model-versions/search", params=query)
            yield from page.get("model_versions", [])
            if page.get("next_page_token") in (None, "", query.get("page_token")):
                return
            query["page_token"] = page["next_page_token"]

    def download(self, version: dict[str, Any], file: str, into: Spool) -> None:
        route, query = "model-versions/get-artifact", {**_identity(version), "path": file}
        if version["source"].startswith("runs:/"):  # for which that route answers 500
            if folder := self._logged_folder(version):
                route, query = f"{folder}/{_segments(file)}", {}
            else:
                run, path = _run_and_path(version)
                route, query = "get-artifact", {"run_id": run, "path": f"{path}/{file}"}
        with self._request("GET", route, params=query) as response:
            for chunk in response.iter_bytes():
                into.write(chunk)
                if into.size > self._most_bytes:
                    detail = f"The file is over max_upload_bytes, {self._most_bytes:,}."
                    raise Problem(413, "limit_exceeded", detail)

    def _run(self, version: dict[str, Any]) -> Any:
        return self._json("GET", "runs/get", params={"run_id": _run_and_path(version)[0]})["run"]

    def _logged_folder(self, version: dict[str, Any]) -> str | None:
        """Where a run's model is, if MLflow 3 keeps it as a logged model and not in the run."""
        run, path = _run_and_path(version)
        if "'" in run + path:
            return None
        search = {
            "experiment_ids": [self._run(version)["info"]["experiment_id"]],
            "filter": f"name = '{path}' AND source_run_id = '{run}'",
        }
        models = self._json("POST", "logged-models/search", json=search).get("models", [])
        return _proxied(models[0]["info"]["artifact_uri"]) if models else None

    def _folder(self, version: dict[str, Any]) -> str | None:
        if version["source"].startswith("runs:/"):
            in_run = f"{self._run(version)['info']['artifact_uri']}/{_run_and_path(version)[1]}"
            return self._logged_folder(version) or _proxied(in_run)
        answer = self._json("GET", "model-versions/get-download-uri", params=_identity(version))
        return _proxied(answer["artifact_uri"])

    def upload(self, version: dict[str, Any], files: dict[str, bytes]) -> bool:
        """False if the artifacts are in a store that the server does not proxy."""
        folder = self._folder(version)
        for path, content in files.items() if folder else ():
            with self._request("PUT", f"{folder}/{_segments(path)}", content=content):
                pass
        return folder is not None

    def set_tag(self, version: dict[str, Any], key: str, value: str) -> None:
        tag = {**_identity(version), "key": key, "value": value[:5000]}
        self._json("POST", "model-versions/set-tag", json=tag)

    def delete_tag(self, version: dict[str, Any], key: str) -> None:
        self._json("DELETE", "model-versions/delete-tag", json={**_identity(version), "key": key})


def tags_of(version: dict[str, Any]) -> dict[str, str]:
    return {tag["key"]: tag.get("value", "") for tag in version.get("tags", [])}


def _identity(version: dict[str, Any]) -> dict[str, str]:
    return {"name": version["name"], "version": version["version"]}


def _run_and_path(version: dict[str, Any]) -> tuple[str, str]:
    run, _, path = version["source"].removeprefix("runs:").strip("/").partition("/")
    return run, path


def _proxied(uri: str) -> str | None:
    """Our server's route to a folder. A host in the URI is ignored."""
    parts = urlsplit(uri)
    _, marker, below = parts.path.partition("/api/2.0/mlflow-artifacts/artifacts/")
    if parts.scheme != "mlflow-artifacts" and not marker:
        return None
    return f"api/2.0/mlflow-artifacts/artifacts/{_segments(unquote(below or parts.path))}"


def _segments(path: str) -> str:
    segments = [segment for segment in path.split("/") if segment]
    if {".", ".."}.intersection(segments):
        raise Problem(422, "unsafe_bundle", "The version's artifact path leaves its folder.")
    return "/".join(percent_encode(segment, safe="") for segment in segments)
