"""Keeping text from running as a formula when a CSV file is opened in a spreadsheet.

An apostrophe goes before such text. Text that already has apostrophes there gets one more, so
that reading is the exact reverse of writing.
"""

import pyarrow as pa
import pyarrow.compute as pc

from evalsuite.core.tables.coded import with_texts

_FORMULA = r"'*[ \t\r\n]*[=+\-@＝＋－＠]|'*[\t\r]"
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$"


def escape(column: pa.Array) -> pa.Array:
    risky = pc.match_substring_regex(column, f"^({_FORMULA})")
    if not pc.any(risky).as_py():
        return column
    risky = pc.and_not(risky, pc.match_substring_regex(column, _NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)


def unescape(column: pa.DictionaryArray) -> pa.DictionaryArray:
    texts = column.dictionary
    if not pc.starts_with(texts, "'").true_count:
        return column
    plain = pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1", max_replacements=1)
    return with_texts(column, plain)
