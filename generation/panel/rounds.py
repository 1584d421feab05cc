"""The history of a study's rounds, of any kind, and the form that starts narration's."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render

from evalsuite.core.documents import validate
from evalsuite.core.errors import InputError
from generation.models import Campaign, Round, StoredEvolution
from generation.narration.settings import RoundSettings
from generation.narration_loop.marks import is_narration, is_verification
from generation.panel.narration_forms import RoundsForm
from generation.rounds import campaign_status, stop_campaign
from surveys.models import Study
from surveys.panel.frame import (
    EDITOR,
    GET_AND_POST,
    POST,
    VIEWER,
    PanelRequest,
    Tab,
    endpoint,
    errors_in,
    form_for,
    page,
    study_for,
)


def _has_rounds(study: Study) -> bool:
    return is_narration(study) or Round.objects.filter(study=study).exists()


def _campaign(request: PanelRequest, study: Study) -> Campaign | None:
    """Rounds belong to the members of their first study, who hold the role that counts."""
    campaign = Campaign.objects.filter(rounds__study=study).select_related("study").first()
    if campaign:
        study_for(
            request.user, campaign.study.name, role=EDITOR if request.method == "POST" else VIEWER
        )
    return campaign


def _required(campaign: Campaign | None) -> Campaign:
    if campaign is None:
        raise InputError("This study is not one of a series of rounds.")
    return campaign


@page(
    "studies/<study>/rounds/",
    methods=GET_AND_POST,
    link=Tab("Rounds", "Results", 80, _has_rounds, in_drafts=True),
)
def rounds(request: PanelRequest, study: Study) -> HttpResponse:
    if campaign := _campaign(request, study):
        status = campaign_status(campaign)
        evolved = dict(
            StoredEvolution.objects.filter(job__round__campaign=campaign).values_list(
                "job_id", "pk"
            )
        )
        verified = {
            each.name
            for each in Study.objects.filter(round__campaign=campaign)
            if is_verification(each)
        }
        history = [
            each | {"evolution": evolved.get(each["job"]), "verifies": each["study"] in verified}
            for each in status["rounds"]
        ]
        return render(
            request,
            "generation/rounds.html",
            {"study": study, "status": status, "history": history},
        )

    form = form_for(request, RoundsForm, study=study, initial={"method": "best"})
    if form.is_valid():
        from generation.narration_loop.rounds import start_narration_rounds

        with errors_in(form):
            chosen = form.chosen(*RoundSettings.model_fields) | {"evolution": form.settings()}
            settings = validate(chosen, RoundSettings, source="The form")
            limits = form.chosen("max_rounds", "budget_pages", "budget_cents")
            start_narration_rounds(study, settings, owner=request.user, **limits)
            return redirect("rounds", study.name)
    return render(
        request, "generation/rounds_new.html", {"form": form, "narration": is_narration(study)}
    )


@page("studies/<study>/rounds/stop/", methods=POST)
def rounds_stop(request: PanelRequest, study: Study) -> HttpResponse:
    stop_campaign(_required(_campaign(request, study)), actor=request.user)
    return redirect("rounds", study.name)


@endpoint("POST", "studies/{study}/rounds", tags=["Narration"])
def create_rounds(
    request: PanelRequest,
    study: Study,
    settings: RoundSettings,
    max_rounds: int = 3,
    budget_pages: int | None = None,
    budget_cents: int | None = None,
) -> dict[str, Any]:
    """Make a study of narrations the first of a series of rounds."""
    from generation.narration_loop.rounds import start_narration_rounds

    return campaign_status(
        start_narration_rounds(
            study,
            settings,
            owner=request.user,
            max_rounds=max_rounds,
            budget_pages=budget_pages,
            budget_cents=budget_cents,
        )
    )


@endpoint("GET", "studies/{study}/rounds", tags=["Rounds"])
def get_rounds(request: PanelRequest, study: Study) -> dict[str, Any]:
    """What each round found, and what happens next."""
    return campaign_status(_required(_campaign(request, study)))


@endpoint("POST", "studies/{study}/rounds/stop", tags=["Rounds"])
def stop_rounds(request: PanelRequest, study: Study) -> dict[str, Any]:
    """Draft no more rounds. A study that is open stays open."""
    campaign = _required(_campaign(request, study))
    stop_campaign(campaign, actor=request.user)
    return campaign_status(campaign)
