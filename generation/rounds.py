"""Rounds: when a study fills, a job learns from it and drafts the next.

What is learnt and drafted is up to a `Kind`. The next study is only ever a draft: opening it is
the researcher's approval, so rounds spend nothing by themselves.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from analysis.models import StoredSurrogate
from evalsuite.core.audit import audit
from evalsuite.core.errors import InputError, suggestion
from evalsuite.core.jobs import JobRun, cancel_job, start_job
from evalsuite.core.models import Job
from generation.models import Campaign, Round
from generation.resuming import finish_here
from surveys.locking import study_lock
from surveys.models import Judgment, Membership, Study
from surveys.payments.cost import estimate_cost
from surveys.payments.money import show
from surveys.payments.summary import spent_cents
from surveys.status import is_collecting, progress

MAX_ROUNDS = 100
MAX_BUDGET = 10**12


class NoGain(Exception):
    """Raised by a `Kind` when another round could not help. The message says why."""


@dataclass(frozen=True)
class Finding:
    #: Whether raters confirmed an improvement. None if the study tested none, as a first may not.
    gain: bool | None
    sentence: str


@dataclass(frozen=True)
class Proposal:
    #: Stores the next study. It is called inside a transaction, so the slow work is done by now.
    draft: Callable[[], Study]
    surrogate: StoredSurrogate | None = None
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Kind:
    """One way to improve outputs from round to round. Keep it in a module-level name."""

    label: str
    #: Says what a finished round's ratings show.
    assess: Callable[[Round], Finding]
    #: Refits and makes new outputs. It may be run again, and has `run.checkpoint` to itself.
    propose: Callable[[JobRun, Round], Proposal]
    queue: str = "default"


@transaction.atomic
def start_campaign(
    study: Study,
    *,
    kind: str,
    params: Mapping[str, Any],
    max_rounds: int = 3,
    budget_pages: int | None = None,
    budget_cents: int | None = None,
    owner: User | None = None,
) -> Campaign:
    """Make `study`, in any state, the first round. `kind` is the dotted path of a `Kind`."""
    if not 2 <= max_rounds <= MAX_ROUNDS:
        raise InputError(f"Ask for 2 to {MAX_ROUNDS} rounds; the first study counts as one.")
    if budget_pages is not None and budget_pages <= (pages := progress(study).slots):
        raise InputError(
            f"The first study alone takes {pages:,} pages, which leaves nothing of the budget of "
            f"{budget_pages:,}. Raise the budget, or ask for fewer raters."
        )
    if budget_cents is not None and budget_cents <= (cost := estimate_cost(study)).base_cents:
        raise InputError(
            f"The first study alone costs {show(cost.base_cents, cost.currency)}, which leaves "
            "nothing of the budget. Raise the budget, or ask for fewer raters."
        )
    if max(budget_pages or 0, budget_cents or 0) > MAX_BUDGET:
        raise InputError(f"A budget can be at most {MAX_BUDGET:,}. Leave it out for no limit.")
    with study_lock(study.pk):
        if Round.objects.filter(study=study).exists():
            raise InputError(f"{study.name!r} is already a round. See `evalsuite rounds status`.")
        campaign = Campaign.objects.create(
            study=study,
            kind=kind,
            params=dict(params),
            max_rounds=max_rounds,
            budget_pages=budget_pages,
            budget_cents=budget_cents,
            owner=owner,
        )
        campaign.rounds.create(number=1, study=study)
    audit(study_id=study.pk, action="rounds started", actor=owner)
    return campaign


def find_campaign(name: str) -> Campaign:
    """By the name of any of its studies."""
    if campaign := Campaign.objects.filter(rounds__study__name=name).first():
        return campaign
    known = Campaign.objects.values_list("study__name", flat=True)
    raise InputError(f"No rounds have a study called {name!r}. {suggestion(name, known)}")


def kind_of(campaign: Campaign) -> Kind:
    kind: Kind = import_string(campaign.kind)
    return kind


def studies_so_far(current: Round) -> list[Study]:
    rounds = current.campaign.rounds.filter(number__lte=current.number).select_related("study")
    return [each.study for each in rounds if each.study]


def pages_used(campaign: Campaign) -> int:
    """Excluded pages count too: they were paid for."""
    return Judgment.objects.filter(study__round__campaign=campaign).count()


def cents_used(campaign: Campaign) -> int:
    """What each study was paid or, since payments lag behind the work, its estimate if higher."""
    studies = Study.objects.filter(round__campaign=campaign).exclude(state=Study.State.DRAFT)
    return sum(max(spent_cents(study), estimate_cost(study).base_cents) for study in studies)


def advance_rounds() -> None:
    """Start the job of each round whose study has finished. The scheduler calls this."""
    for campaign in Campaign.objects.filter(stopped=""):
        advance(campaign)


def advance(campaign: Campaign, *, background: bool = True) -> Job | None:
    """The latest round's job, started if this is its time. None while there is nothing to do."""
    current = campaign.rounds.select_related("study", "job").latest("number")
    study = current.study
    if study is None:
        _stop(campaign, f"The draft of round {current.number} was deleted.")
        return None
    if current.job or study.state == Study.State.DRAFT or is_collecting(study):
        return current.job
    with transaction.atomic():
        # Two schedulers may both get here; the lock lets one start the job.
        campaign = Campaign.objects.select_for_update().get(pk=campaign.pk)
        current.refresh_from_db()
        if current.job is None and not campaign.stopped:
            current.job = start_job(
                round_job,
                title=f"Learn from round {current.number} of {campaign.study.name}",
                params={"round_id": current.pk},
                study_id=study.pk,
                owner=campaign.owner,
                queue=kind_of(campaign).queue,
                background=background,
            )
            current.save(update_fields=["job"])
    return current.job


