"""Run a paid study on a stand-in platform, in a marked copy, at no cost."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random

from django.contrib.auth.models import User
from django.utils.module_loading import import_string

from evalsuite.core.errors import InputError
from evalsuite.core.jobs import JobRun, start_job
from evalsuite.core.models import Job
from surveys import journey, signals, simulate
from surveys.locking import study_lock
from surveys.models import Exclusion, Slot, Study
from surveys.payments import ledger
from surveys.payments.money import show
from surveys.rater.exits import exit_for
from surveys.recruiters import publishing
from surveys.recruiters.arrivals import arrive
from surveys.recruiters.models import Recruitment
from surveys.recruiters.stand_in import StandIn, Turn
from surveys.recruiters.sync import sync
from surveys.spec.recruiting import Recruiting
from surveys.status import progress
from surveys.studies import rehearse

SYNCS_FOR_DROPOUTS = 20
_STAND_INS = {
    "prolific": "surveys.recruiters.prolific.stand_in.ProlificStandIn",
    "mturk": "surveys.recruiters.mturk.stand_in.MTurkStandIn",
}


@dataclass(frozen=True)
class Rehearsal:
    recruitment: Recruitment
    platform: StandIn

    @property
    def study(self) -> Study:
        return self.recruitment.study

    def books(self) -> dict[str, int]:
        """What our ledger says was spent, beside what left the stand-in's account."""
        return {
            "ledger_cents": ledger.spent_cents(self.recruitment),
            "platform_cents": self.platform.spent_cents,
        }

    def __str__(self) -> str:
        ours, theirs = (show(cents, self.recruitment.currency) for cents in self.books().values())
        return f"The ledger has {ours}, and {theirs} left the stand-in. No money was real."


@contextmanager
def rehearsing(study: Study, terms: Recruiting, *, mode: Study.Mode) -> Iterator[Rehearsal]:
    """Publish a copy on a new stand-in. On leaving, stop it and settle what is owed."""
    stand_in = _STAND_INS.get(terms.platform or "")
    if stand_in is None:
        raise InputError(
            "Choose --platform prolific or mturk. A link-based panel has no API to stand in for: "
            "try its address yourself on a clone."
        )
    # Nobody is there to review, so doubtful work is paid at once.
    terms = terms.model_copy(update={"review_hours": 0})
    with import_string(stand_in)() as platform:
        platform.take_terms(terms)
        copy = rehearse(study, mode=mode)
        offer = publishing.quote(copy, terms, stand_in=platform.endpoint)
        recruitment = publishing.publish(offer, confirmed_cents=offer.budget_cents)
        try:
            sync(recruitment)
            if recruitment.problems:
                raise InputError(" ".join(recruitment.problems))
            yield Rehearsal(recruitment, platform)
        finally:
            publishing.change_recruiting(recruitment, Recruitment.State.STOPPED)
            sync(recruitment)
            # The stand-in goes with this process, so there will be nothing left to ask it.
            Recruitment.objects.filter(pk=recruitment.pk).update(due_at=None)
            recruitment.refresh_from_db()


def start_rehearsal(study: Study, *, owner: User | None = None) -> Job:
    study = study.rehearses or study
    title, params = f"Rehearse paying for {study.name}", {"study_id": study.pk}
    return start_job(rehearsal_job, title=title, params=params, study_id=study.pk, owner=owner)


def rehearsal_job(run: JobRun, *, study_id: int) -> dict[str, object]:
    """Started again after a crash, it begins afresh with a new copy."""
    study = Study.objects.get(pk=study_id)
    platform = "mturk" if study.spec.recruiting.platform == "mturk" else "prolific"
    terms = publishing.terms_for(study, {"platform": platform})
    with rehearsing(study, terms, mode=Study.Mode.SIMULATED) as rehearsal:
        crowd = crowd_that(fails=terms.failed_checks, leaves=simulate.Crowd.dropouts)
        run_crowd(rehearsal, crowd, on_progress=run.progress)
    return {"path": f"/studies/{rehearsal.study.name}/recruiting/", "summary": str(rehearsal)}


def keep_synced(rehearsal: Rehearsal) -> None:
    """Sync until interrupted, while a person plays the rater."""
    while True:
        time.sleep(2)
        sync(rehearsal.recruitment)


def crowd_that(*, fails: float, leaves: float, seed: int = 0) -> simulate.Crowd:
    """A careless rater guesses, so it takes twice as many of them as there are failed checks."""
    return simulate.Crowd(seed=seed, careless=2 * fails, dropouts=leaves)


def run_crowd(
    rehearsal: Rehearsal,
    crowd: simulate.Crowd,
    *,
    on_progress: Callable[[int, int], None] | None = None,
) -> None:
    """Send simulated raters for as long as the platform has a place for one."""
    study, platform, recruitment = rehearsal.study, rehearsal.platform, rehearsal.recruitment
    quality = simulate.planted_quality(study, seed=crowd.seed)
    opinion = crowd.opinion or simulate.planted_opinion(quality, seed=crowd.seed)
    outputs, pace, number = study.outputs.in_bulk(), Random(crowd.seed), 0
    wanted, rated = progress(study).slots, 0
    # A sync reads every submission, so a large crowd's dropouts share one.
    sync_every, synced_at = wanted // recruitment.pages_per_rater // SYNCS_FOR_DROPOUTS, 0
    while turn := _next_turn(rehearsal):
        number += 1
        rater = arrive(recruitment, turn.params)
        with study_lock(study.pk):
            simulate.SimulatedRater(number, crowd, opinion, outputs).take_part(rater)
        visit = journey.look(journey.Ticket(study.key, rater.key))
        assert visit is not None
        seat = visit.seat
        if seat.stage in journey.ENDINGS or seat.barred == Exclusion.Reason.STOPPED:
            share = max(seat.pages_done, 1) / recruitment.pages_per_rater
            seconds = 60 * recruitment.minutes * share * pace.uniform(0.7, 1.2)
            platform.hand_in(turn, exit_for(visit), seconds=seconds)
            rated += 0 if seat.barred else seat.pages_done
        else:
            platform.give_back(turn)
            if number >= synced_at + sync_every:
                sync(recruitment)
                synced_at = number
        signals.simulated_rater_left.send(Study, study=study)
        if not study.slots.filter(state=Slot.State.OPEN).exists():
            sync(recruitment)
        if on_progress:
            on_progress(min(rated, wanted), wanted)


def _next_turn(rehearsal: Rehearsal) -> Turn | None:
    platform = rehearsal.platform
    if turn := platform.take_place(platform.new_worker()):
        return turn
    sync(rehearsal.recruitment)
    return platform.take_place(platform.new_worker())
