"""The command line. Heavy modules are imported by the command that needs them."""

import ipaddress
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from .options import Format

if TYPE_CHECKING:
    from .settings import Settings

POLICY_FAILED, BAD_INPUT, FAULT = 1, 2, 3
_GRACE_SECONDS = 25

app = typer.Typer(
    help="Audit tree models. Exit codes: 0 done, 1 the policy failed, 2 bad input, 3 our fault.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _option(text: str) -> Any:
    return typer.Option(help=text, show_default=True)


Models = Annotated[list[Path], typer.Argument(help=".skops files, or zips or tars of them.")]
Model = Annotated[Path, typer.Argument(help="A .skops file.")]
Rows = Annotated[Path | None, _option("Cases, as CSV, TSV, JSON, JSON Lines, Parquet or xlsx.")]
MaxDepth = Annotated[int, _option("The deepest splits counted. The root is depth 0.")]
Features = Annotated[
    Literal["transformed", "source"], _option("`source` counts a raw column's features as one.")
]
Decimal = Annotated[Literal["point", "comma"] | None, _option("The table's decimal mark.")]
EmptyRows = Annotated[Literal["skip", "keep"], _option("What to do with rows of empty cells.")]
Formatted = Annotated[Format | None, _option("By default the output's extension, or text.")]
Output = Annotated[Path | None, _option("Write the report here instead of printing it.")]


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(version("treeaudit"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False,
) -> None:
    pass


def _refuse(detail: str) -> typer.Exit:
    from .rendering.text import printable

    typer.echo(f"treeaudit: {printable(detail)}", err=True)
    return typer.Exit(BAD_INPUT)


def _settings() -> "Settings":
    from pydantic import ValidationError

    from .settings import Settings

    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = f"TREEAUDIT_{str(first['loc'][0]).upper()}: " if first["loc"] else ""
        raise _refuse(name + first["msg"]) from None


@contextmanager
def _refusing_bad_input() -> Iterator[None]:
    from treeaudit_core import InputError

    try:
        yield
    except InputError as error:
        for one in error.errors[:-1]:
            _refuse(one.detail)
        raise _refuse((error.errors or [error])[-1].detail) from None
    except ModuleNotFoundError as error:
        if error.name not in ("celery", "psycopg"):
            raise
        raise _refuse(f"{error.name} is not installed. Install the extra `cluster`.") from None


def _report(analysis: str, format: Format | None, output: Path | None, **arguments: Any) -> None:
    import treeaudit_core

    from .rendering import render

    with _refusing_bad_input():
        report = getattr(treeaudit_core, analysis)(**arguments, limits=_settings().limits())
    by_extension: dict[str, Format] = {".json": "json", ".html": "html"}
    body = render(
        analysis, report, format or by_extension.get(output.suffix if output else "", "text")
    )
    if output is None:
        sys.stdout.buffer.write(body)
    else:
        try:
            output.write_bytes(body)
        except OSError as error:
            raise _refuse(f"Cannot write {output}: {error.strerror}.") from None
    if (report.get("verdict") or {}).get("status") == "fail":
        raise typer.Exit(POLICY_FAILED)


@app.command()
def complexity(
    models: Models,
    max_depth: MaxDepth = 3,
    on_error: Annotated[
        Literal["fail", "skip"], _option("`skip` goes on past bad files.")
    ] = "fail",
    format: Formatted = None,
    output: Output = None,
) -> None:
    """How hard each model is to read."""
    _report("complexity", **locals())


@app.command()
def stability(
    models: Models,
    rows: Rows = None,
    max_depth: MaxDepth = 3,
    features: Features = "transformed",
    decimal: Decimal = None,
    empty_rows: EmptyRows = "skip",
    format: Formatted = None,
    output: Output = None,
) -> None:
    """Whether several models, or the members of one forest, read and predict alike."""
    _report("stability", **locals())


@app.command()
def explanations(
    model: Model,
    rows: Annotated[Path, _option("The cases to explain.")],
    offset: Annotated[int, _option("Rows to pass over.")] = 0,
    limit: Annotated[int | None, _option("The most rows to explain.")] = None,
    tree: Annotated[list[int] | None, _option("Repeatable. Paths for these trees only.")] = None,
    decimal: Decimal = None,
    empty_rows: EmptyRows = "skip",
    format: Formatted = None,
    output: Output = None,
) -> None:
    """Each row's prediction and the conditions behind it."""
    _report("explanations", **locals())


@app.command()
def audit(
    model: Model,
    training: Annotated[Path | None, _option("The labelled table that it was fitted on.")] = None,
    target: Annotated[str | None, _option("The label column of the training table.")] = None,
    rows: Rows = None,
    champion: Annotated[Path | None, _option("The model that it would replace.")] = None,
    policy: Annotated[Path | None, _option("Checks, in YAML or JSON.")] = None,
    n_refits: Annotated[int, _option("Bootstrap refits.")] = 100,
    seed: Annotated[int, _option("The same seed gives the same report.")] = 0,
    max_depth: MaxDepth = 3,
    features: Features = "transformed",
    decimal: Decimal = None,
    empty_rows: EmptyRows = "skip",
    format: Formatted = None,
    output: Output = None,
) -> None:
    """One model's rules, stability under refits, changes from a champion, and verdict."""
    arguments = dict(locals())
    with ExitStack() as stack:
        bars: list[Any] = []

        def progress(done: int, total: int) -> None:
            if not bars:
                bar = typer.progressbar(length=total, label="Refits", file=sys.stderr)
                bars.append(stack.enter_context(bar))
            bars[0].update(1)
            if done == total:
                stack.close()

        shown = progress if sys.stderr.isatty() else None
        _report("audit", **arguments, workers=_settings().workers, progress=shown)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@app.command()
def serve(
    host: Annotated[str, _option("The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
) -> None:
    """Start the service. Settings are TREEAUDIT_* environment variables."""
    from .execution.forkserver import start_forkserver

    start_forkserver()  # it warms up on another core while the app is imported
    import uvicorn

    from .app import create_app
    from .logs import configure_logging, log
    from .mlflow.audit import check_policy

    settings = _settings()
    configure_logging()
    with _refusing_bad_input():
        check_policy(settings)
        if settings.broker_url:
            from .jobs import cluster  # noqa: F401 - to name the extra if it is missing
    if not settings.api_keys and not _is_loopback(host):
        log.warning("Listening beyond loopback without TREEAUDIT_API_KEYS: anyone may call us.")
    uvicorn.run(
        create_app(settings), host=host, port=port, log_config=None, access_log=False,
        server_header=False, timeout_graceful_shutdown=_GRACE_SECONDS,
    )  # fmt: skip


@app.command()
def worker() -> None:
    """Run jobs from the broker, for a service on several machines."""
    from .logs import configure_logging

    settings = _settings()
    if settings.broker_url is None:
        raise _refuse("A worker needs TREEAUDIT_BROKER_URL. Without one, `serve` runs the jobs.")
    configure_logging()
    with _refusing_bad_input():
        from .jobs.cluster import run_worker

        run_worker(settings)


def main() -> None:
    try:
        app()
    except Exception:  # Python's own exit code would read as a failed policy
        sys.excepthook(*sys.exc_info())
        sys.exit(FAULT)
