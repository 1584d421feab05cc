"""Columns that hold each distinct text once, so that checks need not look at every cell."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalsuite.core.tables.values import as_text

_WORTH_THREADS = 50_000


def text_column(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """A typed column as the cells that a CSV file would hold."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
        # Arrow writes large whole numbers with an exponent, and these may be ids.
        if pc.any(pc.greater_equal(pc.abs(column), 1e9)).as_py():
            return pa.array(list(map(as_text, column.to_pylist())), pa.large_string())
    return column.cast(pa.large_string())


def encode(column: pa.Array | pa.ChunkedArray) -> pa.DictionaryArray:
    """A column of any plain type as codes for its texts. A missing cell has a null code."""
    column = (text_column(column) if pa.types.is_null(column.type) else column).dictionary_encode()
    whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    texts = text_column(whole.dictionary)
    if texts.null_count:
        return texts.take(whole.indices).dictionary_encode()
    return pa.DictionaryArray.from_arrays(whole.indices.cast(pa.int32()), texts, safe=False)


def encode_all(columns: Sequence[pa.Array | pa.ChunkedArray]) -> list[pa.DictionaryArray]:
    if not columns or len(columns[0]) < _WORTH_THREADS:
        return list(map(encode, columns))
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        return list(threads.map(encode, columns))


def with_texts(column: pa.DictionaryArray, texts: pa.Array) -> pa.DictionaryArray:
    """The column with each of its texts replaced. Those that have become equal share a code."""
    merged = texts.dictionary_encode()
    codes = merged.indices.take(column.indices)
    return pa.DictionaryArray.from_arrays(codes, merged.dictionary, safe=False)


def without_nulls(column: pa.DictionaryArray) -> pa.DictionaryArray:
    if not column.null_count:
        return column
    texts = pa.concat_arrays([column.dictionary, pa.array([""], pa.large_string())])
    codes = column.indices.fill_null(len(column.dictionary))
    return with_texts(pa.DictionaryArray.from_arrays(codes, texts, safe=False), texts)


def rows_where(column: pa.DictionaryArray, of_text: pa.Array) -> NDArray[np.bool_]:
    """From a truth value for each text, one for each row. It is false for a missing cell."""
    if not of_text.true_count:
        return np.zeros(len(column), dtype=bool)
    if not of_text.false_count and not column.null_count:
        return np.ones(len(column), dtype=bool)
    return np.asarray(of_text.take(column.indices).fill_null(False), dtype=bool)


def filled(column: pa.DictionaryArray) -> NDArray[np.bool_]:
    """Which cells hold more than spaces."""
    texts = column.dictionary
    present = pc.cast(pc.binary_length(texts), pa.bool_())
    return rows_where(column, pc.and_not(present, pc.ascii_is_space(texts)))


def may_hold(texts: pa.Array, mark: str) -> bool:
    """Whether an ASCII character is in an array's memory: quicker than asking each text."""
    memory = texts.buffers()[2]
    return bool(memory) and bool((np.frombuffer(memory, np.uint8) == ord(mark)).any())
