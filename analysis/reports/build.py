"""Make a report from ratings."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from analysis.planning.judges import assess_judges
from analysis.planning.review import Review, review
from analysis.ratings import Ratings, Source
from analysis.reports import conclusions, diagnostics
from analysis.reports.answers import Answers, code_answers, counted_rows, criterion_rows
from analysis.reports.likert import likert_findings
from analysis.reports.limits import limits
from analysis.reports.material import Material, gather_material
from analysis.reports.methods import methods_paragraph
from analysis.reports.pairs import compare_pairs
from analysis.reports.pairwise import pairwise_findings
from analysis.reports.report import Report
from analysis.reports.results import Criterion, Pair
from analysis.reports.settings import ReportSettings
from evalsuite import __version__
from evalsuite.core.errors import InputError, suggestion

_UNADJUSTED = (
    "Only the pairs' p-values, intervals and verdicts allow for the stopping rule. The other "
    "tests and intervals here do not, and are descriptive."
)


def build_report(
    ratings: Ratings,
    settings: ReportSettings | None = None,
    *,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Analyse every criterion. `progress(done, total)` is called after each."""
    source, rule = ratings.source, review(ratings)
    settings = settings or ReportSettings()
    if rule is not None:
        settings = replace(settings, alpha=rule.alpha)
    rows = criterion_rows(ratings)
    if unknown := [name for name in settings.margins if name not in rows]:
        hint = suggestion(unknown[0], rows)
        raise InputError(f"A margin is given for {unknown[0]!r}, which is no criterion. {hint}")
    material = gather_material(ratings, settings.by)
    coded = [
        code_answers(name, counted, source.scales.get(name))
        for name, every in rows.items()
        if len(counted := counted_rows(every))
    ]
    criteria = {}
    for done, answers in enumerate(coded, 1):
        criteria[answers.name] = _criterion(
            answers, rows[answers.name], source, material, settings, rule
        )
        if progress:
            progress(done, len(coded))

    conduct = source.design.get("conduct", {})
    exploratory, decided = conduct.get("exploratory", []), rule.sentences if rule else []
    kinds = ([a for a in coded if a.rival is None], [a for a in coded if a.rival is not None])
    correlations = (diagnostics.correlations(kind, material, criteria) for kind in kinds)
    raters = len({name for answers in coded for name in answers.rater_names}) or None
    return Report(
        title=source.title,
        headline=_headline(criteria, source, rule, exploratory=bool(exploratory)),
        simulated=source.simulated,
        interim=source.interim,
        exploratory=bool(exploratory),
        cautions=[
            *exploratory,
            *conduct.get("notes", []),
            *decided,
            *([_UNADJUSTED] if rule else []),
        ],
        criteria=criteria,
        correlations=[each for each in correlations if each is not None],
        methods=methods_paragraph(
            criteria, source, settings, raters=raters, rule=[*decided, *exploratory]
        ),
        notes=[
            *source.notes,
            *(f"Every answer on {name} is excluded." for name in rows if name not in criteria),
        ],
        stopping=rule.to_json() if rule else None,
        model_judges=assess_judges(ratings),
        settings=settings,
        version=__version__,
    )


def _criterion(
    answers: Answers,
    every_row: pd.DataFrame,
    source: Source,
    material: Material,
    settings: ReportSettings,
    rule: Review | None,
) -> Criterion:
    pairs = compare_pairs(answers, settings)
    if rule is not None:
        pairs = [_under_rule(pair, answers.name, rule, interim=source.interim) for pair in pairs]
    elif source.interim:
        pairs = [replace(p, significant=None, p_equivalence=None, equivalent=None) for p in pairs]
    decided = any(pair.significant is not None for pair in pairs)
    found: Criterion
    if answers.rival is None:
        found = likert_findings(answers, pairs, settings, decided=decided)
    else:
        found = pairwise_findings(answers, answers.rival, pairs, settings, decided=decided)

    if rule is not None and any(
        pair.significant and not rule.pair(answers.name, pair.a, pair.b).rater_aware
        for pair in pairs
    ):
        # It was settled at a look with too few raters, whoever came later.
        found = replace(found, scope="these raters")

    with_excluded = None
    if len(every_row) > found.n:
        everything = code_answers(answers.name, every_row, source.scales.get(answers.name))
        again = compare_pairs(everything, settings) if decided and rule is None else None
        with_excluded = diagnostics.with_excluded(everything, found, again, settings.level)
    found = replace(
        found,
        effects=diagnostics.effects(answers, material, settings.level),
        with_excluded=with_excluded,
        breakdowns=diagnostics.breakdowns(answers, material, settings.level),
    )
    return replace(
        found,
        headline=conclusions.criterion_headline(found, settings.level),
        limits=limits(found, settings.alpha),
    )


def _under_rule(pair: Pair, criterion: str, rule: Review, *, interim: bool) -> Pair:
    """Put what is valid under a declared rule in place of what assumes a fixed size."""
    result = rule.pair(criterion, pair.a, pair.b)
    pending = result.status == "not tested" or (interim and result.status == "open")
    return replace(
        pair,
        status=result.status,
        declared=result.declared,
        significant=None if pending else result.significant,
        p=result.p,
        p_holm=result.p_holm,
        difference=pair.difference if result.difference is None else result.difference,
        low=result.low,
        high=result.high,
        p_interval=None,
        p_interval_holm=None,
        detectable=None,
        p_equivalence=None,
        equivalent=None,
    )


def _headline(
    criteria: dict[str, Criterion], source: Source, rule: Review | None, *, exploratory: bool
) -> str:
    labels = {
        "Simulated ratings, not people's.": source.simulated,
        "Interim: the study is still collecting.": source.interim,
        "Exploratory.": exploratory,
    }
    if rule is not None and rule.best is not None and criteria:
        answer = conclusions.search_headline(rule.best)
    else:
        answer = conclusions.overall_headline(criteria)
    return " ".join([*(label for label, applies in labels.items() if applies), answer])
