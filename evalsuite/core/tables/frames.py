"""Tables that arrive typed: Parquet files and data frames."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evalsuite.core.errors import InputError
from evalsuite.core.tables import limits
from evalsuite.core.tables.coded import encode_all
from evalsuite.core.tables.grid import make_table
from evalsuite.core.tables.records import table_from_records
from evalsuite.core.tables.table import Table
from evalsuite.core.tables.values import as_text


def read_parquet(data: bytes, name: str) -> Table:
    import pyarrow.parquet

    try:
        about = pyarrow.parquet.read_metadata(pa.BufferReader(data))
        limits.check_shape(name, rows=about.num_rows, columns=about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        limits.check_unpacked(name, sum(group.total_byte_size for group in groups))
        # Repeated texts stay stored once until their full size is known.
        paths = [about.schema.column(index).path for index in range(about.num_columns)]
        typed = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=paths).read()
        limits.check_unpacked(name, sum(map(_full_size, typed.columns)))
        if not all(map(_is_plain, typed.schema.types)):
            return table_from_records(enumerate(typed.to_pylist(), 1), name, unit="row")
        columns = encode_all(typed.columns)
    except (pa.ArrowException, OSError):
        raise InputError(f"{name} is not a Parquet file that can be read. Save it again.") from None
    return make_table(name, typed.column_names, columns, np.arange(1, len(typed) + 1))


def read_frame(frame: pd.DataFrame, name: str) -> Table:
    limits.check_shape(name, rows=len(frame), columns=len(frame.columns))
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = encode_all([arrow_column(column) for _, column in frame.items()])
    header = [str(title) for title in frame.columns]
    return make_table(name, header, columns, np.arange(1, len(frame) + 1))


def arrow_column(column: "pd.Series[str]") -> pa.ChunkedArray:
    """A column with its own type where it has just one, and otherwise as text."""
    try:
        typed = pa.array(column, from_pandas=True)
        if pa.types.is_dictionary(typed.type):
            typed = typed.cast(typed.type.value_type)
        if _is_plain(typed.type):
            return pa.chunked_array(typed if isinstance(typed, pa.ChunkedArray) else [typed])
    except (pa.ArrowException, OverflowError):
        pass
    present = zip(column, column.notna(), strict=True)
    texts = [as_text(value) if known else None for value, known in present]
    return pa.chunked_array([texts], pa.large_string())


def _is_plain(kind: pa.DataType) -> bool:
    """Whether Arrow can write its values as text, as it cannot a list, a UUID or an image."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    odd = (pa.types.is_nested, pa.types.is_float16, pa.types.is_binary, pa.types.is_large_binary)
    return not isinstance(kind, pa.BaseExtensionType) and not any(is_odd(kind) for is_odd in odd)


def _full_size(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes)
    sizes = (pc.binary_length(part.dictionary).take(part.indices) for part in column.chunks)
    return sum(pc.sum(size).as_py() or 0 for size in sizes)
