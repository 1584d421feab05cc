"""A draft's power and cost, and the choice of how it ends."""

from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import redirect, render

from analysis.planning.request import PlanRequest
from evalsuite.core.documents import validate
from evalsuite.core.errors import InputError
from surveys.models import Judgment, Study
from surveys.panel.frame import (
    GET_AND_POST,
    POST,
    PanelRequest,
    Tab,
    endpoint,
    errors_in,
    form_for,
    page,
    study_for,
    visible_studies,
)

if TYPE_CHECKING:
    from analysis.savings.priced_plan import StudyPlan

_ONLY_FOR = {"pairwise": ("win_rate", "ties"), "likert": ("difference", "sd")}
_ENDINGS = {
    "fixed": "Rate every page",
    "stopping": "Stop each pair when it is settled or futile, at planned looks",
    "find_best": "Find the best system, and stop when it is known",
}


def _number(label: str, hint: str, usual: str = "") -> forms.Field:
    widget = forms.NumberInput({"placeholder": usual, "step": "any"})
    return forms.FloatField(label=label, help_text=hint, required=False, widget=widget)


class PlanForm(forms.Form):
    win_rate = _number("Win rate to find", "The smallest that matters. A tie is half a win.", "0.6")
    difference = _number(
        "Difference to find", "The smallest that matters. By default, 0.3 on five points."
    )
    power = _number("Power", "The chance of finding it.", "0.8")
    pilot = forms.ChoiceField(
        label="Learn from", required=False, help_text="A pilot or an earlier study."
    )
    ties = _number("Ties", "Their share of the choices.", "0.23")
    sd = _number("Standard deviation", "Of one judge’s difference between two systems.")
    agreement = _number("Agreement", "The correlation of two judges on a prompt.", "0.25")
    taste = _number("Taste", "The correlation of one rater’s answers across prompts.", "0.03")
    max_prompts = forms.IntegerField(
        label="Prompts you could get", required=False, help_text="By default, those that you have."
    )
    page_seconds = _number("Seconds for a page", "By default, from a pilot or the texts’ length.")

    def __init__(self, *args: Any, study: Study, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        rated = visible_studies(user).filter(Exists(Judgment.objects.filter(study=OuterRef("pk"))))
        names = rated.exclude(mode=Study.Mode.PREVIEW).order_by("-pk").values_list("name", "name")
        self.fields["pilot"].choices = [("", "Stated assumptions"), *names]  # type: ignore[attr-defined]
        for name in _ONLY_FOR["likert" if study.spec.kind == "pairwise" else "pairwise"]:
            del self.fields[name]


class EndingForm(forms.Form):
    """With the hidden fields, it is also what the button under a recommendation sends."""

    ending = forms.ChoiceField(label="How the study ends", widget=forms.RadioSelect)
    judges = forms.IntegerField(required=False, widget=forms.HiddenInput)
    pages_per_rater = forms.IntegerField(required=False, widget=forms.HiddenInput)
    sample = forms.IntegerField(required=False, widget=forms.HiddenInput)
    looks = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, study: Study, **options: Any) -> None:
        spec = study.spec
        current = "stopping" if spec.stopping else "find_best" if spec.find_best else "fixed"
        super().__init__(*args, **options)
        self.initial = {"ending": current}
        offered = [
            each for each in _ENDINGS.items() if each[0] != "find_best" or spec.kind == "pairwise"
        ]
        self.fields["ending"].choices = offered  # type: ignore[attr-defined]

    def changes(self) -> dict[str, Any]:
        given = self.cleaned_data
        rule = {"looks": given["looks"]} if given["looks"] else {}
        rules = {key: rule if key == given["ending"] else None for key in ("stopping", "find_best")}
        design = ("judges", "pages_per_rater", "sample") if given["judges"] else ()
        return rules | {key: given[key] for key in design}


def _plan(request: PlanRequest, study: Study | None, pilot: str | None, user: User) -> "StudyPlan":
    from analysis.savings.plans import pilot_ratings, plan_study

    ratings = pilot_ratings(study_for(user, pilot), actor=user) if pilot else None
    return plan_study(request, study=study, pilot=ratings)


def _is_draft(study: Study) -> bool:
    return study.state == Study.State.DRAFT


@page(
    "studies/<study>/plan/",
    methods=GET_AND_POST,
    link=Tab("Power and cost", "Set up", order=40, when=_is_draft),
)
def power_plan(request: PanelRequest, study: Study) -> HttpResponse:
    form = form_for(request, PlanForm, study=study, user=request.user)
    context = {"study": study, "form": form, "ending": EndingForm(study=study)}
    if form.is_valid():
        with errors_in(form):
            stated = {key: value for key, value in form.cleaned_data.items() if value is not None}
            pilot = stated.pop("pilot")
            plan = _plan(
                validate(stated, PlanRequest, source="The plan"), study, pilot, request.user
            )
            context |= {"plan": plan, "changes": plan.changes() if plan.fits else None}
    return render(request, "savings/plan.html", context)


@page("studies/<study>/plan/apply/", methods=POST)
def power_plan_apply(request: PanelRequest, study: Study) -> HttpResponse:
    from analysis.savings.plans import apply_plan

    form = EndingForm(request.POST, study=study)
    if not form.is_valid():
        raise InputError("Choose how the study ends.")
    apply_plan(study, form.changes(), actor=request.user)
    spec = study.spec
    messages.success(
        request,
        f"Saved. Judges per page: {spec.judges}. Pages per rater: {spec.pages_per_rater}. "
        f"{_ENDINGS[form.cleaned_data['ending']]}.",
    )
    return redirect("overview", study.name)


@endpoint("POST", "plans", tags=["Plans"])
def make_plan(
    request: PanelRequest, stated: PlanRequest, of: str | None = None, pilot: str | None = None
) -> dict[str, Any]:
    """Power, smallest detectable difference and cost, and the cheapest design that will do.

    `of` names a study whose design to appraise, and `pilot` one to learn the assumptions from.
    """
    study = study_for(request.user, of) if of else None
    return _plan(stated, study, pilot, request.user).to_json()
