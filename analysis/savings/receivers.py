"""Follow what happens to studies. Nothing heavy is imported until a study has a rule."""

from django.contrib.auth.models import User
from django.dispatch import receiver

from analysis.savings import conduct
from analysis.savings.models import Event, Protocol
from analysis.savings.schedule import look_if_due
from evalsuite.core.errors import InputError
from surveys import signals
from surveys.models import Study
from surveys.status import progress


@receiver(signals.study_state_changed)
def _state_changed(study: Study, previous: str, **_: object) -> None:
    spec = study.spec
    if previous == Study.State.DRAFT:
        if study.mode != Study.Mode.PREVIEW and (spec.stopping or spec.find_best or spec.sample):
            from analysis.savings.opening import commit_to_plan

            commit_to_plan(study)
    elif previous == Study.State.CLOSED:
        conduct.record(study, Event.Kind.REOPENED)
    elif study.state == Study.State.CLOSED:
        pages = progress(study)
        if (rated := pages.valid + pages.unconfirmed) < pages.slots:
            detail = f"{rated:,} of {pages.slots:,} pages"
            conduct.record(study, Event.Kind.CLOSED_EARLY, detail=detail)


@receiver(signals.study_extended)
def _extended(study: Study, **_: object) -> None:
    if study.state == Study.State.DRAFT:
        return
    if study.spec.sample or Protocol.objects.filter(study=study).exists():
        raise InputError(
            f"{study.name!r} fixed its sample and its looks when it opened, so it cannot be "
            "extended. Put the further work in a study of its own."
        )
    conduct.record(study, Event.Kind.EXTENDED)


@receiver(signals.results_seen)
def _results_seen(study: Study, what: str, actor: User | None = None, **_: object) -> None:
    conduct.record_seen(study, what=what, actor=actor)


@receiver(signals.simulated_rater_left)
def _simulated_rater_left(study: Study, **_: object) -> None:
    if study.spec.stopping or study.spec.find_best:
        look_if_due(study)
