"""Row files as typed columns. The models say which columns they need, and of which kind."""

from .reading import read_table
from .table import Table, TableOptions, Text
from .wanted import Layout, Wanted, layout_of

__all__ = ["Layout", "Table", "TableOptions", "Text", "Wanted", "layout_of", "read_table"]
