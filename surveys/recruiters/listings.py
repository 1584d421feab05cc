"""Keep a platform's listings as the study needs them: how many places, and whether open."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, F, Q
from django.utils import timezone

from evalsuite.core.audit import audit
from surveys.locking import study_lock
from surveys.models import Study
from surveys.recruiters import submissions
from surveys.recruiters.base import ListingReport, Platform
from surveys.recruiters.calls import Missing, Refused, Unavailable
from surveys.recruiters.models import Listing, Recruitment, Submission
from surveys.recruiters.places import count_places, used
from surveys.recruiters.steps import Step

State = Listing.State

#: A listing that a platform does not show after this long does not exist.
LONGEST_LAG = timedelta(hours=1)
#: From this age, a platform that deletes listings does so by itself.
DISPOSAL_AGE = timedelta(days=120)
# For each state that we may want, the states that need a request to get there.
_NEEDS_MOVE: dict[str, tuple[str, ...]] = {
    State.OPEN: (State.DRAFT, State.PAUSED, State.STOPPED),
    State.PAUSED: (State.OPEN,),
    State.STOPPED: (State.OPEN, State.PAUSED),
    State.DELETED: (State.DRAFT, State.PAUSED, State.FULL, State.STOPPED),
}


def is_hiring(recruitment: Recruitment) -> bool:
    """Read afresh: a person may pause while a sync is under way."""
    recruitment.refresh_from_db(fields=["state", "budget_cents", "stopped_at", "wants_removal"])
    is_open = Study.objects.filter(pk=recruitment.study_id, state=Study.State.OPEN).exists()
    return is_open and recruitment.state == Recruitment.State.LIVE


def pull_steps(platform: Platform) -> Iterator[Step]:
    """Read listings, the longest unread first, so that a sync cut short resumes where it was."""
    recruitment = platform.recruitment
    approved = Count("submissions", filter=Q(submissions__state=Submission.State.APPROVED))
    unfinished = recruitment.listings.annotate(approved=approved).filter(
        Q(approved__lt=F("wanted_places")) | Q(state=State.OPEN), sent_at__isnull=False
    )
    for listing in unfinished.exclude(state=State.DELETED).order_by("read_at"):
        yield Step(_pull, platform, listing)


def _pull(platform: Platform, listing: Listing) -> None:
    if not listing.remote_id and not _recover(platform, listing):
        return
    report = _read(platform, listing)
    if report and report.has_submissions and listing.state != State.DRAFT:
        submissions.record_all(listing, platform.reports(listing))
    listing.read_at = timezone.now()
    listing.save(update_fields=["read_at"])


def _recover(platform: Platform, listing: Listing) -> bool:
    if remote_id := platform.find(listing):
        _created(listing, remote_id)
    elif _is_old(listing):
        listing.delete()
    return bool(remote_id)


def _is_old(listing: Listing, age: timedelta = LONGEST_LAG) -> bool:
    return listing.sent_at is not None and listing.sent_at < timezone.now() - age


def _created(listing: Listing, remote_id: str) -> None:
    listing.remote_id, listing.places = remote_id, listing.wanted_places
    listing.save(update_fields=["remote_id", "places"])


def _read(platform: Platform, listing: Listing) -> ListingReport | None:
    """Record the listing as the platform shows it. None means that it does not show it."""
    try:
        report = platform.read(listing)
    except Missing:
        disposed_of = platform.deletes_listings and _is_old(listing, DISPOSAL_AGE)
        if disposed_of or listing.wanted_state == State.DELETED:
            listing.state = State.DELETED
            listing.save(update_fields=["state"])
        elif _is_old(listing):
            # Another account's credentials look just the same, so it is not given up for gone.
            raise
        return None
    was_running = listing.state in (State.OPEN, State.FULL) and listing.wanted_state == State.OPEN
    if (
        was_running
        and report.state in (State.PAUSED, State.STOPPED)
        and _has_room(platform, listing)
    ):
        _adopt_pause(platform)
    listing.state, listing.places = report.state, max(listing.places, report.places)
    listing.wanted_places = max(listing.wanted_places, listing.places)
    listing.save(update_fields=["state", "places", "wanted_places"])
    return report


def _has_room(platform: Platform, listing: Listing) -> bool:
    return used(platform).filter(listing=listing).count() < listing.places


def may_reopen(platform: Platform, listing: Listing) -> bool:
    """Whether a full listing has a place that a rejection or a return puts back on offer."""
    return listing.state == State.FULL and _has_room(platform, listing)


def _adopt_pause(platform: Platform) -> None:
    """Someone paused it on the platform's own site, or it expired. That is not ours to undo."""
    recruitment = platform.recruitment
    live = Recruitment.objects.filter(pk=recruitment.pk, state=Recruitment.State.LIVE)
    with study_lock(recruitment.study_id):
        if live.update(state=Recruitment.State.PAUSED):
            detail = f"paused or expired on {platform.title}"
            audit(study_id=recruitment.study_id, action="recruiting paused", detail=detail)


