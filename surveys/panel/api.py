"""The API's routes for studies and raters."""

from typing import Any, Literal

from django.http import HttpResponse
from ninja import File, Schema, Status, UploadedFile

from evalsuite.core.addresses import public_url
from evalsuite.core.documents import load_document
from surveys import exclusions, raters, studies
from surveys.bundle import spec_yaml
from surveys.models import Rater, Study
from surveys.panel import downloads
from surveys.panel.frame import (
    OWNER,
    PanelRequest,
    download,
    endpoint,
    paged,
    uploaded,
    visible_studies,
)
from surveys.panel.intake import create_from_upload, extend_from_upload
from surveys.panel.ranking import ranked
from surveys.panel.raters import flags_in, standing
from surveys.review.latest import latest_review
from surveys.spec import StudySpec
from surveys.spec.parts import Text
from surveys.status import study_status

Document = dict[str, Any]
_STUDIES, _RATERS = ["Studies"], ["Raters"]
_RATER = {"rater": Rater}
_MEASURES = ("seconds", "checks_seen", "checks_failed", "same_answer", "agreement", "first_wins")


class Name(Schema):
    name: str


class Judges(Schema):
    count: int


class People(Schema):
    people: list[Text]


class Reason(Schema):
    reason: Text


def _status(request: PanelRequest, study: Study) -> Document:
    # Whoever has the link can add judgments, which a viewer may not.
    return study_status(study) | ({} if request.can_edit else {"entry_path": None})


@endpoint("GET", "studies", tags=_STUDIES)
def list_studies(request: PanelRequest, page: int = 1) -> Document:
    """Your studies, newest first, 50 to a page."""
    found = visible_studies(request.user).exclude(mode=Study.Mode.PREVIEW).order_by("-pk")
    rows = paged(request, found)
    return {
        "count": rows.paginator.count,
        "studies": [
            {"name": row.name, "kind": row.spec.kind, "state": row.state, "mode": row.mode}
            for row in rows
        ],
    }


@endpoint("POST", "studies", tags=_STUDIES, response={201: Document})
def create_study(
    request: PanelRequest,
    spec: File[UploadedFile],
    outputs: File[UploadedFile],
    media: File[UploadedFile | None] = None,
) -> Status[Document]:
    """Store a draft from a study.yaml (or JSON), a table of outputs and, for media, a zip.

    The spec's own `outputs` is ignored: the server reads only what is sent.
    """
    with uploaded([spec, outputs, *filter(None, [media])]) as (spec_path, *paths):
        study = create_from_upload(load_document(spec_path, StudySpec), *paths, owner=request.user)
    return Status(201, _status(request, study) | {"notes": study.provenance["notes"]})


@endpoint("GET", "studies/{study}", tags=_STUDIES)
def get_status(request: PanelRequest, study: Study) -> Document:
    """What `evalsuite study status --json` prints."""
    return _status(request, study)


@endpoint("DELETE", "studies/{study}", role=OWNER, tags=_STUDIES, response={204: None})
def delete_study(request: PanelRequest, study: Study) -> Status[None]:
    """Delete a draft or a simulation. People's judgments are never deleted."""
    studies.delete_study(study, actor=request.user)
    return Status(204, None)


def _moved(request: PanelRequest, study: Study, state: Study.State) -> Document:
    studies.change_state(study, state, actor=request.user)
    return _status(request, study)


@endpoint("POST", "studies/{study}/open", tags=_STUDIES)
def open_study(request: PanelRequest, study: Study) -> Document:
    """Let raters in, or resume."""
    return _moved(request, study, Study.State.OPEN)


@endpoint("POST", "studies/{study}/pause", tags=_STUDIES)
def pause_study(request: PanelRequest, study: Study) -> Document:
    """Hand out no more pages for now."""
    return _moved(request, study, Study.State.PAUSED)


@endpoint("POST", "studies/{study}/close", tags=_STUDIES)
def close_study(request: PanelRequest, study: Study) -> Document:
    """End the collection."""
    return _moved(request, study, Study.State.CLOSED)


