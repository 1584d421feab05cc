"""How any app adds to the panel and the API, without touching a list of routes.

Every module under `surveys.panel`, `analysis.panel` and `generation.panel` is imported when the
panel is first asked for, so heavy libraries are imported inside the views.

    @page("studies/<study>/notes/", methods=GET_AND_POST, link=Tab("Notes", "Manage"))
    def notes(request: PanelRequest, study: Study) -> HttpResponse:
        form = form_for(request, NoteForm)
        if form.is_valid():
            with errors_in(form):
                add_note(study, text=form.cleaned_data["text"], actor=request.user)
                return redirect("notes", study.name)
        rows = paged(request, searched(request, study.notes.all(), "text"))
        return render(request, "surveys/notes.html", {"study": study, "form": form, "rows": rows})

    @endpoint("GET", "studies/{study}/notes/{note}", objects={"note": Note}, tags=["Notes"])
    def get_note(request: PanelRequest, study: Study, note: Note) -> dict[str, str]:
        return {"text": note.text}

A viewer may read and an editor may change, unless `read=` and `write=` say otherwise. Each id in
a route is listed under `objects`, and arrives as a row that belongs to the route's study or, in a
route with no study, as a row of one of the user's studies or one that they own.

An action that can take seconds goes through `surveys.panel.work.perform`.

Templates extend `panel/base.html` (blocks: title, heading, lead, actions, content) or
`panel/form.html`, and `{% load panel %}`. They can test `request.can_edit` and `request.is_owner`.
"""

from evalsuite.core.layout.downloads import download
from evalsuite.core.layout.forms import FilesField, errors_in, form_for, uploaded
from evalsuite.core.layout.lists import paged, searched
from surveys.panel.frame.access import (
    EDITOR,
    OWNER,
    VIEWER,
    PanelRequest,
    study_for,
    visible,
    visible_studies,
)
from surveys.panel.frame.endpoints import endpoint
from surveys.panel.frame.navigation import Menu, Tab, overview_card
from surveys.panel.frame.pages import GET_AND_POST, POST, page, public_page

__all__ = [
    "EDITOR",
    "GET_AND_POST",
    "OWNER",
    "POST",
    "VIEWER",
    "FilesField",
    "Menu",
    "PanelRequest",
    "Tab",
    "download",
    "endpoint",
    "errors_in",
    "form_for",
    "overview_card",
    "page",
    "paged",
    "public_page",
    "searched",
    "study_for",
    "uploaded",
    "visible",
    "visible_studies",
]
