"""Any panel that sends raters by a link. It pays them itself, and has no API for us to ask."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import ClassVar
from urllib.parse import quote

from evalsuite.core.errors import InputError
from surveys.journey import Stage
from surveys.recruiters.base import Claim, Exit, NotRecognised, Recruiter, Report
from surveys.recruiters.calls import is_loopback
from surveys.recruiters.models import Submission

# Braces, percent signs and the like mark a placeholder that the panel did not fill in.
_ID = re.compile(r"[\w.@+=:-]{1,200}")


class Link(Recruiter):
    title = "a link-based panel"
    default_parameter: ClassVar[str] = "id"
    #: What the panel replaces with a rater's id. None if it adds the parameter itself.
    placeholder: ClassVar[str | None] = "RATER_ID"

    @property
    def parameter(self) -> str:
        return self.terms.link.parameter or self.default_parameter

    @property
    def address(self) -> str:
        """The address to give to the panel."""
        query = f"?{self.parameter}={self.placeholder}" if self.placeholder else ""
        return self.recruitment.entry_url + query

    @property
    def time_to_confirm(self) -> timedelta:
        return timedelta(days=self.terms.link.confirm_days)

    def notices(self) -> list[str]:
        confirming = (
            "Every id is trusted, so anyone who has the address can rate."
            if self.terms.link.trust_ids
            else "Work counts once you confirm the panel's list of ids (evalsuite crowd confirm)."
        )
        notices = [
            f"You set places and pay on {self.title}, so no budget is kept here.",
            confirming,
        ]
        if is_loopback(self.recruitment.site):
            notices.append(
                "Only this machine can reach the address. Set EVALSUITE_PUBLIC_URL first."
            )
        return notices

    def check_terms(self) -> None:
        if not (self.terms.link.completion_code or self.terms.link.redirect):
            raise InputError(
                f"Raters need a way back to {self.title}. Under `recruiting: link:`, give its "
                "`completion_code` or its `redirect`."
            )

    def read_claim(self, params: Mapping[str, str]) -> Claim:
        given = params.get(self.parameter, "").strip()
        if not _ID.fullmatch(given) or given == self.placeholder:
            raise NotRecognised
        # Ids that differ only in case are one person's, so an edited address is no second turn.
        return Claim(remote_id=given, worker_id=given.casefold())

    def verify(self, claim: Claim) -> Report | None:
        return Report(claim, "", Submission.State.WORKING) if self.terms.link.trust_ids else None

    def exit(self, claim: Claim, ending: str) -> Exit:
        link = self.terms.link
        if ending in (Stage.DECLINED, Stage.UNQUALIFIED):
            url = self._filled(link.early_redirect, claim)
            return Exit(url=url, give_back=not url)
        return Exit(code=link.completion_code or "", url=self._filled(link.redirect, claim))

    def _filled(self, address: str | None, claim: Claim) -> str:
        return (address or "").replace("{id}", quote(claim.remote_id, safe=""))


class Connect(Link):
    title = "CloudResearch Connect"
    default_parameter = "participantId"
    placeholder = None


class Sona(Link):
    title = "SONA"
    placeholder = "%SURVEY_CODE%"

    def check_terms(self) -> None:
        if self.recruitment.notes["invited"] or self.terms.exclude_raters_of:
            raise InputError(
                "SONA gives a person a new code in each study, so earlier raters cannot be "
                "recognised. Set `exclude_raters_of` and `only_raters_of` to [], and use SONA's "
                "own prerequisites and disqualifiers."
            )
        if "survey_code=" not in (self.terms.link.redirect or ""):
            raise InputError(
                "SONA grants credit through its client-side completion URL, which ends in "
                "survey_code=XXXX. Paste it under `recruiting: link: redirect:`."
            )

    def _filled(self, address: str | None, claim: Claim) -> str:
        pasted = re.sub(r"(?<=survey_code=)[^&]*", "{id}", address or "")
        return super()._filled(pasted, claim)
