from decimal import Decimal
from typing import Any

from django import forms
from pydantic import JsonValue

from surveys.recruiters.base import Platform
from surveys.spec.recruiting import Recruiting

_LINK_KEYS = ("parameter", "completion_code", "redirect", "early_redirect")
_AUDIENCE_KEYS = ("exclude_raters_of", "only_raters_of")


def _amount(label: str, hint: str = "", *, required: bool = False) -> forms.DecimalField:
    return forms.DecimalField(
        label=label,
        help_text=hint,
        required=required,
        min_value=Decimal("0.01"),
        max_digits=9,
        decimal_places=2,
    )


def _text(label: str, hint: str = "") -> forms.CharField:
    return forms.CharField(label=label, help_text=hint, required=False)


class TermsForm(forms.Form):
    """The usual terms. The rest come from the study's `recruiting` section."""

    platform = forms.ChoiceField(
        choices=[
            ("prolific", "Prolific"),
            ("connect", "CloudResearch Connect"),
            ("sona", "SONA"),
            ("link", "Another panel, by link"),
            ("mturk", "MTurk (closed by Amazon)"),
        ]
    )
    currency = forms.CharField(min_length=3, max_length=3)
    hourly_rate = _amount("Hourly pay", "Unless you say, 12.00, or 9.00 in GBP.")
    minutes = forms.IntegerField(
        label="Minutes for each rater",
        help_text="Estimated, unless you say.",
        required=False,
        min_value=1,
    )
    reward = _amount("Reward", "By default, hourly pay for that time.")
    budget = _amount("Budget", "By default, the estimate with reruns.")
    description = forms.CharField(
        label="What raters read before they accept",
        required=False,
        widget=forms.Textarea({"rows": 3}),
    )
    exclude_raters_of = _text("Keep out the raters of", "Study names, with commas between them.")
    only_raters_of = _text("Invite only the raters of", "Study names, with commas between them.")
    parameter = _text("URL parameter with the rater’s id", "Connect and SONA need none.")
    completion_code = _text("Completion code")
    redirect = _text("Completion address", "{id} stands for the rater’s id.")
    early_redirect = _text("Address for those who do not consent or qualify")

    @staticmethod
    def initial_from(terms: Recruiting) -> dict[str, Any]:
        names = {key: ", ".join(getattr(terms, key)) for key in _AUDIENCE_KEYS}
        return terms.model_dump() | terms.link.model_dump() | names

    def changes(self) -> dict[str, JsonValue]:
        given: dict[str, JsonValue] = {
            key: str(value) if value else None for key, value in self.cleaned_data.items()
        }
        for key in _AUDIENCE_KEYS:
            if given[key]:
                given[key] = [*self.cleaned_data[key].replace(",", " ").split()]
        given["link"] = {key: given.pop(key) for key in _LINK_KEYS}
        return given


class BudgetForm(forms.Form):
    budget = _amount("Budget, with fees", required=True)


class BonusForm(forms.Form):
    raters = forms.CharField(help_text="Pseudonyms such as r12, with commas between them.")
    amount = _amount("Amount for each", required=True)
    reason = forms.CharField(help_text="The same amount for the same reason is paid only once.")


class RefusalForm(forms.Form):
    decision = forms.ChoiceField()
    category = forms.ChoiceField()
    message = forms.CharField(label="Message to the rater", widget=forms.Textarea({"rows": 4}))

    def __init__(self, *args: Any, platform: Platform, late: bool, **options: Any) -> None:
        super().__init__(*args, **options)
        if late:
            # The platform is done with timed-out work, so there is nobody to tell.
            self.fields["decision"] = forms.ChoiceField(
                choices=[("reject", "")], initial="reject", widget=forms.HiddenInput
            )
            self.fields["message"].label = "Why it is left out and not paid, for your own records"
            del self.fields["category"]
            return
        returning = [("return", "Ask them to return it, which does not harm their record")]
        self.fields["decision"] = forms.ChoiceField(
            choices=[*(returning if platform.asks_for_returns else []), ("reject", "Reject it")],
            widget=forms.RadioSelect,
        )
        grounds = [
            (key, key.replace("_", " ").capitalize()) for key in platform.rejection_categories
        ]
        self.fields["category"] = forms.ChoiceField(
            label="Ground for a rejection", choices=[("", "None"), *grounds], required=False
        )
        if not grounds:
            del self.fields["category"]