@endpoint("GET", "studies/{study}/spec", tags=_STUDIES)
def get_spec(request: PanelRequest, study: Study) -> HttpResponse:
    """The study's study.yaml."""
    return download(spec_yaml(study), "study.yaml")


@endpoint("GET", "studies/{study}/export", tags=_STUDIES)
def export_study(
    request: PanelRequest, study: Study, format: Literal["csv", "xlsx", "jsonl", "parquet"] = "csv"
) -> HttpResponse:
    """Every answer, one to a row, the excluded ones marked."""
    return downloads.export(request, study, format)


@endpoint("POST", "studies/{study}/clone", tags=_STUDIES, response={201: Document})
def clone_study(request: PanelRequest, study: Study, body: Name) -> Status[Document]:
    """A new draft with the same spec and outputs."""
    copy = studies.clone_study(study, name=body.name, owner=request.user)
    return Status(201, _status(request, copy))


@endpoint("POST", "studies/{study}/judges", tags=_STUDIES)
def add_judges(request: PanelRequest, study: Study, body: Judges) -> Document:
    """Ask for more judgments of every item."""
    studies.add_judges(study, count=body.count, actor=request.user)
    return _status(request, study)


@endpoint("POST", "studies/{study}/prompts", tags=_STUDIES)
def add_prompts(
    request: PanelRequest,
    study: Study,
    outputs: File[UploadedFile],
    media: File[UploadedFile | None] = None,
) -> Document:
    """Add new prompts with their outputs."""
    with uploaded([outputs, *filter(None, [media])]) as paths:
        extend_from_upload(study, *paths, actor=request.user)
    return _status(request, study)


@endpoint("GET", "studies/{study}/raters", tags=_RATERS)
def list_raters(request: PanelRequest, study: Study, page: int = 1, sort: str = "") -> Document:
    """Raters with their measures and flags, 50 to a page. `sort=-flags` puts the flagged first.

    `current` is false while a large study's measures lack its newest judgments.
    """
    latest = latest_review(study, wait=True)
    rows, table = ranked(request, study.raters.defer("consent_text"), latest.raters)
    return {
        "count": rows.paginator.count,
        "current": latest.current,
        "raters": [
            _described(rater)
            | {name: measures.get(name) for name in _MEASURES}
            | {"flags": flags_in(measures)}
            for rater, measures in table
        ],
    }


def _described(rater: Rater) -> Document:
    return {"id": rater.pk, "name": rater.name, "state": standing(rater), "pages": rater.pages_done}


@endpoint("POST", "studies/{study}/invitations", tags=_RATERS)
def invite_raters(request: PanelRequest, study: Study, body: People) -> dict[str, str]:
    """A personal link for each name. Inviting a name again gives the same link."""
    invited = raters.invite(study, labels=body.people, actor=request.user)
    return {rater.label: public_url(raters.rater_path(rater), request) for rater in invited}


@endpoint("POST", "studies/{study}/raters/{rater}/exclude", objects=_RATER, tags=_RATERS)
def exclude_rater(request: PanelRequest, study: Study, rater: Rater, body: Reason) -> Document:
    """Leave a rater's work out of the analysis, and reopen their slots."""
    exclusions.exclude_rater(rater, note=body.reason, actor=request.user)
    return _described(rater)


@endpoint("POST", "studies/{study}/raters/{rater}/restore", objects=_RATER, tags=_RATERS)
def restore_rater(request: PanelRequest, study: Study, rater: Rater, body: Reason) -> Document:
    """Undo a rater's exclusion."""
    exclusions.restore_rater(rater, note=body.reason, actor=request.user)
    return _described(rater)


@endpoint("POST", "studies/{study}/raters/{rater}/erase", role=OWNER, objects=_RATER, tags=_RATERS)
def erase_rater(request: PanelRequest, study: Study, rater: Rater) -> Document:
    """Remove what could identify a rater. Their scores stay, under the pseudonym."""
    raters.erase_rater(rater, actor=request.user)
    return _described(rater)
