"""Row files as typed columns. The models say which columns they need, and of which kind."""

from .layout import ColumnSpec, Layout, Role, layout_of
from .reading import read_table
from .table import Table, Text

__all__ = ["ColumnSpec", "Layout", "Role", "Table", "Text", "layout_of", "read_table"]
