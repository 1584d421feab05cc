"""Which systems of a Likert report are worth a pairwise study."""

from collections import defaultdict
from statistics import fmean

from analysis.reports import Report
from analysis.reports.results import LikertFindings


def ranked_systems(report: Report) -> list[str]:
    """The systems scored on every criterion, best first by their mean rank over the criteria."""
    scored = [found for found in report.criteria.values() if isinstance(found, LikertFindings)]
    ranks, means = defaultdict(list), defaultdict(list)
    for found in scored:
        for rank, (name, system) in enumerate(found.systems.items()):
            ranks[name].append(rank)
            means[name].append(system.mean)
    everywhere = [name for name in ranks if len(ranks[name]) == len(scored)]
    return sorted(everywhere, key=lambda name: (fmean(ranks[name]), -fmean(means[name]), name))
