"""Where a rater goes when their part is over."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from surveys.journey import Visit
from surveys.models import Study


@dataclass(frozen=True)
class Exit:
    """A code to copy, a link to follow or, with `fields`, a form to post to `url`."""

    code: str = ""
    url: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)
    #: Ask the rater to return the task, which frees their place.
    give_back: bool = False


def exit_for(visit: Visit) -> Exit:
    return Exit()


def takes_link_raters(study: Study) -> bool:
    """Whether anyone who has the study's link may begin."""
    return study.spec.access == "link"
