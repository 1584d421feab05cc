"""The forms that draft a sample study, and that start an evolution or rounds."""

from typing import Any

from django import forms

from evalsuite.core.documents import validate
from evalsuite.core.errors import InputError
from generation.narration.settings import EvolutionSettings
from surveys.models import Study
from surveys.payments.money import read_amount

METHODS = [
    ("fused", "The paper's fusion, weighted by R²"),
    ("best", "Whichever predicts held-out ratings best"),
    ("equal", "Equal weights"),
    ("pooled", "One pooled regression"),
    ("shrunk", "Raters shrunk towards the pool"),
]


def _quadratic(help_text: str) -> forms.BooleanField:
    return forms.BooleanField(label="Quadratic terms", required=False, help_text=help_text)


class SampleForm(forms.Form):
    name = forms.CharField(required=False, max_length=80, help_text="By default, from the title.")
    raters = forms.IntegerField(initial=42, min_value=1, help_text="Each reads every narration.")
    quadratic = _quadratic("17 narrations in place of 9, so that a middling flashback can win.")
    seed = forms.IntegerField(initial=0, min_value=0, help_text="Another seed, another sample.")


class SearchForm(forms.Form):
    """What evolutions and rounds both ask. `EvolutionSettings` checks the ranges."""

    method = forms.ChoiceField(label="Surrogate", choices=METHODS)
    quadratic = _quadratic(
        "Lets a middling value be the best. The fusion then needs 18 ratings from each rater."
    )
    force = forms.BooleanField(
        label="Go on even if the surrogate predicts no better than the mean", required=False
    )
    min_distance = forms.FloatField(
        label="Minimum distance from the original",
        initial=0,
        help_text="The mean change in the four metrics, from 0 to 1.",
    )
    population = forms.IntegerField(initial=300)
    generations = forms.IntegerField(initial=5_000)
    runs = forms.IntegerField(initial=5)
    seed = forms.IntegerField(initial=0)

    def __init__(self, *args: Any, study: Study, **options: Any) -> None:
        super().__init__(*args, **options)
        names = [criterion.name for criterion in study.spec.criteria]
        self.fields["objectives"] = forms.MultipleChoiceField(
            widget=forms.CheckboxSelectMultiple,
            choices=[(name, name) for name in names],
            initial=[name for name in names if name != "overall"],
        )

    def chosen(self, *names: str) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in names if name in self.cleaned_data}

    def settings(self) -> EvolutionSettings:
        chosen = self.chosen(*EvolutionSettings.model_fields)
        return validate(chosen, EvolutionSettings, source="The form")


class EvolveForm(SearchForm):
    raters = forms.CharField(
        label="Only these raters", required=False, help_text="Their names, such as r12, r15."
    )
    group = forms.IntegerField(
        label="Or a like-minded group", required=False, min_value=1, help_text="1 is the largest."
    )

    def clean_raters(self) -> list[str]:
        return str(self.cleaned_data["raters"]).replace(",", " ").split()


class RoundsForm(SearchForm):
    max_rounds = forms.IntegerField(label="Rounds", initial=3, help_text="This study is the first.")
    budget_pages = forms.IntegerField(
        label="Budget in pages", required=False, min_value=1, help_text="For all rounds together."
    )
    budget_cents = forms.CharField(
        label="Budget in money", required=False, help_text="Such as 1500.00, fees included."
    )
    explore = forms.IntegerField(
        label="Uncertain narrations", initial=2, help_text="Added to each round."
    )

    def clean_budget_cents(self) -> int | None:
        amount = self.cleaned_data["budget_cents"]
        try:
            return read_amount(amount) if amount else None
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
