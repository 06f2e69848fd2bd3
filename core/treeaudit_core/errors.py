"""Refusals. Each has a stable code and a detail that gives the cause and the fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice

from .reports.common import Failure


class InputError(Exception):
    """The input cannot be used."""

    def __init__(self, code: str, cause: str) -> None:
        super().__init__(code, cause)
        self.code = code
        self.cause = cause
        self.file: str | None = None
        self.errors: list[InputError] = []  # one per bad file of a batch

    @property
    def detail(self) -> str:
        return f"{self.file}: {self.cause}" if self.file else self.cause

    def as_failure(self) -> Failure:
        return {"file": self.file, "code": self.code, "detail": self.detail}

    def __str__(self) -> str:
        return self.detail


class LimitError(InputError):
    """The input is over a stated limit."""


@contextmanager
def about(file: str) -> Iterator[None]:
    """Name ``file`` in any refusal raised inside."""
    try:
        yield
    except InputError as error:
        error.file = error.file or file
        raise


def damaged(what: str, code: str = "damaged_model") -> InputError:
    return InputError(code, f"{what}. The file is damaged or was edited: save the model again.")


def quote(value: object) -> str:
    """A user's value, short enough for a message and with control characters escaped."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def listing(values: Iterable[object], most: int = 8) -> str:
    items = list(values)
    shown = ", ".join(map(quote, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def nearest(name: str, valid: Iterable[str]) -> str | None:
    folded = {option.casefold()[:200]: option for option in islice(valid, 5000)}
    matches = get_close_matches(name.casefold()[:200], folded, n=1, cutoff=0.5)
    return folded[matches[0]] if matches else None


def suggestion(name: str, valid: Iterable[str]) -> str:
    match = nearest(name, valid)
    return "" if match is None else f" Did you mean {quote(match)}?"