def steer_steps(platform: Platform) -> Iterator[Step]:
    recruitment = platform.recruitment
    wanted = _plan(platform)
    listings = recruitment.listings.exclude(state=State.DELETED).order_by("pk")
    if wanted == State.OPEN:
        # A listing made without its filters would let the wrong people in.
        yield Step(platform.set_up, essential=True)
    for listing in listings:
        if wanted == State.OPEN:
            yield Step(_offer, platform, listing)
        elif listing.remote_id:
            yield Step(_move, platform, listing, wanted)
            if recruitment.wants_removal and _may_be_deleted(platform, listing):
                yield Step(_move, platform, listing, State.DELETED)
        elif listing.sent_at is None:
            listing.delete()


def _may_be_deleted(platform: Platform, listing: Listing) -> bool:
    """Only once we have read its last submission, since deleting takes them off the platform."""
    stopped_at = platform.recruitment.stopped_at
    if stopped_at is None or listing.submissions.filter(state=Submission.State.SUBMITTED).exists():
        return False
    return listing.read_at > stopped_at + platform.time_to_confirm or not _has_room(
        platform, listing
    )


def _plan(platform: Platform) -> Listing.State:
    """Commit the places to add, and name the state that the listings should be in."""
    recruitment = platform.recruitment
    with study_lock(recruitment.study_id):
        if not is_hiring(recruitment):
            stopped = recruitment.state == Recruitment.State.STOPPED
            return State.STOPPED if stopped else State.PAUSED
        places = count_places(platform)
        if places.to_add:
            _add_places(platform, places.to_add)
        return State.PAUSED if places.surplus else State.OPEN


def _add_places(platform: Platform, count: int) -> None:
    recruitment = platform.recruitment
    last = recruitment.listings.exclude(state=State.DELETED).order_by("pk").last()
    if last and last.places != last.wanted_places:
        # A request is out, and its repeat must ask for the same number.
        return
    audit(study_id=recruitment.study_id, action="places added", detail=str(count))
    if last:
        room = count if platform.max_places is None else max(platform.max_places - last.places, 0)
        last.wanted_places += min(room, count)
        last.save(update_fields=["wanted_places"])
        count -= min(room, count)
    while count:
        size = min(count, platform.max_places or count)
        recruitment.listings.create(wanted_places=size)
        count -= size


def _offer(platform: Platform, listing: Listing) -> None:
    if not listing.remote_id:
        _create(platform, listing)
    elif listing.places < listing.wanted_places:
        platform.grow(listing)
        listing.places = listing.wanted_places
        listing.save(update_fields=["places"])
        # More places restart a listing that had filled, which is no pause by a person.
        listing.state = State.DRAFT
    if listing.state in _NEEDS_MOVE[State.OPEN] and _has_room(platform, listing):
        _move(platform, listing, State.OPEN)


def _create(platform: Platform, listing: Listing) -> None:
    first = listing.sent_at is None
    if not first and (remote_id := platform.find(listing)):
        _created(listing, remote_id)
    else:
        listing.sent_at = timezone.now()
        listing.save(update_fields=["sent_at"])
        try:
            _created(listing, platform.create(listing))
        except (Refused, Unavailable):
            if first:
                Listing.objects.filter(pk=listing.pk).update(sent_at=None)
            raise


def _move(platform: Platform, listing: Listing, wanted: Listing.State) -> None:
    # A listing not yet seen open may be so already: HITs begin open, and replies get lost.
    unsure = listing.state == State.DRAFT or may_reopen(platform, listing)
    if unsure and not _read(platform, listing):
        return
    if listing.state not in _NEEDS_MOVE[wanted]:
        return
    listing.wanted_state = wanted
    listing.save(update_fields=["wanted_state"])
    try:
        platform.move(listing)
    except Refused:
        # It may have got there already, by an earlier request or by filling up.
        _read(platform, listing)
        if listing.state in _NEEDS_MOVE[wanted]:
            raise
    else:
        _read(platform, listing)
