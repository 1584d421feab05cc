"""Extend, clone or delete a study; its team; and the trail of what was done."""

from collections.abc import Callable

from django import forms
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from evalsuite.core.models import AuditEvent
from surveys.models import Membership, Study
from surveys.panel import uploads
from surveys.panel.drafts import has_pages
from surveys.panel.frame import (
    EDITOR,
    GET_AND_POST,
    OWNER,
    POST,
    PanelRequest,
    Tab,
    errors_in,
    form_for,
    page,
    paged,
    searched,
)
from surveys.panel.intake import extend_from_upload
from surveys.panel.spec_forms import unused_name
from surveys.panel.work import Done, at, is_large, perform
from surveys.sharing import set_role
from surveys.studies import add_judges, clone_study, delete_study, free_name


class JudgesForm(forms.Form):
    count = forms.IntegerField(label="Judges to add", min_value=1, max_value=10_000, initial=1)


class PromptsForm(forms.Form):
    outputs = forms.FileField(label="Outputs for new prompts")
    archive = forms.FileField(label="Their media, as a zip", required=False)


class CloneForm(forms.Form):
    name = forms.CharField(label="Name of the copy", max_length=80)

    def clean_name(self) -> str:
        return unused_name(self.cleaned_data["name"])


def _add_judges(request: PanelRequest, study: Study, form: forms.Form) -> HttpResponse:
    count = form.cleaned_data["count"]
    return perform(
        request,
        raise_judges,
        study,
        title=f"Add judges to {study.name}",
        large=is_large(more_rows=count * study.items.count()),
        judges=study.spec.judges + count,
    )


def raise_judges(actor: User, study: Study, *, judges: int) -> Done:
    """By the total, so that a job which runs twice does not buy them twice."""
    if judges > study.spec.judges:
        add_judges(study, count=judges - study.spec.judges, actor=actor)
    return at("overview", study, f"Each item now gets {study.spec.judges} judgments.")


def _add_prompts(request: PanelRequest, study: Study, form: forms.Form) -> HttpResponse:
    ticket = uploads.hold(request.user, list(filter(None, form.cleaned_data.values())))
    title, large = f"Add prompts to {study.name}", uploads.noted(request.user, ticket)["large"]
    return perform(request, extend, study, title=title, large=large, ticket=ticket)


def extend(actor: User, study: Study, *, ticket: str) -> Done:
    with uploads.held(actor, ticket) as paths:
        extend_from_upload(study, *paths, actor=actor)
    return at("overview", study, f"The study now has {study.prompts.count():,} prompts.")


def _clone(request: PanelRequest, study: Study, form: forms.Form) -> HttpResponse:
    title, name = f"Clone {study.name}", form.cleaned_data["name"]
    return perform(request, clone, study, title=title, large=is_large(study), name=name)


def clone(actor: User, study: Study, *, name: str) -> Done:
    return at("overview", clone_study(study, name=name, owner=actor))


Action = Callable[[PanelRequest, Study, forms.Form], HttpResponse]
_ACTIONS: dict[str, tuple[type[forms.Form], Action]] = {
    "judges": (JudgesForm, _add_judges),
    "prompts": (PromptsForm, _add_prompts),
    "clone": (CloneForm, _clone),
}


@page(
    "studies/<study>/settings/",
    methods=GET_AND_POST,
    read=EDITOR,
    link=Tab("Settings", "Manage", 90),
)
def study_settings(request: PanelRequest, study: Study) -> HttpResponse:
    initial, shown = {"name": free_name(f"{study.name}-copy")}, {}
    for key, (form_class, act) in _ACTIONS.items():
        data, files = (request.POST, request.FILES) if key in request.POST else (None, None)
        shown[key] = form = form_class(data, files, initial=initial)
        if form.is_valid():
            with errors_in(form):
                return act(request, study, form)
            study.reload()
    context = {"study": study, "has_pages": has_pages(study), **shown}
    return render(request, "surveys/settings.html", context)


@page("studies/<study>/delete/", methods=POST, write=OWNER)
def study_delete(request: PanelRequest, study: Study) -> HttpResponse:
    large = is_large(study, *study.rehearsals.all())
    return perform(request, delete, study, title=f"Delete {study.name}", large=large, role=OWNER)


def delete(actor: User, study: Study) -> Done:
    delete_study(study, actor=actor)
    return Done(reverse("studies"), f"{study.name} is deleted.")


class MemberForm(forms.Form):
    name = forms.CharField(label="Account", max_length=150)
    role = forms.ChoiceField(choices=Membership.Role.choices, required=False, initial="editor")


@page("studies/<study>/team/", methods=GET_AND_POST, write=OWNER, link=Tab("Team", "Manage", 20))
def team(request: PanelRequest, study: Study) -> HttpResponse:
    form = form_for(request, MemberForm)
    if form.is_valid():
        name, role = form.cleaned_data["name"], form.cleaned_data["role"]
        with errors_in(form):
            set_role(
                study, name=name, role=Membership.Role(role) if role else None, actor=request.user
            )
            left = not role and name == request.user.username
            return redirect("studies") if left else redirect("team", study.name)
    members = (study.rehearses or study).memberships.select_related("user").order_by("pk")
    return render(request, "surveys/team.html", {"study": study, "form": form, "members": members})


@page("studies/<study>/activity/", link=Tab("Activity", "Manage", 30))
def activity(request: PanelRequest, study: Study) -> HttpResponse:
    events = AuditEvent.objects.filter(study_id=study.pk).select_related("actor")
    rows = paged(request, searched(request, events, "action", "detail", "actor__username"))
    return render(request, "surveys/activity.html", {"study": study, "rows": rows})
