"""The tables of a report. A function returns None where there is nothing to put in its table."""

from analysis.reports.results import (
    Correlations,
    Criterion,
    Item,
    LikertFindings,
    Pair,
    PairwiseFindings,
    Summary,
    System,
)
from analysis.reports.tables import Cell, Column, Span, Style, Table
from analysis.reports.wording import level_name, number, p_clause

_SYSTEM = Column("System")


def _interval(level: float, style: Style = "number") -> Column:
    return Column(f"{level_name(level)} interval", style, span=True)


def _measure(found: Criterion) -> tuple[str, Style]:
    return ("Mean", "number") if isinstance(found, LikertFindings) else ("Win rate", "percent")


def _sampled(found: Criterion) -> str:
    both = found.unit == "prompt" and found.scope == "raters in general"
    return (
        f"Intervals allow for the sampling of {'prompts and raters' if both else found.unit + 's'}."
    )


def systems(name: str, found: Criterion, level: float) -> Table:
    def standing(system: System) -> list[Cell]:
        return [(system.rank_low, system.rank_high), system.strength, system.regularised_strength]

    shared = [Column("Possible ranks", "count", span=True), Column("Strength", "fine")]
    shared.append(Column("Regularised strength", "fine"))
    rows: list[list[Cell]]
    if isinstance(found, LikertFindings):
        own = [Column("Scores", "count"), Column("Mean", "number"), _interval(level)]
        own += [Column("SD", "number"), Column("Median", "rank sum")]
        rows = [
            [key, s.n, s.mean, (s.low, s.high), s.sd, s.median, *standing(s)]
            for key, s in found.systems.items()
        ]
    else:
        own = [Column(title, "count") for title in ("Wins", "Losses", "Ties")]
        own += [Column("Win rate", "percent"), _interval(level, "percent")]
        rows = [
            [key, s.wins, s.losses, s.ties, s.win_rate, (s.low, s.high), *standing(s)]
            for key, s in found.systems.items()
        ]
    ranks = {
        "verdicts": " Possible ranks follow from the verdicts, and hold for all systems at once.",
        "strengths": " Possible ranks come from the strengths; each holds for its own system.",
        None: "",
    }[found.ranks_from]
    ties = "" if isinstance(found, LikertFindings) else "A tie counts as half a win. "
    note = f"{ties}{_sampled(found)}{ranks} Bradley-Terry strengths sum to 1."
    return Table(f"{name}: systems", [_SYSTEM, *own, *shared], rows, note).without_empty_columns()


def in_order(found: Criterion) -> list[tuple[str, Pair]]:
    """Each pair with its better-ranked system, from the top of the ranking down."""
    place = {system: at for at, system in enumerate(found.systems)}
    pairs = sorted(found.pairs, key=lambda pair: sorted((place[pair.a], place[pair.b])))
    return [(min(pair.a, pair.b, key=place.__getitem__), pair) for pair in pairs]


def lead(found: Criterion, pair: Pair, system: str) -> tuple[float | None, Span]:
    """A system's lead in points, or its win rate, with the interval."""
    value, low, high = (
        x if x is None or isinstance(found, LikertFindings) else (1 + x) / 2
        for x in pair.lead_of(system)
    )
    return value, (low, high)


def verdict(pair: Pair, system: str) -> str:
    """From this system's side."""
    if pair.significant is None:
        return "no verdict"
    if pair.winner is None:
        if pair.status == "futile":
            return "futile"
        return "equivalent" if pair.equivalent else "not significant"
    side = "ahead" if pair.winner == system else "behind"
    if pair.declared is False:
        return f"{side} (exploratory)"
    return f"{side}, within the margin" if pair.equivalent else side


