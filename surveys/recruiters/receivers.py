"""Follow a study's changes. The receivers only record: the next sync tells the platform."""

from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone

from evalsuite.core.errors import InputError
from evalsuite.core.signals import home_restored
from surveys import signals
from surveys.models import Rater, Study
from surveys.models.study import new_key
from surveys.recruiters.models import Payment, Recruitment, Submission


@receiver([signals.study_state_changed, signals.study_extended])
def follow_study(*, study: Study, **_: object) -> None:
    hiring = study.recruitments.exclude(state=Recruitment.State.STOPPED)
    now = timezone.now()
    hiring.update(due_at=now)
    if study.state == Study.State.CLOSED:
        hiring.update(state=Recruitment.State.STOPPED, stopped_at=now)


@receiver(signals.rater_erasing)
def erase_platform_ids(*, rater: Rater, **_: object) -> None:
    """The ledger keeps its amounts, under the pseudonym."""
    submission = Submission.objects.filter(rater=rater).first()
    if submission is None:
        return
    on_platform = submission.recruitment.listings.exists()
    settled = (Payment.State.PAID, Payment.State.CANCELLED)
    undecided = submission.state in (Submission.State.WORKING, Submission.State.SUBMITTED)
    owed = undecided or submission.decision or submission.pay_at
    if (on_platform and owed) or submission.payments.exclude(state__in=settled).exists():
        raise InputError(
            f"{rater.name} may still be owed money, which takes their platform id. Settle it "
            f"first: evalsuite crowd review {rater.study.name}"
        )
    submission.remote_id = submission.worker_id = submission.message = ""
    if not on_platform:
        # A panel's ids can be short enough to guess from their digest.
        submission.key = new_key()
    submission.save()
    submission.payments.update(reason="", problem="", remote_id="")


@receiver(home_restored)
def distrust_the_backup(**_: object) -> None:
    """Hiring waits for a person, and every bonus is first checked against the platform."""
    now = timezone.now()
    on_platforms = Recruitment.objects.exclude(endpoint="")
    on_platforms.update(restored_at=now, busy_until=None)
    on_platforms.filter(state=Recruitment.State.LIVE).update(
        state=Recruitment.State.PAUSED, due_at=now
    )
    # A person may have had one of these paid since, so each goes through the same check.
    Payment.objects.filter(state=Payment.State.PENDING).update(version=0)


@receiver(pre_delete, sender=Recruitment)
def keep_the_ledger(*, instance: Recruitment, **_: object) -> None:
    if instance.rehearsal:
        return
    if instance.submissions.exists():
        raise InputError(
            f"{instance.study.name!r} has hired raters, and its ledger is never deleted. "
            "Close it instead."
        )
    if instance.due_at is not None:
        raise InputError(
            f"{instance.study.name!r} may still have raters on {instance.platform}. Close it, "
            "and wait until `evalsuite crowd sync` says that everything is settled."
        )