def advance_here(
    campaign: Campaign, *, on_progress: Callable[[int, int], None] | None = None
) -> None:
    """Run the round's job in this process, resuming it if it had failed or been cancelled."""
    job = advance(campaign, background=False)
    if job and not campaign.stopped:
        finish_here(job, on_progress=on_progress)
    campaign.refresh_from_db()


def stop_campaign(campaign: Campaign, *, actor: User | None = None) -> None:
    """Draft no more rounds. A study that is open stays open."""
    _stop(campaign, "The researcher stopped it.", actor)
    for job in Job.objects.filter(round__campaign=campaign):
        cancel_job(job)


def round_job(run: JobRun, *, round_id: int) -> dict[str, Any]:
    current = Round.objects.filter(pk=round_id, study__isnull=False).first()
    if current is None:
        raise InputError("This round's study was deleted.")
    campaign = current.campaign
    if current.finished_at is None:
        _learn(run, current)
    campaign.refresh_from_db()
    following = Study.objects.filter(round__campaign=campaign, round__number=current.number + 1)
    drafted = following.values("name", "pk").first()
    result = {"finding": current.finding, "notes": current.notes, "stopped": campaign.stopped}
    return result | ({"study": drafted["name"], "study_id": drafted["pk"]} if drafted else {})


def _learn(run: JobRun, current: Round) -> None:
    campaign, kind = current.campaign, kind_of(current.campaign)
    if current.study and is_collecting(current.study):
        raise InputError(f"{current.study.name!r} has open pages again. Retry once it is full.")
    # A report of it would be that of its simulated rehearsal, if it has one.
    if current.study and not current.study.judgments.valid().exists():
        raise InputError(
            f"{current.study.name!r} was closed with no valid judgment to learn from. Open it "
            "again and retry once it is full, or stop the rounds."
        )
    finding = kind.assess(current)
    current.gain, current.finding = finding.gain, finding.sentence
    current.save(update_fields=["gain", "finding"])
    run.log(finding.sentence)
    proposal, reason = None, _reason_to_stop(current)
    if not reason:
        try:
            proposal = kind.propose(run, current)
        except NoGain as why:
            reason = f"No gain: {why}"
    with run.saving(None):
        if proposal and not Campaign.objects.select_for_update().get(pk=campaign.pk).stopped:
            current.surrogate, current.notes = proposal.surrogate, list(proposal.notes)
            reason = _draft_next(current, proposal)
        if reason:
            _stop(campaign, reason)
        current.finished_at = timezone.now()
        current.save(update_fields=["surrogate", "notes", "finished_at"])


