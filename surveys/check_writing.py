"""Write a draft's attention checks, one by one or pasted from a spreadsheet."""

import re
from collections.abc import Mapping, Sequence

from django.contrib.auth.models import User

from evalsuite.core.bulk import batches, insert_rows
from evalsuite.core.errors import InputError
from surveys.locking import study_lock
from surveys.models import Check, Study
from surveys.studies import revise_draft

MAX_STATEMENT_LENGTH = 1000

#: By the prompt's place in the study, from 0: a statement and its answer, or None for no check.
Checks = Mapping[int, tuple[str, bool] | None]

_ANSWERS = {"true": True, "t": True, "yes": True, "false": False, "f": False, "no": False}
_HEADER = re.compile(r"(?i).*(check|statement)\W+(check.)?answer\W*")
_LINE = re.compile(r"(.*)[\t,;|] *\"?(\w+)\.?\"?")


def write_checks(study: Study, checks: Checks, *, actor: User | None = None) -> None:
    """Prompts that `checks` does not mention keep what they have."""
    with study_lock(study.pk):
        revise_draft(study, spec=study.spec, actor=actor)
        ids = list(study.prompts.order_by("pk").values_list("pk", flat=True))
        if beyond := [place for place in checks if not 0 <= place < len(ids)]:
            raise InputError(f"There is no prompt {beyond[0] + 1}: the study has {len(ids)}.")
        for places in batches(checks):
            study.checks.filter(prompt_id__in=[ids[place] for place in places]).delete()
        rows = ((study.pk, ids[place], *check) for place, check in checks.items() if check)
        insert_rows(Check, ["study_id", "prompt_id", "statement", "answer"], rows)


def read_pasted(text: str, prompts: Sequence[tuple[str, str]]) -> Checks:
    """Read a line for each prompt, in order, or lines that each begin with their prompt and a tab.

    `prompts` holds each prompt's key and text. A line ends with true or false.
    """
    lines = list(enumerate(re.split(r"\r\n|\r|\n", text.rstrip()), start=1))
    if _HEADER.fullmatch(lines[0][1].strip()):
        del lines[0]
    parsed = {number: _read_line(line.strip(), number) for number, line in lines}
    places = {_folded(prompt): place for place, (_, prompt) in enumerate(prompts)}
    places |= {_folded(key): place for place, (key, _) in enumerate(prompts)}
    if any(check and "\t" in check[0] for check in parsed.values()):
        return _by_prompt(parsed, places)
    for number, check in parsed.items():
        if check and _folded(_unquoted(re.split("[,;|]", check[0])[0])) in places:
            raise InputError(
                f"Line {number} begins with a prompt, but no statement follows after a tab. "
                "Put tabs between the three columns, as copying from a spreadsheet does."
            )
    if len(parsed) != len(prompts):
        raise InputError(
            f"There are {len(parsed):,} lines for {len(prompts):,} prompts. Give a line for "
            "each, with - for no check, or paste three columns: prompt, statement, answer."
        )
    return dict(enumerate(parsed.values()))


def _by_prompt(parsed: Checks, places: Mapping[str, int]) -> Checks:
    """`parsed` is keyed by line, and each statement still has its prompt in front."""
    checks: dict[int, tuple[str, bool]] = {}
    for number, check in parsed.items():
        if check is None:
            continue
        name, *cells = (_unquoted(cell) for cell in check[0].split("\t"))
        place = places.get(_folded(name))
        if place is None or len(cells) != 1:
            raise InputError(
                f"Line {number}: {name[:60]!r} is not a prompt's text or id, followed by a "
                "statement. Every line needs three columns: prompt, statement, answer."
            )
        new = cells[0], check[1]
        if checks.setdefault(place, new) != new:
            raise InputError(f"Line {number}: this prompt already has a check. Keep one.")
    return checks


def _read_line(line: str, number: int) -> tuple[str, bool] | None:
    if line in ("", "-"):
        return None
    found = _LINE.fullmatch(line)
    if not found or not found[1].strip() or found[2].lower() not in _ANSWERS:
        raise InputError(
            f"Line {number} does not end with its answer. Write it as: The hero is a child, true. "
            "Leave out titles, further columns and line breaks within a cell."
        )
    if len(found[1].rpartition("\t")[2]) > MAX_STATEMENT_LENGTH:
        raise InputError(f"Line {number} is over {MAX_STATEMENT_LENGTH:,} characters. Shorten it.")
    statement = found[1].strip()
    return statement if "\t" in statement else _unquoted(statement), _ANSWERS[found[2].lower()]


def _unquoted(cell: str) -> str:
    """A spreadsheet wraps a cell in quotes when it holds a quote or a separator."""
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"', cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell.strip()


def _folded(text: str) -> str:
    return " ".join(text.split())
