"""A methods paragraph for a paper, filled in from the study. It says only what is known."""

from collections.abc import Iterator, Mapping
from typing import Any

from analysis.importers.tally import counted
from analysis.ratings import Source
from analysis.reports.results import Criterion, LikertFindings, PairwiseFindings
from analysis.reports.settings import ReportSettings
from analysis.reports.wording import joined, level_name
from analysis.stats.clustered import BORROWED
from analysis.stats.rank_tests import EXACT_SIGNED_RANK
from evalsuite import __version__

_PLATFORMS = {
    "prolific": "Prolific",
    "mturk": "Amazon Mechanical Turk",
    "connect": "CloudResearch Connect",
    "sona": "SONA",
}
_Json = Mapping[str, Any]


def methods_paragraph(
    criteria: Mapping[str, Criterion],
    source: Source,
    settings: ReportSettings,
    *,
    raters: int | None,
    rule: list[str],
) -> str:
    """`rule` describes a declared stopping rule, which then decides the pairs."""
    if not criteria:
        return ""
    found = list(criteria.values())
    # An imported study's spec was made up to hold its ratings, and says nothing of how they arose.
    design = {} if source.design.get("imported") else source.design
    spec = design.get("spec", {})
    sentences = [
        *_design(criteria, source, raters),
        *(_procedure(spec) if spec else ()),
        *(_recruiting(design, spec) if spec and not source.simulated else ()),
        *_exclusions(found, design),
        *_tests(found, settings),
        *rule,
        *_agreement(found),
        f"The analysis was made with evalsuite {__version__}.",
    ]
    return " ".join(sentences)


def _design(criteria: Mapping[str, Criterion], source: Source, raters: int | None) -> Iterator[str]:
    found = criteria.values()
    who = "simulated rater" if source.simulated else "rater"
    systems = counted(len({name for each in found for name in each.systems}), "system")
    prompts = counted(max(each.prompts for each in found), "prompt")
    by = counted(raters, who) if raters else f"an unrecorded number of {who}s"
    total = counted(sum(each.n for each in found), "judgment")
    yield f"The outputs of {systems} for {prompts} received {total} from {by}."
    scales: dict[str, list[str]] = {}
    for name, each in criteria.items():
        if isinstance(each, LikertFindings):
            ends = f"from {each.scale[0]:g} to {each.scale[1]:g}"
            scale = f"on a scale {ends}" if name in source.scales else f"(observed scores {ends})"
            scales.setdefault(scale, []).append(name)
    for scale, names in scales.items():
        yield f"Each output was scored for {joined(names, 20)} {scale}."
    if chosen := [name for name, each in criteria.items() if isinstance(each, PairwiseFindings)]:
        label = "criterion" if len(chosen) == 1 else "criteria"
        yield f"Raters chose between two outputs at a time ({label}: {joined(chosen, 20)})."


def _procedure(spec: _Json) -> Iterator[str]:
    if spec["kind"] == "pairwise":
        if baseline := spec.get("baseline"):
            yield f"Each system was paired with {baseline}."
        ties = "Ties were allowed" if spec.get("ties") else "The choice was forced"
        yield ties + (
            ", and each came with a confidence from 1 to 5." if spec.get("confidence") else "."
        )
    else:
        per_page = spec.get("per_page")
        shown = f"up to {counted(per_page, 'output')}" if per_page else "all the outputs"
        yield f"A page showed {shown} for one prompt."
    yield "System names were hidden, and the display order was counterbalanced."
    if words := spec.get("truncate_words"):
        yield f"Outputs were cut to {counted(words, 'word')}."
    pages = spec.get("pages_per_rater")
    load = "every page" if pages == "all" else f"up to {pages} pages"
    yield f"The design asked for {counted(spec['judges'], 'rater')} a page, each rating {load}."


