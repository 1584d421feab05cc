"""Give slots to raters for a limited time, and store what they answer."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from surveys import checks, quota, sql
from surveys.answers import Answers
from surveys.exclusions import exclude_rater
from surveys.locking import study_lock
from surveys.models import Exclusion, Judgment, Rater, Slot, Study
from surveys.spec import StudySpec
from surveys.sql import Seat

_ON_OFFER = (Slot.State.OPEN, Slot.State.WAITING)


class NeedsStudyLock(Exception):
    """This step moves other raters' slots: roll back, and repeat it holding the lock alone."""


def record_judgment(seat: Seat, spec: StudySpec, *, answers: Answers, alone: bool) -> None:
    """Store the answers to the page in hand. They are kept even if they cannot be counted."""
    check = seat.check
    failed = check is not None and answers.check != check.answer
    reasons = [Exclusion.Reason.FAILED_CHECK] if failed else []
    if seat.study_state == Study.State.CLOSED:
        reasons.append(Exclusion.Reason.AFTER_CLOSE)
    counted = not reasons and not seat.barred and sql.fill_slot(seat)
    if not counted and not alone:
        raise NeedsStudyLock
    judgment_id = sql.insert_judgment(
        seat,
        answers=answers.by_criterion,
        check_answer=answers.check,
        comment=answers.comment,
        counted=counted,
        now=timezone.now(),
    )
    if not counted:
        _set_aside(seat, spec, judgment_id=judgment_id, reasons=reasons)
    # Once the study has closed its result is final, so nobody is stopped any more.
    if check and failed and seat.study_state != Study.State.CLOSED:
        checks.review_failure(rater_id=seat.rater_id, check_id=check.id, rule=spec.checks)
        seat.barred = Rater.objects.values_list("barred", flat=True).get(pk=seat.rater_id)
    seat.pages_done += 1


def _set_aside(
    seat: Seat, spec: StudySpec, *, judgment_id: int, reasons: list[Exclusion.Reason]
) -> None:
    for reason in reasons:
        Exclusion.objects.create(rater_id=seat.rater_id, judgment_id=judgment_id, reason=reason)
    if seat.slot_id and seat.item_id:
        if seat.holder_id == seat.rater_id:
            quota.requeue(seat.slot_id, seed=spec.seed or 0)
            quota.release(Slot.objects.filter(pk=seat.slot_id))
        else:
            quota.settle([seat.item_id])


def lease_next(seat: Seat, spec: StudySpec, *, alone: bool) -> bool:
    """Put the rater's next page in their hand. False means that there is none for them."""
    own_place = seat.place if spec.has_places else 0
    if own_place is not None and _claim(seat, spec, place=own_place):
        return True
    if not alone:
        # Under the shared lock, a slot that looks taken may only be locked for a moment.
        raise NeedsStudyLock
    if not spec.has_places:
        if sql.has_overdue_lease(seat.study_id, timezone.now()):
            quota.release(_expired_leases().filter(study_id=seat.study_id))
        # Rather than turn a rater away while a look is due, run ahead into the next stage.
        return any(_claim(seat, spec, place=0, state=state) for state in _ON_OFFER)
    if seat.place is not None:
        return False
    if seat.pages_done == 0 and _take_place(seat):
        return _claim(seat, spec, place=seat.place or 0)
    # A failed page is made up by an extra rater, once its place's holder has finished.
    make_up = quota.finished_places(seat.study_id)
    quota.release(_expired_leases().filter(study_id=seat.study_id, place__in=make_up))
    return any(_claim(seat, spec, place=place) for place in make_up)


def has_work(seat: Seat, spec: StudySpec) -> bool:
    """Whether a slot is open to this rater now. Takes nothing."""
    slots = Slot.objects.filter(study_id=seat.study_id, state__in=_ON_OFFER).exclude(
        item_id__in=Judgment.objects.filter(rater_id=seat.rater_id).values("item_id")
    )
    if seat.place is not None:
        slots = slots.filter(place=seat.place)
    elif spec.has_places and seat.pages_done:
        slots = slots.filter(place__in=quota.finished_places(seat.study_id))
    elif spec.has_places:
        busy = quota.holders(seat.study_id).exclude(stage__in=quota.PAST_RATING)
        slots = slots.exclude(place__in=busy.values("place"))
    return slots.exists()


def expire_all_leases() -> None:
    """Reopen overdue slots in the shared pools. A place is kept until a newcomer needs it."""
    for study_id in Study.objects.filter(state=Study.State.OPEN).values_list("pk", flat=True):
        overdue = _expired_leases().filter(study_id=study_id, place=0)
        if overdue.exists():
            with study_lock(study_id):
                quota.release(overdue)


def _expired_leases() -> QuerySet[Slot]:
    return Slot.objects.filter(state=Slot.State.LEASED, expires_at__lte=timezone.now())


def _claim(seat: Seat, spec: StudySpec, *, place: int, state: Slot.State = Slot.State.OPEN) -> bool:
    now = timezone.now()
    until = now + timedelta(minutes=spec.lease_minutes)
    if not sql.claim_slot(seat, place=place, state=state.value, expires_at=until):
        return False
    seat.leased_at = now
    return True


def _take_place(seat: Seat) -> bool:
    study = Study.objects.get(pk=seat.study_id)
    if not quota.free_places(study) and (dropout := _longest_absent(study)):
        exclude_rater(dropout, reason=Exclusion.Reason.DROPPED)
    offered = study.slots.filter(state=Slot.State.OPEN, place__in=quota.free_places(study))
    seat.place = offered.order_by("place").values_list("place", flat=True).first()
    Rater.objects.filter(pk=seat.rater_id).update(place=seat.place)
    return seat.place is not None


def _longest_absent(study: Study) -> Rater | None:
    """A holder who is overdue. Invited raters keep their place until the researcher acts."""
    now = timezone.now()
    opened_at = study.opened_at or now
    working = quota.holders(study.pk).filter(stage=Rater.Stage.RATING).exclude(source="invitation")
    for rater in working.order_by("leased_at"):
        # The more work a place holds, the longer a break it is worth waiting out.
        patience = timedelta(minutes=study.spec.lease_minutes * (1 + rater.pages_done // 10))
        if max(rater.leased_at or opened_at, opened_at) + patience <= now:
            return rater
    return None
