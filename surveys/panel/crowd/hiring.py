"""Publish a study, and follow and steer its recruiting."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string

from evalsuite.core.errors import InputError
from surveys.models import Study
from surveys.panel.crowd.access import may_spend, quote_for, require_spender
from surveys.panel.crowd.forms import BudgetForm, TermsForm
from surveys.panel.frame import (
    GET_AND_POST,
    OWNER,
    POST,
    PanelRequest,
    Tab,
    errors_in,
    form_for,
    overview_card,
    page,
    uploaded,
)
from surveys.payments.cost import estimate_cost
from surveys.payments.money import read_amount, show, to_cents, to_units
from surveys.recruiters import publishing
from surveys.recruiters.base import recruiter_for
from surveys.recruiters.status import recruiting_status, status_rows


def _can_hire(study: Study) -> bool:
    if study.mode == Study.Mode.REAL:
        return study.slots.exists()
    return study.recruitments.exists()


@page("studies/<study>/recruiting/", link=Tab("Recruiting", "Collect", order=60, when=_can_hire))
def recruiting(request: PanelRequest, study: Study) -> HttpResponse:
    context: dict[str, object] = {"study": study, "may_spend": may_spend(request)}
    if not study.recruitments.exists():
        context["rows"] = estimate_cost(study).rows()
        return render(request, "recruiters/unpublished.html", context)
    facts = recruiting_status(study, with_address=request.can_edit)
    recruitment = publishing.latest(study)
    context |= {
        "facts": facts,
        "rows": status_rows(facts),
        "recruitment": recruitment,
        "platform": recruiter_for(recruitment),
        "needed": facts["budget_needed_cents"]
        and show(facts["budget_needed_cents"], facts["currency"]),
    }
    return render(request, "recruiters/recruiting.html", context)


@page("studies/<study>/recruiting/rehearse/", methods=POST)
def recruiting_rehearse(request: PanelRequest, study: Study) -> HttpResponse:
    from surveys.recruiters.rehearsal import start_rehearsal

    return redirect("job", start_rehearsal(study, owner=request.user).pk)


@overview_card
def recruiting_card(request: PanelRequest, study: Study) -> str:
    if not study.recruitments.exists():
        return ""
    facts = recruiting_status(study, with_address=request.can_edit)
    context = {"study": study, "facts": facts, "rows": status_rows(facts)[1:]}
    return render_to_string("recruiters/card.html", context)


@page("studies/<study>/recruiting/publish/", methods=GET_AND_POST, read=OWNER, write=OWNER)
def recruiting_publish(request: PanelRequest, study: Study) -> HttpResponse:
    """The first POST prices the terms. The second carries the budget that the person saw."""
    form = form_for(request, TermsForm, initial=TermsForm.initial_from(study.spec.recruiting))
    context: dict[str, object] = {"study": study, "form": form}
    if form.is_valid() and "edit" not in request.POST:
        with errors_in(form):
            offer = quote_for(request, study, form.changes())
            if confirmed := request.POST.get("confirm"):
                publishing.publish(
                    offer, confirmed_cents=read_amount(confirmed), actor=request.user
                )
                return redirect("recruiting", study.name)
            context |= {
                "offer": offer,
                "confirm": to_units(offer.budget_cents),
                "budget": show(offer.budget_cents, offer.cost.currency),
            }
            return render(request, "recruiters/confirm.html", context)
    return render(request, "recruiters/publish.html", context)


@page("studies/<study>/recruiting/steer/", methods=POST)
def recruiting_steer(request: PanelRequest, study: Study) -> HttpResponse:
    """Change the state, if one is given. A sync can take minutes, so the scheduler does it."""
    recruitment, state = publishing.latest(study), request.POST.get("state")
    if state == "deleted":
        require_spender(request)
        publishing.remove_listings(recruitment, actor=request.user)
    elif state in publishing.State.values:
        publishing.change_recruiting(recruitment, publishing.State(state), actor=request.user)
    recruitment.nudge()
    return redirect("recruiting", study.name)


@page("studies/<study>/recruiting/budget/", methods=GET_AND_POST, read=OWNER, write=OWNER)
def recruiting_budget(request: PanelRequest, study: Study) -> HttpResponse:
    recruitment = publishing.latest(study)
    form = form_for(request, BudgetForm, initial={"budget": to_units(recruitment.budget_cents)})
    if form.is_valid():
        require_spender(request)
        with errors_in(form):
            cents = to_cents(form.cleaned_data["budget"])
            publishing.set_budget(recruitment, cents, actor=request.user)
            return redirect("recruiting", study.name)
    lead = f"In {recruitment.currency}. Reruns and bonuses never pass it."
    context = {"title": "Change the budget", "lead": lead, "form": form, "submit": "Save"}
    return render(request, "panel/form.html", context)


@page("studies/<study>/recruiting/confirm/", methods=POST)
def recruiting_confirm(request: PanelRequest, study: Study) -> HttpResponse:
    from surveys.recruiters.roster import confirm_ids

    if len(files := request.FILES.getlist("file")) != 1:
        raise InputError("Choose the panel's export of who took part.")
    with uploaded(files) as [path]:
        done = confirm_ids(
            study,
            path,
            column=request.POST.get("column") or None,
            drop_others="drop_others" in request.POST,
            actor=request.user,
        )
    messages.success(request, str(done))
    return redirect("recruiting", study.name)