def _recruiting(design: _Json, spec: _Json) -> Iterator[str]:
    if platforms := [_PLATFORMS[each] for each in design.get("sources", []) if each in _PLATFORMS]:
        yield f"Raters were recruited through {joined(platforms)}."
    if spec.get("consent"):
        yield "They gave consent before starting."
    offer = spec.get("recruiting") or {}
    if paid := design.get("pay"):
        yield paid["sentence"]
    elif offer.get("reward"):
        yield f"The reward offered was {offer['reward']} {offer['currency']} for each visit."
    elif offer.get("hourly_rate"):
        yield f"The reward was set to give {offer['hourly_rate']} {offer['currency']} an hour."
    if seconds := design.get("median_seconds"):
        yield f"The median time on a page was {counted(round(seconds), 'second')}."


def _exclusions(found: list[Criterion], design: _Json) -> Iterator[str]:
    if design.get("checks"):
        yield "Pages carried a true-or-false attention check, and failed pages were rated again."
    if reasons := design.get("pages_excluded"):
        listed = ", ".join(f"{why.replace('_', ' ')}: {n:,}" for why, n in reasons.items())
        yield f"Of {design['pages']:,} pages, {sum(reasons.values()):,} were excluded ({listed})."
    elif excluded := sum(each.with_excluded.excluded for each in found if each.with_excluded):
        yield f"Those totals leave out {counted(excluded, 'excluded judgment')}."
    elif "pages" in design:
        yield "No page was excluded."


def _tests(found: list[Criterion], settings: ReportSettings) -> Iterator[str]:
    tests = {pair.test for each in found for pair in each.pairs}
    unit = "prompt" if any(each.unit == "prompt" for each in found) else found[0].unit
    kinds = {"scores" if isinstance(each, LikertFindings) else "preferences" for each in found}
    data = f"per-{unit} mean {joined(sorted(kinds))}" if unit != "answer" else "single answers"
    if "Wilcoxon signed-rank" in tests:
        yield (
            f"Pairs of systems were compared by two-sided Wilcoxon signed-rank tests on {data}, "
            f"dropping zero differences (exact, ties included, up to {EXACT_SIGNED_RANK} non-zero "
            "differences, and by the normal approximation with continuity correction above)."
        )
    if "Mann-Whitney U" in tests:
        yield f"Systems with too few {unit}s in common got Mann-Whitney U tests on {data}."
    if not tests:
        return
    if several := any(len(each.pairs) > 1 for each in found):
        across = ", and none across criteria" if len(found) > 1 else ""
        yield f"Holm's correction was applied over the pairs of each criterion{across}."
    level, general = level_name(settings.level), [f.scope == "raters in general" for f in found]
    if any(general) and unit == "prompt":
        yield (
            f"A difference was called significant at {settings.alpha:g} only if both the rank test "
            "and a t test of the mean difference, with standard errors clustered by prompt and by "
            f"rater, rejected{' after that correction' * several}; the {level} intervals are "
            "clustered in the same way."
        )
        if several:
            yield (
                "In the t tests, each pair's allowance for raters was raised, where needed, to "
                f"{BORROWED:g} times the median of its criterion's pairs."
            )
    else:
        yield (
            f"A difference was called significant at {settings.alpha:g} only if the rank test "
            f"rejected and the {level} t interval of the mean difference excluded zero."
        )
    if not all(general):
        where = (
            "Where fewer than five raters are known, conclusions" if any(general) else "Conclusions"
        )
        yield f"{where} hold for these raters only."
    if any(pair.equivalent is not None for each in found for pair in each.pairs):
        yield "Equivalence was tested by two one-sided t tests against the stated margin."


def _agreement(found: list[Criterion]) -> Iterator[str]:
    names = {"ordinal": "ordinal", "nominal": "nominal, on the system chosen"}
    if levels := sorted({names[f.alpha.level] for f in found if f.alpha.value is not None}):
        yield f"Agreement is Krippendorff's alpha ({'; '.join(levels)})."
    if any(len(each.systems) > 1 and each.obstacle is None for each in found):
        yield "Bradley-Terry strengths count a tie as half a win."
    if any(each.ranks_from == "strengths" for each in found):
        yield (
            "Where pairs were missing or thinly compared, ranks come from Wald tests of those "
            "strengths with clustered standard errors, Holm-corrected over each system's rivals."
        )
