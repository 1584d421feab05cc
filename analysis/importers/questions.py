"""For each column of answers, where to find what those answers are about."""

from dataclasses import dataclass, field

from analysis.importers import qualtrics, usual_names
from analysis.importers.answer_columns import AnswerColumn, Kind
from analysis.importers.one_prompt import ONE_PROMPT, has_one_prompt
from analysis.importers.roles import Context, Finder, Origin, from_column, listed
from analysis.importers.sources import ROW
from evalsuite.core.errors import InputError
from evalsuite.core.read_options import flag
from evalsuite.core.tables import fold

_SUBJECTS: dict[Kind, tuple[str, ...]] = {"score": ("system",), "winner": ("left", "right")}


@dataclass(frozen=True)
class Question:
    kind: Kind
    column: str
    #: By role. `first_per` is the key on which repeats are dropped.
    origins: dict[str, Origin]
    #: The criterion is known only by a name such as `score`.
    vague: bool
    #: Other short texts by name, which may turn out to describe the prompt or the rater.
    attributes: dict[str, Origin] = field(default_factory=dict)

    @property
    def columns(self) -> set[str]:
        return {self.column}.union(*(origin.columns for origin in self.origins.values()))


def question_for(
    answer: AnswerColumn, context: Context, finder: Finder, *, several: bool
) -> Question:
    """`several` says that the file has columns for several criteria."""
    origins = {role: _subject(role, answer, context, finder) for role in _SUBJECTS[answer.kind]}
    criterion = _criterion(answer, context, finder, several=several)
    own_name = answer.criterion or answer.kind
    origins["prompt"] = (
        finder.origin("prompt", context)
        or _last_prompt(answer, context, finder, origins)
        or _only_prompt(context, finder, origins.get("system"), criterion or Origin())
    )
    origins["criterion"] = criterion or Origin(fixed=(own_name,))
    optional = {
        "rater": _rater(context, finder),
        "text": _text(context, finder, origins) if answer.kind == "score" else None,
        "confidence": finder.origin("confidence", context) if answer.kind == "winner" else None,
    }
    origins |= {role: origin for role, origin in optional.items() if origin}
    if finder.options.first_per:
        origins["first_per"] = _repeat_key(context, finder, origins)
    vague = criterion is None and usual_names.is_vague(own_name)
    return Question(answer.kind, answer.column, origins, vague)


def _from_name(option: str, place: str, context: Context, finder: Finder) -> Origin:
    if place not in context.gaps:
        raise InputError(f"{flag(option)} {place} needs files, but this is a data frame.")
    return finder.named([f"{{{place}}}"], option, context)


def _subject(role: str, answer: AnswerColumn, context: Context, finder: Finder) -> Origin:
    place = finder.options.system_from
    if role == "system" and place in ("file", "folder"):
        return _from_name("system_from", place, context, finder)
    if finder.items is not None and context.item is None:
        raise InputError(
            f"{finder.items.name} has no row for the column {answer.column!r}. Add one."
        )
    if origin := finder.origin(role, context):
        return origin
    advice = ", or give --system-from file, folder or column (each column of scores is a system)"
    raise finder.missing(role, advice if role == "system" else "")


def _criterion(
    answer: AnswerColumn, context: Context, finder: Finder, *, several: bool
) -> Origin | None:
    """Where the criterion comes from, or None if only the answers' column names it."""
    options, table = finder.options, finder.table
    if options.criterion_from:
        origin: Origin | None = _from_name(
            "criterion_from", options.criterion_from, context, finder
        )
    elif (
        options.criterion
        or "criterion" in context.gaps
        or not answer.criterion
        or usual_names.is_vague(answer.criterion)
    ):
        origin = finder.origin("criterion", context)
    else:
        # Beside a column called `fluency`, one called `dimension` is about something else.
        column = table.find(usual_names.ROLES["criterion"].sure)
        origin = from_column(column) if column else None
    if not options.criterion_name:
        return origin + Origin(fixed=(answer.criterion,)) if origin and several else origin
    if origin or several:
        raise InputError(
            f"{table.name} has several criteria, from "
            f"{origin.described if origin else 'its columns'}, and --criterion-name would pool "
            "them. Leave it out."
        )
    return Origin(fixed=(options.criterion_name,))


def _last_prompt(
    answer: AnswerColumn, context: Context, finder: Finder, subjects: dict[str, Origin]
) -> Origin | None:
    """An id of the page or the row serves as the prompt only where the systems share it."""
    table = finder.table
    column = table.find(usual_names.ROLES["prompt"].last_resort, besides=finder.claimed)
    slot = Origin()
    if "i" in context.gaps and "rater" not in context.gaps and not finder.family("rater"):
        slot = Origin(fixed=(context.gaps["i"],), described="the slot")
    if context.item is not None:
        pass
    elif column is None:
        known = finder.claimed.union(*map(finder.columns_of, usual_names.ROLES))
        if answer.kind == "winner" and known >= set(table.columns):
            return Origin((ROW,), (context.file,), "the row, each a prompt of its own") + slot
    elif answer.kind == "winner":
        return from_column(column) + slot
    elif systems := subjects["system"].columns:
        if table.texts(systems[0]).groupby(table.texts(column)).nunique().max() > 1:
            return from_column(column)
    elif "system" in context.gaps or fold(column) not in ("hitid", "assignmenttaskid"):
        return from_column(column)
    return None


def _only_prompt(
    context: Context, finder: Finder, system: Origin | None, criterion: Origin
) -> Origin:
    rater = _rater(context, finder)
    # Each slot or item may well have a prompt of its own.
    plain = context.item is None and ("i" not in context.gaps or "rater" in context.gaps)
    if (
        plain
        and system
        and rater
        and has_one_prompt(finder, system=system, rater=rater, criterion=criterion)
    ):
        return ONE_PROMPT
    advice = (
        " (what the systems' outputs share), or give --prompt '{file}' if the whole file is about "
        "one prompt, or --prompt '{row}' if each row has its own"
    )
    raise finder.missing("prompt", advice)


def _rater(context: Context, finder: Finder) -> Origin | None:
    origin = finder.origin("rater", context)
    if origin is None and qualtrics.is_qualtrics(finder.table):
        column = finder.table.find(["ResponseId"])
        return from_column(column) if column else None
    return origin


def _text(context: Context, finder: Finder, origins: dict[str, Origin]) -> Origin | None:
    """A column that merely has the name must be text, and of this answer's output alone."""
    origin = finder.origin("text", context)
    if origin is None or finder.options.text:
        return origin
    shared = "system" in context.gaps or context.item is not None or origin == origins["prompt"]
    return None if shared or any(map(finder.table.is_numeric, origin.columns)) else origin


def _repeat_key(context: Context, finder: Finder, origins: dict[str, Origin]) -> Origin:
    """`--first-per` takes columns or roles. A row of another criterion is never a repeat."""
    table, options = finder.table, finder.options
    key = Origin()
    for name in (part for given in options.first_per for part in listed(given, table)):
        is_role = name.lower() in origins and table.get(name) is None
        key += origins[name.lower()] if is_role else finder.named([name], "first_per", context)
    criterion = origins["criterion"]
    return key + criterion if criterion.columns or options.criterion_from else key