def pairs(name: str, found: Criterion, level: float) -> Table | None:
    if not found.pairs:
        return None
    style, likert = _measure(found)[1], isinstance(found, LikertFindings)
    columns = [_SYSTEM, Column("Against"), Column("n", "count")]
    columns += [Column("Gap" if likert else "Win rate", style), _interval(level, style)]
    columns += [Column("W", "rank sum"), Column("U", "rank sum"), Column("r", "number")]
    columns += [Column(title, "p") for title in ("p", "Holm p", "Interval p", "Equivalence p")]
    rows: list[list[Cell]] = []
    for system, pair in in_order(found):
        own, effect = system == pair.a, pair.rank_biserial
        rows.append(
            [
                *(system, pair.other(system), pair.n, *lead(found, pair, system)),
                *((pair.w_plus, pair.u_plus) if own else (pair.w_minus, pair.u_minus)),
                None if effect is None else effect if own else 0 - effect,
                *(pair.p, pair.p_holm, pair.p_interval_holm, pair.p_equivalence),
                verdict(pair, system),
            ]
        )
    unpaired = " U marks an unpaired Mann-Whitney test." * any(
        p.w_plus is None for p in found.pairs
    )
    note = (
        f"n counts {found.unit}s. W is the Wilcoxon rank sum in favour of the first system, and r "
        f"the rank-biserial correlation.{unpaired} Interval p is the t test behind the interval, "
        f"corrected for the family of pairs. {_sampled(found)}"
    )
    table = Table(f"{name}: pairs of systems", [*columns, Column("Verdict")], rows, note)
    return table.without_empty_columns()


def votes(name: str, found: PairwiseFindings) -> Table:
    columns = [
        _SYSTEM,
        Column("Against"),
        *(Column(t, "count") for t in ("Wins", "Losses", "Ties")),
    ]
    rates = ("All votes", "Majority vote", "Dawid-Skene", "Confidence-weighted")
    rows: list[list[Cell]] = []
    for system, pair in in_order(found):
        if (v := pair.votes) is not None:
            own, overall = system == pair.a, (v.wins + v.ties / 2) / (v.wins + v.losses + v.ties)
            shares = (overall, v.majority_rate, v.dawid_skene_rate, v.confidence_weighted_rate)
            counts = (v.wins, v.losses) if own else (v.losses, v.wins)
            turned = (share if own or share is None else 1 - share for share in shares)
            rows.append([system, pair.other(system), *counts, v.ties, *turned])
    note = "Win rates of the first system, with a tie as half a win."
    if any(pair.votes and pair.votes.dawid_skene_rate is not None for pair in found.pairs):
        note += " Dawid-Skene weighs raters by their inferred errors, and can overturn a few votes."
    columns += [Column(title, "percent") for title in rates]
    return Table(f"{name}: ways to count the votes", columns, rows, note).without_empty_columns()


def agreement(name: str, found: Criterion, level: float) -> Table | None:
    alpha, nothing = found.alpha, (None, None)
    if alpha.value is None:
        return None
    likert = isinstance(found, LikertFindings)
    title = f"Krippendorff's alpha, {'ordinal' if likert else 'on the system chosen'}"
    others = {"Fleiss' kappa": found.fleiss_kappa}
    if isinstance(found, LikertFindings):
        others = {
            "Alpha, interval": found.alpha_interval,
            "Alpha, nominal": found.alpha_nominal,
        } | others
        if icc := found.icc:
            others |= {
                "ICC(1), one rating": icc.icc1,
                f"ICC(1,k), the mean of {icc.k:.3g}": icc.icc1k,
                "ICC(2,1), absolute agreement": icc.icc2,
                "ICC(3,1), consistency": icc.icc3,
            }
    rows: list[list[Cell]] = [[title, alpha.value, (alpha.low, alpha.high)]]
    rows += [[key, value, nothing] for key, value in others.items() if value is not None]
    columns = [Column("Measure"), Column("Value", "fine"), _interval(level, "fine")]
    note = (
        f"From {alpha.units:,} {'outputs' if likert else 'pairs of outputs'} rated twice or more."
    )
    return Table(f"{name}: agreement", columns, rows, note).without_empty_columns()


def mixed_model(name: str, found: LikertFindings) -> Table | None:
    if (model := found.mixed_model) is None:
        return None
    base = model.fixed[0].system
    rows: list[list[Cell]] = [
        [f"{c.system}, mean" if at == 0 else c.system, c.estimate, c.se, c.df, c.p if at else None]
        for at, c in enumerate(model.fixed)
    ]
    terms = " + ".join(f"(1 | {factor})" for factor in model.variances if factor != "residual")
    variances = ", ".join(f"{key} {number(value, 3)}" for key, value in model.variances.items())
    sample = f" on a random sample of {model.n:,} scores" if model.n < found.n else ""
    note = (
        f"score ~ system + {terms}, by REML{sample}. Estimates after the first are gaps from "
        f"{base}. Variances: {variances}{' (a singular fit)' * model.singular}. Likelihood-ratio "
        f"test of systems: χ²({model.df}) = {number(model.chi2, 1)}, {p_clause(model.p)}. The "
        "model gives all raters one taste, has no term for single outputs, and its p-values are "
        "uncorrected, so it decides nothing."
    )
    columns = [_SYSTEM, Column("Estimate", "fine"), Column("SE", "fine"), Column("df", "count")]
    return Table(f"{name}: mixed model", [*columns, Column("p", "p")], rows, note)


