"""Leave work out of the analysis, and bring it back. Whether it is paid is another decision."""

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from evalsuite.core.audit import audit
from evalsuite.core.errors import InputError
from surveys import quota
from surveys.locking import study_lock
from surveys.models import Exclusion, Judgment, Rater, Slot, Study

Reason = Exclusion.Reason


def exclude_rater(
    rater: Rater, *, note: str = "", reason: Reason = Reason.RESEARCHER, actor: User | None = None
) -> None:
    """End a rater's part in the study, and reopen all their slots."""
    _require_note(note, needed=reason == Reason.RESEARCHER)
    with study_lock(rater.study_id):
        if _bars(rater).filter(reason=reason).exists():
            return
        Exclusion.objects.create(rater=rater, reason=reason, note=note, created_by=actor)
        _apply_bars(rater)
        detail = f"{rater.name}: {note or reason.label}"
        audit(study_id=rater.study_id, action="rater excluded", detail=detail, actor=actor)


def restore_rater(
    rater: Rater, *, note: str, reason: Reason | None = None, actor: User | None = None
) -> None:
    """Undo a rater's exclusion for one reason or, as a researcher's pardon, for all of them.

    Their pages count again where the slots are still free, and wait as spares where not.
    """
    _require_note(note, needed=True)
    with study_lock(rater.study_id):
        bars = _bars(rater).filter(reason=reason) if reason else _bars(rater)
        if reason is None and bars.filter(reason=Reason.STOPPED).exists():
            Rater.objects.filter(pk=rater.pk).update(pardoned=True)
        if bars.update(undone_at=timezone.now()):
            _apply_bars(rater)
            detail = f"{rater.name}: {note}"
            audit(study_id=rater.study_id, action="rater restored", detail=detail, actor=actor)


def exclude_page(judgment: Judgment, *, note: str, actor: User | None = None) -> None:
    _require_note(note, needed=True)
    with study_lock(judgment.study_id):
        Exclusion.objects.get_or_create(
            rater_id=judgment.rater_id,
            judgment=judgment,
            reason=Reason.RESEARCHER,
            undone_at=None,
            defaults={"note": note, "created_by": actor},
        )
        _settle_page(judgment, action="page excluded", note=note, actor=actor)


def restore_page(judgment: Judgment, *, note: str, actor: User | None = None) -> None:
    _require_note(note, needed=True)
    with study_lock(judgment.study_id):
        if Exclusion.objects.in_force().filter(judgment=judgment).update(undone_at=timezone.now()):
            _settle_page(judgment, action="page restored", note=note, actor=actor)


def _settle_page(judgment: Judgment, *, action: str, note: str, actor: User | None) -> None:
    quota.settle([judgment.item_id])
    detail = f"item {judgment.item_id} by {judgment.rater.name}: {note}"
    audit(study_id=judgment.study_id, action=action, detail=detail, actor=actor)
    judgment.refresh_from_db()


def _require_note(note: str, *, needed: bool) -> None:
    if needed and not note.strip():
        raise InputError("Give a reason: it goes into the audit trail.")


def _bars(rater: Rater) -> QuerySet[Exclusion]:
    return Exclusion.objects.in_force().filter(rater=rater, judgment__isnull=True)


def _apply_bars(rater: Rater) -> None:
    rater.refresh_from_db()
    rater.barred = _bars(rater).order_by("pk").values_list("reason", flat=True).first() or ""
    if not rater.barred and quota.holders(rater.study_id).exclude(pk=rater.pk).filter(
        place=rater.place or 0
    ):
        rater.place = None
    rater.save(update_fields=["barred", "place"])
    if rater.barred:
        quota.release(Slot.objects.filter(study_id=rater.study_id, holder=rater))
    quota.settle(rater.judgments.values_list("item_id", flat=True))
    if rater.study.spec.has_places:
        _give_places_to_the_restored(Study.objects.get(pk=rater.study_id))


def _give_places_to_the_restored(study: Study) -> None:
    """A restored rater whose place had gone takes the next, so their work is not bought again."""
    waiting = study.raters.filter(barred="", place=None, judgments__counted=False)
    restored = waiting.filter(exclusions__isnull=False, exclusions__judgment=None).distinct()
    for place, rater in zip(
        quota.free_places(study), restored.order_by("-pages_done"), strict=False
    ):
        study.raters.filter(pk=rater.pk).update(place=place)
        quota.settle(rater.judgments.values_list("item_id", flat=True))
