"""How many places a study still needs, and how many its budget allows."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from math import ceil

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from surveys.models import Judgment, Slot
from surveys.payments.ledger import committed_cents
from surveys.recruiters.base import Platform
from surveys.recruiters.models import Listing, Recruitment, Submission

State = Submission.State


@dataclass(frozen=True)
class Places:
    """A place is *used* once it can never go to anyone else. Until then it is still supply."""

    #: Raters needed for all the pages that used places have not filled.
    needed: int
    #: Places that are not used, and how many of those someone holds now.
    supply: int
    held: int
    #: Raters needed for the pages that are open now, beyond the places that may be vacant.
    #: An unconfirmed visitor may hold no place at all, and must not set off hiring.
    open_to: int
    affordable: int

    @property
    def missing(self) -> int:
        return max(min(self.needed - self.supply, self.open_to), 0)

    @property
    def to_add(self) -> int:
        return min(self.missing, self.affordable)

    @property
    def surplus(self) -> bool:
        """Whether the next rater to take a place would find nothing to do."""
        return self.held < self.supply and self.held >= self.needed


def used(platform: Platform) -> QuerySet[Submission]:
    """Where a rejection would reopen a place, only approval uses it up.

    Adding a place for excluded work any earlier would hire two replacements for one rater.
    """
    final = [State.APPROVED]
    if not platform.reopens_rejected:
        final += [State.SUBMITTED, State.REJECTED]
    recruitment = platform.recruitment
    # Someone who is asked to return their place may never do so.
    patience = recruitment.time_allowed + timedelta(hours=recruitment.terms.review_hours)
    kept = Q(state=State.SUBMITTED, return_requested=True, created_at__lt=timezone.now() - patience)
    return recruitment.submissions.filter(Q(state__in=final) | kept)


def count_places(platform: Platform) -> Places:
    recruitment = platform.recruitment
    used_up = used(platform)
    holders = recruitment.submissions.filter(state__in=[State.WORKING, State.SUBMITTED]).exclude(
        pk__in=used_up
    )
    listings = recruitment.listings.exclude(state=Listing.State.DELETED)
    offered = sum(listings.values_list("wanted_places", flat=True))
    room = recruitment.budget_cents - committed_cents(recruitment)
    supply = max(offered - used_up.filter(listing__in=listings).count(), 0)
    vacant = max(supply - holders.filter(verified=True).count(), 0)
    # Holders' pages count as still wanted, since their places count as supply.
    theirs = Judgment.objects.filter(counted=True, rater__submission__in=holders)
    wanted = Q(state__in=[Slot.State.OPEN, Slot.State.LEASED]) | Q(pk__in=theirs.values("slot_id"))
    return Places(
        needed=_raters_needed(recruitment, wanted),
        supply=supply,
        held=holders.count(),
        open_to=_raters_needed(recruitment, Q(state=Slot.State.OPEN)) - vacant,
        affordable=max(room // recruitment.place_cents, 0),
    )


def _raters_needed(recruitment: Recruitment, wanted: Q) -> int:
    slots = Slot.objects.filter(wanted, study_id=recruitment.study_id)
    by_item = Counter(dict(slots.values_list("item_id").annotate(Count("pk"))))
    # Nobody rates an item twice, so an item that lacks three judgments takes three people.
    return max([ceil(by_item.total() / recruitment.pages_per_rater), *by_item.values()])
