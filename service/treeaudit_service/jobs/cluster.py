"""Celery on Redis, for several machines. A message is a job's id, as JSON."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from celery import Celery, signals
from kombu.exceptions import OperationalError
from redis import RedisError

from ..logs import log
from ..problems import Problem
from ..settings import Settings
from .runner import Runner
from .store import Store

_TASK = "treeaudit.run_job"
_UNREACHABLE = (OperationalError, RedisError, OSError)


def _celery(settings: Settings) -> Celery:
    assert settings.broker_url is not None
    app = Celery("treeaudit", broker=settings.broker_url.get_secret_value(), set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_default_queue="treeaudit",
        task_ignore_result=True,
        task_acks_late=True,  # so that a busy worker does not hold a second message
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 10},
    )
    return app


class CeleryQueue:
    def __init__(self, settings: Settings) -> None:
        self._app = _celery(settings)
        self._sender = ThreadPoolExecutor(1)  # a 202 does not wait for a broker that is down
        self._unsent: set[str] = set()

    def announce(self, identifier: str) -> None:
        if identifier not in self._unsent:
            self._unsent.add(identifier)
            self._sender.submit(self._send, identifier)

    def _send(self, identifier: str) -> None:
        self._unsent.discard(identifier)
        try:
            with self._app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                self._app.send_task(_TASK, [identifier], connection=connection)
        except _UNREACHABLE:
            log.warning("broker unreachable", extra={"fields": {"job": identifier}})

    def check(self) -> None:
        try:
            with self._app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except _UNREACHABLE:
            raise Problem(503, "not_ready", "The broker does not answer. Check Redis.") from None

    def close(self) -> None:
        self._sender.shutdown(cancel_futures=True)
        self._app.close()


def run_worker(settings: Settings) -> None:
    """Celery's threads only wait: the work is in our processes, with their deadline and cap."""
    app, store = _celery(settings), Store(settings)
    with contextlib.closing(store), contextlib.closing(Runner(settings, store)) as runner:

        def run_job(identifier: str) -> None:
            with contextlib.suppress(Problem):  # the store is down; the job is announced again
                runner.run(identifier)

        app.task(name=_TASK)(run_job)
        signals.setup_logging.connect(lambda **_: None, weak=False)
        signals.worker_ready.connect(lambda **_: log.info("worker ready"), weak=False)
        signals.worker_shutting_down.connect(lambda **_: runner.stopping.set(), weak=False)
        app.Worker(
            pool="threads", concurrency=settings.job_workers, quiet=True,
            without_mingle=True, without_gossip=True, without_heartbeat=True,
        ).start()  # fmt: skip
