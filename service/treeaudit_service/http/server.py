"""Uvicorn, with an orderly stop and no patience for a client that has stopped reading."""

import asyncio
import contextlib
import socket
import sys
from typing import cast

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ..exits import FAULT
from ..settings import Settings


def _dropping_stalled_readers(seconds: float) -> type[asyncio.Protocol]:
    class Protocol(HttpToolsProtocol):
        _drop: asyncio.TimerHandle | None = None

        def pause_writing(self) -> None:
            super().pause_writing()
            # Closing would wait until the client had read what is buffered.
            self._drop = self.loop.call_later(seconds, self.transport.abort)

        def resume_writing(self) -> None:
            super().resume_writing()
            if self._drop:
                self._drop.cancel()

    return Protocol


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Requests get their grace, but a job loses nothing by going back to the queue now.
        cast(FastAPI, self.config.app).state.runtime.queue.stop()
        await super().shutdown(sockets)


def run_server(app: FastAPI, settings: Settings, host: str, port: int) -> None:
    config = uvicorn.Config(
        app,
        host=host,
        port=port,
        http=_dropping_stalled_readers(settings.max_download_pause_seconds),
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=settings.shutdown_grace_seconds,
    )
    server = _Server(config)
    with contextlib.suppress(KeyboardInterrupt):
        server.run()
    if not server.started:
        sys.exit(FAULT)
