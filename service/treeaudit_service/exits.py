"""How a command ends when it cannot do what was asked."""

import typer
from pydantic import ValidationError

from .rendering.text import printable
from .settings import Settings

POLICY_FAILED, BAD_INPUT, FAULT = 1, 2, 3


def refuse(*details: str) -> typer.Exit:
    for detail in details:
        typer.echo(f"treeaudit: {printable(detail)}", err=True)
    return typer.Exit(BAD_INPUT)


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = f"TREEAUDIT_{str(first['loc'][0]).upper()}: " if first["loc"] else ""
        raise refuse(name + first["msg"]) from None
