"""Create the jobs and their chunks."""

from typing import TypeVar

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

T = TypeVar("T")


def upgrade() -> None:
    def required(kind: sa.types.TypeEngine[T], *names: str) -> list[sa.Column[T]]:
        return [sa.Column(name, kind, nullable=False) for name in names]

    op.create_table(
        "jobs",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *required(sa.String(32), "id"),
        *required(sa.String(64), "owner", "request_hash"),
        *required(sa.String(16), "analysis", "status"),
        *required(sa.Integer(), "done", "total", "attempts", "worker_deaths"),
        *required(sa.Double(), "due_at", "created_at"),
        *(sa.Column(name, sa.String(32)) for name in ("input_blob", "result_blob", "claim")),
        sa.Column("idempotency_key", sa.String(64)),
        sa.Column("verdict", sa.String(8)),
        sa.Column("finished_at", sa.Double),
        sa.Column("error", sa.Text),
        *required(sa.Text(), "task"),
        sa.UniqueConstraint("id"),
        sa.UniqueConstraint("owner", "idempotency_key", name="jobs_idempotency"),
        sqlite_autoincrement=True,
    )
    op.create_index("jobs_by_owner", "jobs", ["owner", "number"])
    op.create_index("jobs_by_status", "jobs", ["status", "due_at"])
    op.create_table(
        "chunks",
        *required(sa.String(32), "blob"),
        *required(sa.Integer(), "position"),
        *required(sa.Double(), "created_at"),
        *required(sa.LargeBinary(), "data"),
        sa.PrimaryKeyConstraint("blob", "position"),
    )
