"""The file of system outputs that a study shows to raters, or of candidates to choose among."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from evalsuite.core.errors import InputError, listing, suggestion
from evalsuite.core.tables import Table, TableSource, is_id_like, limits, read_table, roles
from evalsuite.core.tables.columns import tidy
from evalsuite.core.tables.spellings import lookalikes
from evalsuite.core.text_files import decode, read_bytes

#: The system of candidates whose file names none.
CANDIDATE = "candidate"

_USUAL_NAMES = {
    "prompt_id": roles.PROMPT_ID,
    "prompt": roles.PROMPT_TEXT,
    "system": roles.SYSTEM,
    "text": roles.OUTPUT_TEXT,
    "check": ("check", "attention_check", "check_statement"),
    "check_answer": ("check_answer", "attention_check_answer"),
}
_ATTRIBUTE_LENGTH = 60


@dataclass(frozen=True)
class Outputs:
    #: One row per output: `prompt_id`, `prompt`, `system`, `text`, `check` and `check_answer`.
    #: A prompt with no check has "" and None. With no id column, a prompt's id is its number in
    #: order of appearance, from 1.
    frame: pd.DataFrame
    #: The numeric columns, NaN where blank, with the same index.
    features: pd.DataFrame
    #: The columns of short text that have one value for each prompt, with the same index.
    attributes: pd.DataFrame
    #: The column taken for each role.
    columns: dict[str, str]
    #: Sentences on what was taken and what was not.
    notes: tuple[str, ...]


def read_outputs(
    source: TableSource,
    *,
    columns: Mapping[str, str] | None = None,
    candidates: bool = False,
    name: str | None = None,
) -> Outputs:
    """Read outputs, where `columns` names the column of any role that is not recognised.

    A study needs one output for each prompt and system. With `candidates`, there may be many,
    and the system and the prompt are optional.
    """
    table = read_table(source, name=name)
    taken = _choose_columns(table, columns or {}, candidates=candidates)
    if candidates:
        table = _without_empty_texts(table, taken["text"])
    frame = _prompts(table, taken)
    frame["system"] = _systems(table, taken["system"]) if "system" in taken else CANDIDATE
    table.filled(taken["text"], role="output's text")
    frame["text"] = _exact(table, taken["text"])
    frame["check"], frame["check_answer"] = _checks(table, taken, frame["prompt_id"])
    if not candidates:
        _refuse_repeats(table, frame)
    features = pd.DataFrame(
        {column: table.numbers(column) for column in table.measures(besides=taken.values())},
        index=frame.index,
    )
    attributes = _attributes(table, frame["prompt_id"], {*taken.values(), *features})
    return Outputs(
        frame=frame.reset_index(drop=True),
        features=features.reset_index(drop=True),
        attributes=attributes.reset_index(drop=True),
        columns=taken,
        notes=_notes(table, taken, list(features.columns), list(attributes.columns)),
    )


def read_line_files(prompts: Path, systems: Mapping[str, Path]) -> Outputs:
    """Read a file of prompts and a file for each system, where line n answers prompt n."""
    if not systems:
        raise InputError(f"{prompts}: name the file of at least one system beside the prompts.")
    texts = _lines(prompts)
    rows = []
    for system, path in systems.items():
        lines = _lines(path)
        if len(lines) != len(texts):
            raise InputError(
                f"{path} has {len(lines):,} lines, but {prompts} has {len(texts):,}. "
                "Each prompt needs one line, so an output cannot hold a line break."
            )
        for number, (prompt, line) in enumerate(zip(texts, lines, strict=True), start=1):
            if bool(prompt.strip()) != bool(line.strip()):
                raise InputError(
                    f"{path if prompt.strip() else prompts}, line {number} is empty. Fill it in, "
                    "or delete that line from every file."
                )
            if prompt.strip():
                rows.append((str(number), prompt, system, line))
    frame = pd.DataFrame(rows, columns=["prompt_id", "prompt", "system", "text"])
    note = f"Read {len(rows):,} outputs, line by line, for the prompts in {prompts}."
    return replace(read_outputs(frame, name=str(prompts)), notes=(note,))


def _lines(path: Path) -> list[str]:
    # Not splitlines: it also breaks at form feeds and other marks that outputs may hold.
    lines = decode(read_bytes(path, limit=limits.MAX_BYTES)).split("\n")
    while lines and not lines[-1].strip():
        lines.pop()
    return lines


def _choose_columns(table: Table, given: Mapping[str, str], *, candidates: bool) -> dict[str, str]:
    for role in given.keys() - _USUAL_NAMES.keys():
        raise InputError(f"columns: {role!r} is not a role. {suggestion(role, _USUAL_NAMES)}")
    taken = {role: table.column(name, given_as=f"columns: {role}") for role, name in given.items()}
    for role, names in _USUAL_NAMES.items():
        if role not in taken and (found := table.find(names, besides=taken.values())):
            taken[role] = found
    for role in ("text",) if candidates else ("prompt", "system", "text"):
        if role not in taken:
            raise InputError(
                f"{table.name} has no {role} column with values in it. It has "
                f"{listing(table.columns, limit=20)}. Call one {role!r}, or name it in "
                f"study.yaml: `columns: {{{role}: COLUMN}}`."
            )
    if ("check" in taken) != ("check_answer" in taken):
        raise InputError(
            f"{table.name} has only one of the columns 'check' (a statement about the prompt) "
            "and 'check_answer' (true or false) filled in. Give both, or neither."
        )
    return {role: taken[role] for role in _USUAL_NAMES if role in taken}


def _without_empty_texts(table: Table, column: str) -> Table:
    """A generator sometimes writes nothing, and that is never the candidate to choose."""
    empty = table.names(column) == ""
    if not empty.any():
        return table
    note = f"Candidates left out for having no text: {int(empty.sum()):,}."
    return replace(table.only(~empty), notes=(*table.notes, note))


def _exact(table: Table, column: str) -> "pd.Series[str]":
    return table.texts(column).str.replace(r"\r\n?", "\n", regex=True)


def _prompts(table: Table, taken: Mapping[str, str]) -> pd.DataFrame:
    if "prompt" not in taken:
        ids = table.filled(taken["prompt_id"], role="prompt id") if "prompt_id" in taken else "1"
        return pd.DataFrame({"prompt_id": ids, "prompt": ""}, index=table.rows)
    column = taken["prompt"]
    exact = _exact(table, column)
    # Spacing is invisible on the page, so it does not make another prompt.
    codes, texts = table.distinct(column)
    spaced = pd.array([" ".join(tidy(text).split()) for text in texts], dtype="str")
    plain = pd.Series(spaced.take(codes), index=exact.index)
    if "prompt_id" in taken:
        ids = table.filled(taken["prompt_id"], role="prompt id")
        plain = _one_per_prompt(table, column, plain, ids, what="text")
    else:
        ids = pd.Series(pd.factorize(plain)[0] + 1, index=plain.index).astype("str")
    if (blank := plain == "").any():
        raise InputError(
            f"{table.place(table.first_row(blank), column)}: the prompt is missing. "
            "Fill it in, or delete the row."
        )
    first = exact.where(exact.str.strip() != "").groupby(ids).transform("first")
    return pd.DataFrame({"prompt_id": ids, "prompt": first})


def _one_per_prompt(
    table: Table, column: str, values: "pd.Series[str]", ids: "pd.Series[str]", *, what: str
) -> "pd.Series[str]":
    """Spread a value that may be typed on only one of a prompt's rows to all of them."""
    first = values.where(values != "").groupby(ids).transform("first").fillna("")
    if (differs := (values != "") & (values != first)).any():
        row = table.first_row(differs)
        earlier = table.first_row((ids == ids[row]) & (values != ""))
        raise InputError(
            f"{table.place(row, column)}: this prompt has another {what} in {table.unit} "
            f"{earlier} ({first[row][:60]!r}, here {values[row][:60]!r}). A prompt has one "
            f"{what}: correct one, or give the prompts different ids."
        )
    return first


