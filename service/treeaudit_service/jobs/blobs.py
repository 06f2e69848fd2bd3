"""Inputs and results. A blob is written whole before any job points to it."""

import contextlib
import time
import uuid
from collections.abc import Iterable
from itertools import count

import sqlalchemy as sa

from ..execution.spool import Spool
from ..problems import Problem
from .database import Database
from .tables import chunks, jobs

_ORPHAN_SECONDS = 3600


def write_blob(database: Database, pieces: Iterable[bytes]) -> str:
    """A transaction for each piece, so that a large upload does not hold up running jobs."""
    blob = uuid.uuid4().hex
    try:
        for position, data in enumerate(pieces):
            with database.transaction() as connection:
                row = {"blob": blob, "position": position, "created_at": time.time(), "data": data}
                connection.execute(chunks.insert(), row)
    except Problem:
        discard_blob(database, blob)
        raise
    return blob


def discard_blob(database: Database, blob: str) -> None:
    """If this fails too, erase_orphans gets it later."""
    with contextlib.suppress(Problem), database.transaction() as connection:
        erase_blobs(connection, [blob])


def read_blob(connection: sa.Connection, blob: str, into: Spool) -> None:
    for position in count():
        piece = (chunks.c.blob == blob) & (chunks.c.position == position)
        data = connection.scalar(sa.select(chunks.c.data).where(piece))
        if data is None:
            return
        into.write(data)


def erase_blobs(connection: sa.Connection, blobs: Iterable[str | None]) -> None:
    connection.execute(chunks.delete().where(chunks.c.blob.in_(list(filter(None, blobs)))))


def erase_orphans(connection: sa.Connection) -> None:
    """Blobs whose writer was killed before it could point a job to them."""
    used = sa.union(
        *(sa.select(c).where(c.is_not(None)) for c in (jobs.c.input_blob, jobs.c.result_blob))
    )
    is_old = chunks.c.created_at < time.time() - _ORPHAN_SECONDS
    connection.execute(chunks.delete().where(chunks.c.blob.not_in(used), is_old))
