"""One reader and one writer for every table: outputs, ratings, features and candidates."""

from evalsuite.core.tables.columns import is_id_like, is_unnamed
from evalsuite.core.tables.reading import READ_SUFFIXES, TableSource, read_table
from evalsuite.core.tables.table import Table
from evalsuite.core.tables.writing import WRITE_SUFFIXES, table_bytes, write_table
from evalsuite.core.words import fold

__all__ = [
    "READ_SUFFIXES",
    "WRITE_SUFFIXES",
    "Table",
    "TableSource",
    "fold",
    "is_id_like",
    "is_unnamed",
    "read_table",
    "table_bytes",
    "write_table",
]