def _systems(table: Table, column: str) -> "pd.Series[str]":
    systems = table.filled(column, role="system")
    for first, second, *_ in lookalikes(systems.unique()):
        raise InputError(
            f"{table.place(table.first_row(systems == second), column)}: the systems {first!r} "
            f"and {second!r} differ only in letter case or spacing. Spell them alike."
        )
    return systems


def _checks(
    table: Table, taken: Mapping[str, str], ids: "pd.Series[str]"
) -> tuple["pd.Series[str]", "pd.Series[bool]"]:
    checks = answers = pd.Series("", index=ids.index, dtype="str")
    if "check" in taken:
        column, answer_column = taken["check"], taken["check_answer"]
        checks = _one_per_prompt(table, column, table.names(column), ids, what="check")
        typed = table.truths(answer_column).astype("str").fillna("")
        answers = _one_per_prompt(table, answer_column, typed, ids, what="check answer")
        if (half := (checks == "") != (answers == "")).any():
            raise InputError(
                f"{table.place(table.first_row(half))}: this prompt has a check or its answer, "
                f"but not both. Fill in {column!r} and {answer_column!r}, or empty both."
            )
    return checks, (answers == "True").astype(object).where(answers != "", None)


def _refuse_repeats(table: Table, frame: pd.DataFrame) -> None:
    keys = frame[["prompt_id", "system"]]
    if (repeats := keys.duplicated()).any():
        row = table.first_row(repeats)
        earlier = table.first_row((keys == keys.loc[row]).all(axis=1))
        raise InputError(
            f"{table.place(row)}: the system {frame['system'][row]!r} already has an output for "
            f"this prompt in {table.unit} {earlier}. A study takes one: delete the other, or tell "
            "them apart with a 'prompt_id' column."
        )


def _attributes(table: Table, ids: "pd.Series[str]", taken: set[str]) -> pd.DataFrame:
    found = {}
    for column in table.columns:
        if column in taken or is_id_like(column) or not table.has_values(column):
            continue
        if max(map(len, table.distinct(column)[1])) > _ATTRIBUTE_LENGTH:
            continue
        names = table.names(column)
        by_prompt = names.where(names != "").groupby(ids)
        if by_prompt.nunique().max() == 1:
            found[column] = by_prompt.transform("first").fillna("")
    return pd.DataFrame(found, index=ids.index)


def _notes(
    table: Table, taken: Mapping[str, str], features: list[str], attributes: list[str]
) -> tuple[str, ...]:
    used = {*taken.values(), *features, *attributes}
    described = ", ".join(f"{role} from {column!r}" for role, column in taken.items())
    groups = (
        ("Features", features),
        ("Prompt attributes", attributes),
        ("Columns not used", [column for column in table.columns if column not in used]),
    )
    return (
        *table.notes,
        f"Read {len(table):,} outputs from {table.name}: {described}.",
        *(f"{title}: {listing(names, limit=20)}." for title, names in groups if names),
    )
