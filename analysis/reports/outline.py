"""The order of a report's tables and charts, and the names under which they are saved."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from analysis.importers.tally import counted
from analysis.reports import charts, tabulate
from analysis.reports.charts import Chart
from analysis.reports.judges import judge_blocks
from analysis.reports.pairwise import HIGH_CONFIDENCE, LOW_CONFIDENCE
from analysis.reports.report import Report
from analysis.reports.results import Criterion, LikertFindings, PairwiseFindings
from analysis.reports.tables import Table
from analysis.reports.wording import number, p_clause

_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_SLUG_BYTES = 60


@dataclass(frozen=True)
class Part:
    """Blocks under one heading, by name. A block that is text is a paragraph."""

    heading: str
    blocks: Mapping[str, Table | Chart | str]


@dataclass(frozen=True)
class Section:
    #: Safe as a file name and as an id in a page.
    slug: str
    title: str
    parts: list[Part]
    findings: Criterion | None = None


def outline(report: Report) -> list[Section]:
    sections = [
        Section(slug, name, list(_parts(name, found, report.settings.level)), found)
        for slug, (name, found) in zip(
            _slugs(report.criteria), report.criteria.items(), strict=True
        )
    ]
    blocks: dict[str, Table | Chart] = {}
    for each in report.correlations:
        blocks |= {each.over: tabulate.correlations(each)}
        blocks |= {f"{each.over}-grid": charts.correlations(each)}
    if blocks:
        sections.append(Section("correlations", "Correlations", [Part("", blocks)]))
    if report.model_judges:
        sections.append(
            Section("judges", "Model judges", [Part("", judge_blocks(report.model_judges))])
        )
    label = f" ({', '.join(report.labels)})"
    return [_labelled(section, label) for section in sections] if report.labels else sections


def tables_of(report: Report) -> dict[str, Table]:
    return {name: block for name, block in _blocks(report) if isinstance(block, Table)}


def charts_of(report: Report) -> dict[str, Chart]:
    return {name: block for name, block in _blocks(report) if isinstance(block, Chart)}


def _blocks(report: Report) -> Iterator[tuple[str, Table | Chart | str]]:
    for section in outline(report):
        for part in section.parts:
            yield from ((f"{section.slug}-{name}", block) for name, block in part.blocks.items())


def _labelled(section: Section, warning: str) -> Section:
    """A table or chart may be copied alone, so each carries the report's warning."""

    def label(block: Table | Chart | str) -> Table | Chart | str:
        return block if isinstance(block, str) else replace(block, title=block.title + warning)

    parts = [Part(p.heading, {k: label(b) for k, b in p.blocks.items()}) for p in section.parts]
    return replace(section, parts=parts)


def _slugs(names: Mapping[str, object]) -> list[str]:
    """Distinct, with no hyphen, so that `slug-block` names never collide."""
    taken = ["correlations", "methods", "judges"]
    for name in names:
        # Latin letters lose their accents, and other scripts stay as they are.
        bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", name).lower())
        marks = unicodedata.normalize("NFC", bare)
        spaced = "".join(m if unicodedata.category(m)[0] in "LMN" else " " for m in marks)
        slug = "_".join(spaced.split()).encode()[:_SLUG_BYTES].decode(errors="ignore") or "unnamed"
        while slug in taken:
            slug += f"_{len(taken) - 2}"
        taken.append(slug)
    return taken[3:]


def _parts(name: str, found: Criterion, level: float) -> Iterator[Part]:
    likert = found if isinstance(found, LikertFindings) else None
    chosen = found if isinstance(found, PairwiseFindings) else None
    headings: dict[str, dict[str, Table | Chart | str | None]] = {
        "Systems": {
            "standings": charts.standings(name, found, level),
            "distribution": charts.distribution(name, found),
            "systems": tabulate.systems(name, found, level),
        },
        "Pairs": {
            "friedman": _friedman(likert) if likert else None,
            "gaps": charts.gaps(name, found, level),
            "verdicts": charts.significance(name, found),
            "win-matrix": charts.win_matrix(name, found),
            "pairs": tabulate.pairs(name, found, level),
            "votes": tabulate.votes(name, chosen) if chosen else None,
        },
        "Agreement and other checks": {
            "agreement": tabulate.agreement(name, found, level),
            "effects": tabulate.effects(name, found, level),
            "exclusions": tabulate.exclusions(name, found, level),
            "mixed-model": tabulate.mixed_model(name, likert) if likert else None,
            **(_confidence(name, chosen) if chosen else {}),
            **{
                f"by-{slug}": tabulate.breakdown(name, found, attribute, level)
                for slug, attribute in zip(_slugs(found.breakdowns), found.breakdowns, strict=True)
            },
        },
    }
    for heading, blocks in headings.items():
        if present := {key: block for key, block in blocks.items() if block is not None}:
            yield Part(heading, present)


def _friedman(found: LikertFindings) -> str | None:
    if (test := found.friedman) is None or test.df < 2:
        return None
    return (
        f"Friedman's test of any difference, on the {counted(test.n, found.unit)} that every "
        f"system has: χ²({test.df}) = {number(test.chi2, 1)}, {p_clause(test.p)}, Kendall's W = "
        f"{number(test.kendall_w)}. It takes the raters as given."
    )


def _confidence(name: str, found: PairwiseFindings) -> dict[str, Table]:
    if (confidence := found.confidence) is None:
        return {}
    lists = {
        "low": (f"under {LOW_CONFIDENCE}", confidence.low),
        "high": (f"over {HIGH_CONFIDENCE}", confidence.high),
    }
    return {
        f"{end}-confidence": tabulate.confident_items(
            f"{name}: mean confidence {bound}", items, confidence.items
        )
        for end, (bound, items) in lists.items()
        if items
    }
