"""Check, without changing anything, that each platform in use accepts our credentials."""

import os

from evalsuite.core.errors import InputError
from surveys.models import Study
from surveys.recruiters.base import Platform, recruiter_class
from surveys.recruiters.models import Recruitment

# AWS keys alone are no sign of MTurk: file storage uses them too.
_SIGN_OF_USE = {"prolific": "PROLIFIC_API_TOKEN", "mturk": "EVALSUITE_MTURK_ENDPOINT"}


def check_credentials() -> list[tuple[str, bool | None, str]]:
    """For each platform: its title, whether it answered (None if unused), and a sentence."""
    return [(recruiter_class(name).title, *_check(name)) for name in _SIGN_OF_USE]


def _check(name: str) -> tuple[bool | None, str]:
    active = Recruitment.objects.filter(platform=name, study__mode=Study.Mode.REAL)
    recruitment = active.exclude(due_at=None).last()
    if recruitment is None and not os.environ.get(_SIGN_OF_USE[name]):
        return None, "Not in use."
    recruiter = recruiter_class(name)
    try:
        platform = recruiter(
            recruitment
            or Recruitment(
                study=Study(),
                endpoint=recruiter.configured_endpoint(),
                stored_terms={"platform": name},
                reward_cents=100,
            )
        )
        assert isinstance(platform, Platform)
        return True, f"The account answers, and pays in {platform.account().currency}."
    except InputError as error:
        return False, str(error)
