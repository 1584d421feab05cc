"""The review queue and the ledger. The scheduler's next sync carries out what is decided here."""

from typing import get_args

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from evalsuite.core.errors import InputError
from surveys.models import Study
from surveys.panel.crowd.access import PAYMENT, SUBMISSION, may_spend, require_spender
from surveys.panel.crowd.forms import BonusForm, RefusalForm
from surveys.panel.frame import (
    GET_AND_POST,
    OWNER,
    POST,
    PanelRequest,
    Tab,
    download,
    errors_in,
    form_for,
    page,
    paged,
    searched,
)
from surveys.payments import bonuses, export, ledger, payouts
from surveys.payments.money import read_amount, show, to_cents, to_units
from surveys.recruiters import publishing, review
from surveys.recruiters.models import Payment, Submission


def _pays(study: Study) -> bool:
    return study.recruitments.exclude(endpoint="").exists()


@page("studies/<study>/review/", link=Tab("Review", "Collect", order=61, when=_pays))
def review_queue(request: PanelRequest, study: Study) -> HttpResponse:
    if not _pays(study):
        return redirect("recruiting", study.name)
    rejected = request.GET.get("show") == "rejected"
    found = (
        review.of_study(study).filter(state=Submission.State.REJECTED, decision="")
        if rejected
        else review.queue(study)
    )
    rows = paged(request, found)
    context = {
        "study": study,
        "rows": rows,
        "rejected": rejected,
        "waiting": list(zip(rows, review.review_rows(list(rows)), strict=True)),
        "by_default": (by_default := review.queue(study).exclude(pay_at=None).count()),
        "pay_all": f"Pay the {by_default:,} due anyway",
        "rules": review.rules_for(study),
    }
    return render(request, "recruiters/review.html", context)


@page("studies/<study>/review/approve/", methods=POST, write=OWNER)
def review_approve_all(request: PanelRequest, study: Study) -> HttpResponse:
    count = review.approve(study, actor=request.user)
    messages.success(request, f"Approvals on their way: {count:,}.")
    return redirect("review_queue", study.name)


@page(
    "studies/<study>/review/<int:submission>/approve/",
    methods=POST,
    write=OWNER,
    objects=SUBMISSION,
)
def review_approve(request: PanelRequest, study: Study, submission: Submission) -> HttpResponse:
    review.decide(submission, Submission.Decision.APPROVE, actor=request.user)
    messages.success(request, f"{submission.name} will be paid.")
    return redirect("review_queue", study.name)


@page(
    "studies/<study>/review/<int:submission>/",
    methods=GET_AND_POST,
    read=OWNER,
    write=OWNER,
    objects=SUBMISSION,
)
def review_refuse(request: PanelRequest, study: Study, submission: Submission) -> HttpResponse:
    platform = bonuses.paying_platform(submission.recruitment)
    late = submission.state == Submission.State.TIMED_OUT
    form = form_for(request, RefusalForm, platform=platform, late=late)
    if form.is_valid():
        with errors_in(form):
            chosen = form.cleaned_data
            review.decide(
                submission,
                Submission.Decision(chosen["decision"]),
                message=chosen["message"],
                category=chosen.get("category", ""),
                actor=request.user,
            )
            return redirect("review_queue", study.name)
    context = {
        "form": form,
        "row": review.review_rows([submission])[0],
        "rules": () if late else platform.rules,
    }
    return render(request, "recruiters/refuse.html", context)


@page("studies/<study>/payments/", link=Tab("Payments", "Collect", order=62, when=_pays))
def payments(request: PanelRequest, study: Study) -> HttpResponse:
    if not _pays(study):
        return redirect("recruiting", study.name)
    lines, recruitment = ledger.study_payments(study), publishing.latest(study)
    rows = paged(
        request, searched(request, lines.reverse(), "submission__rater__name", "kind", "state")
    )
    top_up = bonuses.plan_top_up(recruitment)
    context = {
        "study": study,
        "rows": rows,
        "lines": [
            (line, show(line.amount_cents, line.currency), show(line.fee_cents, line.currency))
            for line in rows
        ],
        "stuck": [(line, ledger.described(line)) for line in ledger.needing_a_person(lines)[:50]],
        "spent": ledger.spent_in_words(study),
        "top_up": top_up,
        "top_up_total": show(top_up.total_cents, recruitment.currency),
        "top_up_confirm": to_units(top_up.total_cents),
        "may_spend": may_spend(request),
    }
    return render(request, "recruiters/payments.html", context)


@page("studies/<study>/payments/ledger.csv")
def payments_download(request: PanelRequest, study: Study) -> HttpResponse:
    from evalsuite.core.tables import table_bytes

    return download(table_bytes(export.ledger_frame(study), ".csv"), f"{study.name}-ledger.csv")


@page("studies/<study>/payments/bonus/", methods=GET_AND_POST, read=OWNER, write=OWNER)
def payments_bonus(request: PanelRequest, study: Study) -> HttpResponse:
    form = form_for(request, BonusForm)
    if form.is_valid():
        require_spender(request)
        with errors_in(form):
            chosen = form.cleaned_data
            new = bonuses.grant_bonuses(
                review.find_submissions(study, chosen["raters"].replace(",", " ").split()),
                amount_cents=to_cents(chosen["amount"]),
                reason=chosen["reason"],
                actor=request.user,
            )
            messages.success(request, f"New bonuses on their way: {len(new):,}.")
            return redirect("payments", study.name)
    lead = f"In {publishing.latest(study).currency}. It cannot be taken back."
    context = {"title": "Pay a bonus", "lead": lead, "form": form, "submit": "Pay"}
    return render(request, "panel/form.html", context)


@page("studies/<study>/payments/top-up/", methods=POST, write=OWNER)
def payments_top_up(request: PanelRequest, study: Study) -> HttpResponse:
    require_spender(request)
    confirmed = read_amount(request.POST.get("confirm_amount", ""))
    bonuses.top_up(publishing.latest(study), confirmed_cents=confirmed, actor=request.user)
    return redirect("payments", study.name)


@page("studies/<study>/payments/<int:payment>/", methods=POST, write=OWNER, objects=PAYMENT)
def payments_resolve(request: PanelRequest, study: Study, payment: Payment) -> HttpResponse:
    require_spender(request)
    for resolution in get_args(payouts.Resolution):
        if resolution == request.POST.get("resolution"):
            payouts.resolve(payment, resolution, actor=request.user)
            return redirect("payments", study.name)
    raise InputError("Say whether it was paid, is to be sent again, or is cancelled.")
