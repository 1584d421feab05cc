"""Attention checks: write them in a draft, and see how they do once raters have come."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from evalsuite.core.errors import InputError
from surveys import check_writing
from surveys.checks import decide_check
from surveys.models import Check, Prompt, Study
from surveys.panel.drafts import has_pages, is_draft
from surveys.panel.frame import (
    GET_AND_POST,
    POST,
    PanelRequest,
    Tab,
    errors_in,
    page,
    paged,
    searched,
)
from surveys.panel.ranking import ranked
from surveys.panel.spec_forms import LineInput, LinesField
from surveys.review.latest import latest_review

_PROMPTS_ON_A_PAGE = 25


class PasteForm(forms.Form):
    lines = LinesField(
        label="Checks",
        strip=False,
        help_text="A line for each prompt, in order, such as: The hero is a child, true. Or copy "
        "three columns from a spreadsheet: prompt, statement, answer.",
    )


class ChecksForm(forms.Form):
    """A statement and an answer for each of these prompts, which are keyed by their place."""

    def __init__(self, *args: Any, prompts: dict[int, Prompt]) -> None:
        super().__init__(*args)
        self.prompts = prompts
        for place, prompt in prompts.items():
            check = getattr(prompt, "attention_check", None)
            self.fields[f"statement{place}"] = LinesField(
                required=False,
                show_hidden_initial=True,
                max_length=check_writing.MAX_STATEMENT_LENGTH,
                initial=check and check.statement,
                widget=LineInput({"aria-label": f"Statement about prompt {place + 1}"}),
            )
            self.fields[f"answer{place}"] = forms.ChoiceField(
                required=False,
                show_hidden_initial=True,
                choices=[("", "–"), ("true", "True"), ("false", "False")],
                initial=check and str(check.answer).lower(),
                widget=forms.Select({"aria-label": f"Answer for prompt {place + 1}"}),
            )

    def rows(self) -> list[tuple[int, Prompt, forms.BoundField, forms.BoundField]]:
        return [
            (place + 1, prompt, self[f"statement{place}"], self[f"answer{place}"])
            for place, prompt in self.prompts.items()
        ]

    def checks(self) -> check_writing.Checks:
        """Only those edited on the page, so that a colleague's newer ones stay."""
        written = {}
        for place in self.prompts:
            statement, answer = (self.cleaned_data[f"{x}{place}"] for x in ("statement", "answer"))
            if statement and not answer:
                raise InputError(f"Prompt {place + 1}: say whether its statement is true or false.")
            if {f"statement{place}", f"answer{place}"} & {*self.changed_data}:
                written[place] = (statement, answer == "true") if statement else None
        return written


@page(
    "studies/<study>/write-checks/",
    methods=GET_AND_POST,
    link=Tab("Attention checks", "Set up", 30, is_draft),
)
def write_checks(request: PanelRequest, study: Study) -> HttpResponse:
    if not is_draft(study):
        return redirect("checks", study.name)
    prompts = study.prompts.order_by("pk")
    rows = paged(request, prompts.select_related("attention_check"), size=_PROMPTS_ON_A_PAGE)
    pasted = "lines" in request.POST
    paste = PasteForm(request.POST if pasted else None)
    form = ChecksForm(
        None if pasted else request.POST or None,
        prompts=dict(enumerate(rows, rows.start_index() - 1)),
    )
    if paste.is_valid():
        with errors_in(paste):
            names = list(prompts.values_list("key", "text"))
            return _save(
                request, study, check_writing.read_pasted(paste.cleaned_data["lines"], names)
            )
    if form.is_valid():
        with errors_in(form):
            return _save(request, study, form.checks())
    context = {"study": study, "rows": rows, "form": form, "paste": paste}
    return render(request, "surveys/write_checks.html", context | {"have": study.checks.count()})


def _save(request: PanelRequest, study: Study, written: check_writing.Checks) -> HttpResponse:
    check_writing.write_checks(study, written, actor=request.user)
    messages.success(request, "Saved.")
    if request.POST.get("next", "").isdecimal():
        return redirect(f"{request.path}?page={request.POST['next']}")
    if "next" in request.POST:
        return redirect("overview", study.name)
    return redirect(request.get_full_path())


def _has_results(study: Study) -> bool:
    return has_pages(study) and not is_draft(study) and study.checks.exists()


@page("studies/<study>/checks/", link=Tab("Attention checks", "Collect", 20, _has_results))
def checks(request: PanelRequest, study: Study) -> HttpResponse:
    latest = latest_review(study)
    found = searched(request, study.checks.select_related("prompt"), "statement", "prompt__text")
    rows, table = ranked(request, found, latest.checks, default="doubt")
    context = {"study": study, "rows": rows, "table": table, "latest": latest}
    return render(request, "surveys/checks.html", context)


@page("studies/<study>/checks/<int:check>/", methods=POST, objects={"check": Check})
def check_decide(request: PanelRequest, study: Study, check: Check) -> HttpResponse:
    match request.POST.get("decision"):
        case "confirm":
            decide_check(check, decision="confirm", actor=request.user)
        case "retire":
            decide_check(check, decision="retire", actor=request.user)
        case "true" | "false" as answer:
            # The button names the new answer, so that sending it twice does not flip it back.
            same = check.answer == (answer == "true")
            decide_check(check, decision="confirm" if same else "correct", actor=request.user)
        case _:
            raise InputError("Choose to keep, correct or retire the check.")
    messages.success(request, "Done. Past answers to this check have been graded again.")
    return redirect("checks", study.name)