def _reason_to_stop(current: Round) -> str:
    campaign = current.campaign
    if current.gain is False:
        return f"No gain: raters confirmed no improvement in round {current.number}."
    if current.number >= campaign.max_rounds:
        return f"It has reached its limit of {campaign.max_rounds} rounds."
    if campaign.budget_pages is not None and pages_used(campaign) >= campaign.budget_pages:
        return f"Its budget of {campaign.budget_pages:,} pages is spent."
    return campaign.stopped


def _draft_next(current: Round, proposal: Proposal) -> str:
    """Store the next round, or return the reason why not."""
    campaign = current.campaign
    with transaction.atomic():
        study = proposal.draft()
        if reason := _over_budget(campaign, study):
            transaction.set_rollback(True)
            return reason
        campaign.rounds.create(number=current.number + 1, study=study)
        share_members(campaign.study, study)
    return ""


def _over_budget(campaign: Campaign, draft: Study) -> str:
    if campaign.budget_pages is not None:
        left, needed = campaign.budget_pages - pages_used(campaign), progress(draft).slots
        if needed > left:
            return f"Its budget has {left:,} pages left, and the next round would take {needed:,}."
    if campaign.budget_cents is not None:
        left, cost = campaign.budget_cents - cents_used(campaign), estimate_cost(draft)
        if cost.total_cents > left:
            return (
                f"Its budget has {show(max(left, 0), cost.currency)} left, and the next round "
                f"could cost {show(cost.total_cents, cost.currency)}."
            )
    return ""


def share_members(source: Study, target: Study) -> None:
    """Give a follow-up the researchers of the study that it follows."""
    members = (source.rehearses or source).memberships.all()
    copies = [Membership(study=target, user_id=each.user_id, role=each.role) for each in members]
    Membership.objects.bulk_create(copies, ignore_conflicts=True)


def _stop(campaign: Campaign, reason: str, actor: User | None = None) -> None:
    if Campaign.objects.filter(pk=campaign.pk, stopped="").update(stopped=reason):
        audit(study_id=campaign.study_id, action="rounds stopped", detail=reason, actor=actor)
    campaign.refresh_from_db()


def campaign_status(campaign: Campaign) -> dict[str, Any]:
    """The document that `rounds status --json` prints and the panel shows."""
    rounds = list(campaign.rounds.select_related("study", "job"))
    return {
        "name": campaign.study.name,
        "kind": kind_of(campaign).label,
        "simulated": campaign.study.simulated,
        "stopped": campaign.stopped or None,
        "next": campaign.stopped or _waiting_for(rounds[-1]),
        "max_rounds": campaign.max_rounds,
        "budget_pages": campaign.budget_pages,
        "budget_cents": campaign.budget_cents,
        "pages_used": pages_used(campaign),
        "rounds": [
            {
                "number": each.number,
                "study": each.study and each.study.name,
                "state": each.study and each.study.state,
                "job": each.job_id,
                "surrogate": each.surrogate_id,
                "gain": each.gain,
                "finding": each.finding or None,
                "notes": each.notes,
            }
            for each in rounds
        ],
    }


def _waiting_for(current: Round) -> str:
    study, job = current.study, current.job
    if study is None:
        return f"The draft of round {current.number} was deleted."
    if study.state == Study.State.DRAFT:
        return f"Round {current.number} awaits your approval: read {study.name!r}, then open it."
    if job is None:
        pages = progress(study)
        return f"Round {current.number} has {pages.valid:,} of {pages.slots:,} pages rated."
    if job.finished:
        return f"Job {job.pk} is {job.state}; retry it to go on. {job.error}".strip()
    return f"Job {job.pk} is learning from round {current.number}."
