"""Finding where a file keeps the prompt, the system and the rater of each answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from analysis.importers import patterns
from analysis.importers.patterns import Gaps
from analysis.importers.usual_names import ROLES
from evalsuite.core.errors import InputError, listing, suggestion
from evalsuite.core.read_options import ReadOptions, flag
from evalsuite.core.tables import Table, fold, is_id_like
from evalsuite.core.tables.columns import bare

#: Between the parts of a name that comes from several columns.
JOINER = " / "
#: The roles in which no answer may have a blank.
REQUIRED = ("prompt", "system", "left", "right", "criterion", "rater")
_NAMES_SHOWN = 16


@dataclass(frozen=True)
class Origin:
    """Where a name comes from. Several parts are joined, as a data set and an index make an id."""

    columns: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    #: For the notes. It is the same for all the slots of a file.
    described: str = field(default="", compare=False)

    def __add__(self, other: "Origin") -> "Origin":
        described = " and ".join(filter(None, (self.described, other.described)))
        return Origin(self.columns + other.columns, self.fixed + other.fixed, described)


def from_column(column: str) -> Origin:
    return Origin((column,), described=repr(column))


@dataclass(frozen=True)
class Context:
    """What is known about one column of answers."""

    gaps: Gaps
    #: The position of its row in the item table.
    item: int | None = None
    #: The file's short name.
    file: str = ""


def usual_column(table: Table, role: str, *, besides: Iterable[str] = ()) -> str | None:
    """The column with a usual name for this role, unless two disagree."""
    names, taken = ROLES[role], set(besides)
    if sure := table.find(names.sure, besides=taken):
        return sure
    likely = [column for name in names.likely if (column := table.find([name], besides=taken))]
    for rival in likely[1:]:
        if (pd.factorize(table.names(rival))[0] != pd.factorize(table.names(likely[0]))[0]).any():
            raise InputError(
                f"{table.name}: the {role} may be in {likely[0]!r} or in {rival!r}, and they "
                f"differ. Name one with {flag(role)}, or both as {flag(role)} "
                f"'{likely[0]},{rival}'."
            )
    return likely[0] if likely else None


def listed(text: str, table: Table) -> list[str]:
    """The columns in an option's value. Commas part them, unless the whole is a column's name."""
    if "," not in text or (table.has(text) and "," in (table.get(text) or "")):
        return [text]
    return [part.strip() for part in text.split(",") if part.strip()]


class Finder:
    """An option that names a role's column counts first, and then the usual names."""

    def __init__(self, table: Table, items: Table | None, options: ReadOptions) -> None:
        self.table, self.items, self.options = table, items, options
        self.families = patterns.numbered(table.columns)
        #: The columns that have a use already, and so are not recognised as anything else.
        self.claimed = {column for role in ROLES for column in self._named_columns(role)}
        self._plain: dict[tuple[str, bool], str | None] = {}
        self._family: dict[str, str | None] = {}

    def origin(self, role: str, context: Context) -> Origin | None:
        if given := self._given(role):
            return self.named(given, role, context)
        if role in context.gaps:
            return Origin(fixed=(context.gaps[role],), described="the columns' names")
        if context.item is not None and (column := self.plain(role, in_items=True)):
            return self._part(column, role, context)
        if "i" in context.gaps and (pattern := self.family(role)):
            column = self.families[pattern].get(context.gaps["i"])
            if column is not None and column not in self.claimed:
                return Origin((column,), described=repr(pattern))
        column = self.plain(role)
        return from_column(column) if column else None

    def named(self, names: Iterable[str], option: str, context: Context) -> Origin:
        parts = (part for name in names for part in listed(name, self.table))
        return sum((self._part(part, option, context) for part in parts), Origin())

    def columns_of(self, role: str) -> set[str]:
        """Every column that has this role, in any slot."""
        if self._given(role):
            return self._named_columns(role)
        pattern = self.family(role)
        numbered = self.families[pattern].values() if pattern else ()
        return {*numbered, *filter(None, [self.plain(role)])}

    def plain(self, role: str, *, in_items: bool = False) -> str | None:
        if (role, in_items) not in self._plain:
            table = self.items if in_items and self.items is not None else self.table
            self._plain[role, in_items] = usual_column(table, role, besides=self.claimed)
        return self._plain[role, in_items]

    def family(self, role: str) -> str | None:
        """The numbered columns that have this role, as `system{i}` has."""
        if role not in self._family:
            by_stem = {fold(patterns.stem(pattern)): pattern for pattern in self.families}
            stems = [patterns.stem(name) for name in self._given(role) if "{i}" in name]
            found = (by_stem.get(fold(name)) for name in stems or ROLES[role].usual)
            self._family[role] = next((one for one in found if one and self._has_names(one)), None)
        return self._family[role]

    def missing(self, role: str, advice: str = "") -> InputError:
        names = self.table.columns
        # A platform's own columns come first and are many, but the user's are the ones of use.
        names = [name for name in names if bare(name) != name] or names
        slotted = {column for family in self.families.values() for column in family.values()}
        if len(slotted) > _NAMES_SHOWN:
            names = [*self.families, *(name for name in names if name not in slotted)]
        shown = f"Its columns include {listing(names, limit=_NAMES_SHOWN)}."
        if self.items is not None:
            shown = f"The item table has {listing(self.items.columns, limit=_NAMES_SHOWN)}."
        return InputError(
            f"{self.table.name}: no column is recognised as the {role}. Name it with "
            f"{flag(role)}{advice}. {shown}"
        )

    def _has_names(self, pattern: str) -> bool:
        """Numbers under `rater1` and `rater2` are scores, unless there are other such columns."""
        family = self.families[pattern]
        if is_id_like(patterns.stem(pattern)) or not any(
            map(self.table.is_numeric, family.values())
        ):
            return True
        return sum(other.keys() == family.keys() for other in self.families.values()) > 1

    def _given(self, role: str) -> tuple[str, ...]:
        value: tuple[str, ...] | str | None = getattr(self.options, role)
        return (value,) if isinstance(value, str) else value or ()

    def _named_columns(self, role: str) -> set[str]:
        columns: set[str] = set()
        for part in (part for name in self._given(role) for part in listed(name, self.table)):
            if not patterns.GAP.search(part):
                columns.update(filter(None, [self.table.get(part)]))
            elif not patterns.GAP.fullmatch(part):
                columns.update(patterns.matches(part, self.table.columns))
        return columns

    def _part(self, name: str, option: str, context: Context) -> Origin:
        if (gap := patterns.GAP.fullmatch(name)) and gap[1] in context.gaps:
            described = f"the {gap[1]}'s name" if gap[1] in ("file", "folder") else name
            return Origin(fixed=(context.gaps[gap[1]],), described=described)
        if self.items is not None and context.item is not None and (column := self.items.get(name)):
            return _from_items(self.items, column, context.item, option)
        wanted = patterns.fill(name, context.gaps)
        if (gap := patterns.GAP.search(wanted)) and wanted not in self.table.columns:
            raise InputError(
                f"{self.table.name}: {flag(option)} {name!r} has {gap[0]}, but nothing fills it. "
                f"Put {gap[0]} in --score or --winner too, as in --score 'rating{gap[0]}'."
            )
        if column := self.table.get(wanted):
            return Origin((column,), described=repr(column if wanted == name else name))
        hint = suggestion(
            wanted, [*(self.items.columns if self.items else ()), *self.table.columns]
        )
        if option == "criterion":
            hint += " To give the only criterion a name, use --criterion-name."
        raise InputError(f"{self.table.name} has no column {wanted!r} ({flag(option)}). {hint}")


def _from_items(items: Table, column: str, position: int, role: str) -> Origin:
    codes, texts = items.distinct(column)
    value = texts[codes[position]]
    if role in REQUIRED and not value.strip():
        place = items.place(int(items.rows[position]), column)
        raise InputError(f"{place}: the {role} is missing. Fill it in, or delete the row.")
    return Origin(fixed=(value,), described=f"{column!r} of the item table")
