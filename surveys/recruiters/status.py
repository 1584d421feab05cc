"""How a study's recruiting stands, and what waits for a person."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Count

from surveys.models import Study
from surveys.payments import bonuses, ledger
from surveys.payments.money import show, to_units
from surveys.recruiters import publishing, review
from surveys.recruiters.base import Platform, Recruiter, recruiter_for
from surveys.recruiters.link import Link
from surveys.recruiters.models import Recruitment, Submission
from surveys.recruiters.places import count_places
from surveys.status import progress


def recruiting_status(study: Study, *, with_address: bool = True) -> dict[str, Any]:
    """What `crowd status --json` prints. A panel's address lets anyone rate, so it is optional."""
    recruitment = publishing.latest(study)
    recruiter, pages = recruiter_for(recruitment), progress(study)
    pays = isinstance(recruiter, Platform)
    seconds = bonuses.median_seconds(recruitment)
    facts: dict[str, Any] = {
        "name": study.name,
        "platform": recruitment.platform,
        "rehearsal": recruitment.rehearsal,
        "state": recruitment.state,
        "settled": recruitment.due_at is None,
        "address": recruiter.address if with_address and isinstance(recruiter, Link) else None,
        "pays": pays,
        "slots": pages.slots,
        "valid": pages.valid,
        "unconfirmed": pages.unconfirmed,
        "held": pages.held,
        "full": pages.full,
        "places": sum(recruitment.listings.values_list("places", flat=True)) if pays else None,
        "submissions": _count_submissions(recruitment, pays=pays),
        "currency": recruitment.currency,
        "reward_cents": recruitment.reward_cents,
        "budget_cents": recruitment.budget_cents if pays else None,
        "committed_cents": ledger.committed_cents(recruitment) if pays else None,
        "spent_cents": ledger.spent_cents(recruitment) if pays else None,
        "budget_needed_cents": _budget_needed(recruiter),
        "median_seconds": seconds,
        "hourly_cents": int(recruitment.reward_cents * 3600 / seconds) if seconds else None,
        "top_up_cents": bonuses.plan_top_up(recruitment).total_cents,
        "to_review": review.queue(study).count(),
        "payments_to_resolve": ledger.needing_a_person(ledger.study_payments(study)).count(),
        "synced_at": recruitment.synced_at and recruitment.synced_at.isoformat(timespec="seconds"),
        "problems": recruitment.problems,
    }
    return facts | {"advice": list(_advice(recruiter, facts))}


def _count_submissions(recruitment: Recruitment, *, pays: bool) -> dict[str, int]:
    counts: dict[str, int] = {}
    groups = recruitment.submissions.values_list("state", "verified").annotate(Count("pk"))
    for state, verified, count in groups.order_by("state"):
        if not pays and state == Submission.State.WORKING:
            state = "confirmed" if verified else "unconfirmed"
        counts[state] = counts.get(state, 0) + count
    return counts


def _budget_needed(recruiter: Recruiter) -> int | None:
    """The least budget that would fill the study, if the present one cannot."""
    recruitment = recruiter.recruitment
    if not isinstance(recruiter, Platform) or recruitment.state == Recruitment.State.STOPPED:
        return None
    places = count_places(recruiter)
    if places.missing <= places.affordable:
        return None
    return ledger.committed_cents(recruitment) + places.missing * recruitment.place_cents


def _advice(recruiter: Recruiter, facts: dict[str, Any]) -> Iterator[str]:
    recruitment, name = recruiter.recruitment, facts["name"]
    hiring = recruitment.state != Recruitment.State.STOPPED
    if held := facts["held"]:
        yield f"Pages that wait on a held attention check: {held:,}. Nobody is hired for them."
    if recruitment.rehearsal:
        if recruitment.study.simulated and facts["valid"] + held < facts["slots"]:
            yield "The rehearsal's budget ran out before the study was full."
        return
    if needed := facts["budget_needed_cents"]:
        yield (
            "The study needs more raters than the budget covers. To hire them: "
            f"evalsuite crowd budget {name} {to_units(needed)}"
        )
    if recruitment.state == Recruitment.State.PAUSED:
        yield f"Recruiting is paused: evalsuite crowd resume {name}"
    if facts["to_review"]:
        yield f"Work to review: {facts['to_review']:,}. See: evalsuite crowd review {name}"
    if stuck := facts["payments_to_resolve"]:
        yield f"Payments that need a person: {stuck:,}. See: evalsuite crowd ledger {name}"
    if facts["top_up_cents"] and (facts["full"] or not hiring):
        yield f"The work took longer than its reward covers: evalsuite crowd top-up {name}"
    if not facts["pays"] and facts["unconfirmed"]:
        yield f"Pages wait for the panel's list of ids: evalsuite crowd confirm {name} FILE"
    if facts["full"] and hiring:
        yield f"The study is full. When you need no more reruns: evalsuite study close {name}"


def status_rows(facts: dict[str, Any]) -> list[tuple[str, str]]:
    """The status as labelled lines, for a terminal or a page."""

    def money(key: str) -> str:
        return show(facts[key], facts["currency"])

    people = ", ".join(
        f"{n:,} {state.replace('_', ' ')}" for state, n in facts["submissions"].items()
    )
    waiting = f", {facts['unconfirmed']:,} not confirmed yet" if facts["unconfirmed"] else ""
    rows = [
        ("Pages", f"{facts['valid']:,} valid of {facts['slots']:,}{waiting}"),
        ("Raters", people or "none yet"),
    ]
    if not facts["pays"]:
        return [*rows, ("Address", facts["address"])] if facts["address"] else rows
    pace = ""
    if facts["hourly_cents"]:
        minutes = facts["median_seconds"] / 60
        pace = f", or {money('hourly_cents')} an hour at the median of {minutes:.1f} min"
    return [
        *rows,
        ("Places", f"{facts['places']:,}"),
        ("Reward", money("reward_cents") + pace),
        ("Spent", f"{money('spent_cents')} with fees, of a budget of {money('budget_cents')}"),
    ]
