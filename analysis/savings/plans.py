"""Plan a study: gather what is stated, learnt from a pilot or in a draft, and price it."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from math import comb
from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import User

from analysis.planning import power
from analysis.planning.assumptions import Assumptions
from analysis.planning.request import PlanRequest
from analysis.planning.trials import Design
from analysis.savings.conduct import record_seen
from analysis.savings.priced_plan import Pay, StudyPlan
from evalsuite.core.documents import validate
from evalsuite.core.errors import InputError
from surveys.models import Study
from surveys.payments.cost import price
from surveys.payments.workload import Workload, study_workload
from surveys.spec.recruiting import Recruiting
from surveys.spec.stopping import MIN_PROMPTS, Stopping
from surveys.studies import changed_spec, revise_draft

if TYPE_CHECKING:
    from analysis.planning.pilot import Pilot
    from analysis.ratings import Ratings

PAGE_SECONDS = 60
_LIKERT_DIFFERENCE = 0.3


def plan_study(
    request: PlanRequest, *, study: Study | None = None, pilot: "Ratings | None" = None
) -> StudyPlan:
    """Without a study this needs no database."""
    if study and study.spec.find_best:
        raise InputError(
            f"{study.name!r} stops at a stated confidence, and has no power to plan. To see what "
            f"it may cost, run `evalsuite study simulate {study.name}`."
        )
    learnt = None
    if pilot is not None:
        from analysis.planning.pilot import learn

        learnt = learn(pilot, criterion=request.criterion, pair=request.pair or ())
    elif request.criterion or request.pair:
        raise InputError(
            "A criterion or a pair says what to take from a pilot. Give the pilot too."
        )
    pay = _pay(request, study)
    assumptions = _assumptions(request, study, learnt)
    design = _design(request, study, assumptions)
    available = study.prompts.count() if study else None
    limit = request.max_prompts or available
    plan = power.make_plan(
        assumptions,
        design,
        price=pay.cents,
        target=request.power,
        max_prompts=limit,
        seed=request.seed,
    )
    notes = _pilot_notes(request, learnt, pilot) if learnt and pilot else []
    if not learnt and request.win_rate is None and request.difference is None:
        notes.append("The difference is a default. State the smallest that would matter to you.")
    return StudyPlan(plan, pay, notes + _plan_notes(plan, limit), available)


def _given(value: float | None, *, default: float) -> float:
    return default if value is None else value


def _assumptions(request: PlanRequest, study: Study | None, pilot: "Pilot | None") -> Assumptions:
    kinds = {request.kind, study and study.spec.kind, pilot and pilot.assumptions.kind}
    kinds |= {"pairwise" for value in (request.win_rate, request.ties) if value is not None}
    kinds |= {"likert" for value in (request.difference, request.sd) if value is not None}
    if {"likert", "pairwise"} <= kinds:
        raise InputError(
            "A plan is for one kind of study, and the study, the pilot and the assumptions must "
            "agree. A win rate and ties are pairwise; a difference and an SD are Likert."
        )
    usual = Assumptions(ties=Assumptions.ties if not study or study.spec.ties else 0)
    if "likert" in kinds:
        low, high = study.spec.criteria[0].bounds if study else (1, 5)
        stretch = (high - low) / 4
        usual = Assumptions("likert", _LIKERT_DIFFERENCE * stretch, sd=Assumptions.sd * stretch)
    base = pilot.assumptions if pilot else usual
    stated = request.difference if request.win_rate is None else 2 * request.win_rate - 1
    if stated is None and pilot and not 0 < base.difference <= base.largest_difference:
        raise InputError(
            f"In the pilot, {' and '.join(pilot.pair)} are level, or one nearly always wins. "
            "State the win rate or the difference that the study should find."
        )
    assumptions = Assumptions(
        base.kind,
        difference=abs(_given(stated, default=base.difference)),
        ties=_given(request.ties, default=base.ties),
        sd=_given(request.sd, default=base.sd),
        agreement=_given(request.agreement, default=base.agreement),
        taste=_given(request.taste, default=base.taste),
    )
    assumptions.check()
    return assumptions


def _design(request: PlanRequest, study: Study | None, assumptions: Assumptions) -> Design:
    pairwise = assumptions.kind == "pairwise"
    base = _study_design(study) if study else Design()
    if request.systems:
        pairs = comb(request.systems, 2)
        per_prompt, together = (pairs, 1) if pairwise else (1, pairs)
        base = replace(base, comparisons=pairs, pages_per_prompt=per_prompt, stop_together=together)
    design = replace(
        base,
        prompts=request.prompts or base.prompts,
        judges=request.judges or base.judges,
        pages_per_rater=request.pages_per_rater or base.pages_per_rater,
        looks=request.looks or base.looks,
        alpha=request.alpha or base.alpha,
    )
    if design.prompts * design.judges > power.MAX_JUDGMENTS:
        raise InputError(
            f"A plan simulates up to {power.MAX_JUDGMENTS:,} judgments of one pair, and "
            f"{design.prompts:,} prompts with {design.judges:,} judges are more. Ask about fewer."
        )
    if design.prompts < (fewest := MIN_PROMPTS if design.looks > 1 else 2):
        raise InputError(f"This plan needs at least {fewest} prompts, not {design.prompts}.")
    return design


def _study_design(study: Study) -> Design:
    spec, prompts = study.spec, study.prompts.count()
    rule, items = spec.stopping or Stopping(), study.items.count()
    per_prompt = max(round(items / prompts), 1)
    systems = study.outputs.values("system").distinct().count()
    if systems < 2:
        raise InputError(f"{study.name!r} has one system, so it has no difference to find.")
    named = rule.pairs if spec.pairs == "all" else spec.pairs
    every = systems - 1 if spec.baseline else comb(systems, 2)
    comparisons = len(set(map(frozenset, named))) if named else every
    criteria = len(rule.criteria or spec.criteria)
    return Design(
        prompts=min(prompts, spec.sample or prompts),
        judges=spec.judges,
        pages_per_rater=items if spec.pages_per_rater == "all" else spec.pages_per_rater,
        looks=rule.looks if spec.stopping else 1,
        alpha=rule.alpha,
        futility=rule.futility,
        overlap=rule.overlap,
        comparisons=comparisons,
        pages_per_prompt=per_prompt,
        stop_together=criteria * (1 if spec.kind == "pairwise" else comparisons),
    )


def _pay(request: PlanRequest, study: Study | None) -> Pay:
    work = study_workload(study) if study else Workload(0, 1, 1, PAGE_SECONDS)
    recruiting = study.spec.recruiting if study else Recruiting()
    terms = recruiting.model_dump(exclude_unset=True, exclude={"minutes", "reward"})
    # A stated time or reward is for one length of visit, and a plan tries others.
    visit = price(work, recruiting)
    if recruiting.minutes:
        pace = 60 * visit.minutes / (work.intro_seconds + work.page_seconds * work.pages_per_rater)
        pace *= 1 - 1e-9  # Visits are rounded up to whole minutes.
        work = replace(
            work, page_seconds=work.page_seconds * pace, intro_seconds=work.intro_seconds * pace
        )
    if recruiting.reward:
        terms["hourly_rate"] = Decimal(max(visit.hourly_cents, 1)).scaleb(-2)
    terms |= request.model_dump(include={"hourly_rate", "platform"}, exclude_none=True)
    work = replace(work, page_seconds=request.page_seconds or work.page_seconds)
    return Pay(work, validate(terms, Recruiting, source="The plan"))


def _pilot_notes(request: PlanRequest, pilot: "Pilot", ratings: "Ratings") -> list[str]:
    raters = " by simulated raters" if ratings.source.simulated else ""
    notes = [
        f"Learnt from {ratings.source.title!r}: {pilot.answers:,} comparisons on "
        f"{pilot.criterion}{raters}."
    ]
    if defaults := [name for name in pilot.defaults if getattr(request, name) is None]:
        notes.append(f"The pilot cannot tell {' or '.join(defaults)}, so the default is used.")
    if request.win_rate is None and request.difference is None:
        margin = pilot.difference.margin()
        scale = 0.5 if pilot.assumptions.kind == "pairwise" else 1
        give_or_take = f", give or take {margin * scale:.2g}" if margin else ""
        notes.append(
            f"The difference is the pilot's between {' and '.join(pilot.pair)}{give_or_take}. "
            "It is safer to state the smallest that would matter to you."
        )
    return notes


def _plan_notes(plan: power.Plan, limit: int | None) -> list[str]:
    notes = []
    if not plan.asked.design.rule.needs_raters:
        notes.append(
            "With fewer than five raters, this design's verdict is about those raters only, and "
            "their tastes are part of what it finds."
        )
    if plan.recommended is None:
        notes.append(f"No design that a plan can simulate reaches {plan.target:.0%} power.")
    elif limit and plan.recommended.design.prompts > limit:
        notes.append(
            f"No design with {limit:,} prompts reaches {plan.target:.0%} power. The recommended "
            f"one needs {plan.recommended.design.prompts - limit:,} more."
        )
    elif limit and plan.recommended.design.judges > 1:
        notes.append("New prompts tell more than further judges: with more of them it costs less.")
    if plan.recommended and plan.recommended.design.judges == plan.recommended.design.looks == 1:
        notes.append("With one judge for each page, raters' agreement cannot be measured.")
    return notes


def apply_plan(study: Study, changes: Mapping[str, Any], *, actor: User | None = None) -> None:
    """Give a draft these keys, as in `StudyPlan.changes`. A rule that stays keeps its settings."""
    keys = study.spec.model_dump(mode="json", exclude_unset=True)
    merged = {
        key: (keys.get(key) or {}) | value if isinstance(value, dict) else value
        for key, value in changes.items()
    }
    revise_draft(study, spec=changed_spec(study.spec, merged), actor=actor)


def pilot_ratings(study: Study, *, actor: User | None = None) -> "Ratings":
    """Planning from a study shows how its results stand, so that is recorded as a look."""
    from analysis.stored import study_ratings

    record_seen(study, what="plan", actor=actor)
    return study_ratings(study, models=False)