def effects(name: str, found: Criterion, level: float) -> Table | None:
    if not found.effects:
        return None
    style: Style = "fine" if isinstance(found, LikertFindings) else "percent"
    columns = [Column("Effect"), Column("Size", style), _interval(level, style), Column("p", "p")]
    rows: list[list[Cell]] = [[e.meaning, e.value, (e.low, e.high), e.p] for e in found.effects]
    note = "With the systems held fixed. The p-values are uncorrected."
    if any(effect.value is None for effect in found.effects):
        note += " A dash marks an effect that this design cannot tell from the systems' own."
    return Table(f"{name}: position, length and reading order", columns, rows, note)


def exclusions(name: str, found: Criterion, level: float) -> Table | None:
    if (everything := found.with_excluded) is None:
        return None
    title, style = _measure(found)
    if isinstance(found, LikertFindings):
        kept = {key: (system.n, system.mean) for key, system in found.systems.items()}
    else:
        kept = {key: (system.n, system.win_rate) for key, system in found.systems.items()}
    rows: list[list[Cell]] = [
        [key, *kept.get(key, (0, None)), *_summary(everything.systems[key])]
        for key in kept | everything.systems
    ]
    columns = [_SYSTEM, Column("Counted", "count"), Column(title, style), Column("All", "count")]
    columns += [Column(f"{title} of all", style), _interval(level, style)]
    note = f"{everything.excluded:,} answers are excluded."
    if everything.changes is not None:
        changes = [
            f"{c.a} against {c.b}, from {_ahead(c.winner)} to {_ahead(c.winner_with_excluded)}"
            for c in everything.changes[:10]
        ]
        note += f" Counting them would change {'; '.join(changes) or 'no verdict'}."
    return Table(f"{name}: with and without exclusions", columns, rows, note)


def _ahead(winner: str | None) -> str:
    return "not significant" if winner is None else f"{winner} ahead"


def _summary(summary: Summary) -> list[Cell]:
    return [summary.n, summary.value, (summary.low, summary.high)]


def breakdown(name: str, found: Criterion, attribute: str, level: float) -> Table:
    title, style = _measure(found)
    rows: list[list[Cell]] = [
        [value, system, *_summary(part[system])]
        for value, part in found.breakdowns[attribute].items()
        for system in found.systems
        if system in part
    ]
    columns = [Column("Group"), _SYSTEM, Column("n", "count"), Column(title, style)]
    note = "Descriptive: groups are not tested against each other, and small ones are noisy."
    return Table(f"{name}: by {attribute}", [*columns, _interval(level, style)], rows, note)


def confident_items(title: str, items: list[Item], total: int) -> Table:
    columns = [Column("Prompt"), _SYSTEM, Column("Against"), Column("Confidence", "number")]
    rows: list[list[Cell]] = [
        [item.prompt, item.a, item.b, item.confidence, (1 + item.preference) / 2] for item in items
    ]
    note = f"{len(items):,} of {total:,} pairs of outputs."
    return Table(title, [*columns, Column("Win rate", "percent")], rows, note)


def correlations(found: Correlations) -> Table:
    columns = [Column("Measure"), *(Column(name, "number") for name in found.names)]
    rows: list[list[Cell]] = [
        [name, *row] for name, row in zip(found.names, found.rho, strict=True)
    ]
    side = ", each from the side of the better-ranked system" * (found.over == "pairs")
    note = (
        f"Spearman's rho over {found.n:,} {found.over}{side}. Systems are pooled, so part of a "
        "correlation can come from the gaps between them."
    )
    return Table(f"Correlations over {found.over}", columns, rows, note)
