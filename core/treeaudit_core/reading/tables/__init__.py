"""Row files as typed columns. The models say which columns they need, and of which kind."""

from .layout import ColumnSpec, Layout, layout_of
from .reading import read_table
from .table import Table, Text

__all__ = ["ColumnSpec", "Layout", "Table", "Text", "layout_of", "read_table"]
