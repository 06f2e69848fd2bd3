"""Choose a file's reader."""

import csv
import re
from typing import Any

import numpy as np

from ...errors import InputError, about, quote
from ...files import File, as_file
from ...limits import Budget
from ...options import TableOptions
from .columnar import read_data_frame, read_parquet
from .conversion import convert
from .delimited import read_delimited
from .layout import Layout
from .records import read_json, read_values, read_workbook
from .table import Sheet, Table


def read_table(
    source: Any, layout: Layout, options: TableOptions, budget: Budget, name: str = "rows"
) -> Table:
    """``source`` is a File, a path, bytes, a data frame, an array, or nested lists and dicts.

    ``name`` is the input's, and stands in messages for a table that has no file name.
    """
    if file := as_file(source, name):
        source, name = file, file.name
    with about(name):
        try:
            return convert(_open(source, layout, budget), name, layout, options, budget)
        except UnicodeError:
            raise InputError(
                "not_utf8",
                "The file is not UTF-8 text, Parquet or xlsx. Save it as UTF-8 "
                '(in Excel: "CSV UTF-8"), uncompressed.',
            ) from None
        except csv.Error as error:
            raise InputError("unreadable_table", f"The file is not a table: {error}.") from None


def _open(source: Any, layout: Layout, budget: Budget) -> Sheet:
    if not isinstance(source, File):
        if hasattr(source, "iloc"):
            return read_data_frame(source, layout)
        return read_values(source.tolist() if isinstance(source, np.ndarray) else source)
    data = memoryview(source.data)
    head = bytes(data[:256])
    if head.startswith(b"PAR1"):
        return read_parquet(data, budget)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(data, layout, budget)
    if re.match(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[\[\]{])', head):
        return read_json(data)
    if re.fullmatch(rb"[^\n,;]+\.(csv|tsv|txt|jsonl?|parquet|xlsx)", head, re.IGNORECASE):
        raise InputError(
            "file_name_sent",
            f"Only the name {quote(head.decode())} arrived, not the file. "
            "With curl, put @ before it: -F rows=@rows.csv.",
        )
    return read_delimited(data, layout)
