"""The form that fits a surrogate."""

from typing import TYPE_CHECKING, Any

from django import forms

from surveys.models import Study

if TYPE_CHECKING:
    from analysis.surrogates import FitSettings

METHODS = [
    ("fused", "Fuse raters by their R², as published"),
    ("equal", "Weigh raters equally"),
    ("pooled", "Pool all ratings"),
    ("shrunk", "Shrink raters towards the pool"),
    ("best", "Whichever predicts held-out ratings best"),
]
_SAMPLED = 200


def offer(form: forms.Form, name: str, choices: list[tuple[str, str]]) -> None:
    """Give a field the choices that only this study or surrogate has."""
    field = form.fields[name]
    assert isinstance(field, forms.ChoiceField)
    field.choices = choices


class FitForm(forms.Form):
    features = forms.MultipleChoiceField(
        label="Predict scores from", widget=forms.CheckboxSelectMultiple, required=False
    )
    file = forms.FileField(
        label="Or from a features file",
        required=False,
        help_text="The columns system and prompt, and one of numbers for each feature. "
        "It replaces the choice above.",
    )
    method = forms.ChoiceField(
        label="Combine raters",
        choices=METHODS,
        initial="fused",
        help_text="All four are fitted and compared. This is the one that predicts.",
    )
    min_ratings = forms.IntegerField(
        label="Ratings a rater needs",
        min_value=1,
        max_value=10**9,
        required=False,
        help_text="By default 10, and at least twice the number of coefficients.",
    )
    quadratic = forms.BooleanField(
        label="Add each feature's square",
        required=False,
        help_text="Lets a middling value be the best. It needs about twice the ratings.",
    )
    raters = forms.CharField(
        label="Only these raters", required=False, help_text="Their ids, between commas."
    )
    group = forms.IntegerField(
        label="Only this group of like-minded raters",
        min_value=1,
        max_value=4,
        required=False,
        help_text="1 is the largest. The result says how many groups there are.",
    )
    reference = forms.ChoiceField(
        label="Reference system",
        required=False,
        help_text="Each score is set against the same rater's score for this system.",
    )
    normalise = forms.ChoiceField(
        label="Set against the reference by",
        required=False,
        choices=[("", "Dividing, if the scale allows"), ("subtract", "Subtracting")],
    )

    def __init__(self, *args: Any, study: Study, **options: Any) -> None:
        from analysis.surrogates.text import TEXT_FEATURES, is_wording

        super().__init__(*args, **options)
        sample = study.outputs.order_by("pk").values_list("features", flat=True)
        columns = {name: name for own in sample[:_SAMPLED] for name in own}
        has_texts = not study.spec.has_media and study.outputs.exclude(text="").exists()
        built_in = TEXT_FEATURES if has_texts else {}
        prompts = study.prompts.values_list("key", "text")[:_SAMPLED]
        if not any(is_wording(text, key=key) for key, text in prompts):
            built_in = {name: about for name, about in built_in.items() if name != "prompt_overlap"}
        described = {name: f"{name}: {about}" for name, about in built_in.items()}
        systems = study.outputs.order_by("system").values_list("system", flat=True).distinct()
        offer(self, "features", [*(described | columns).items()])
        offer(self, "reference", [("", "None"), *((system, system) for system in systems)])
        self.initial = {"features": [*(columns or described)], "reference": study.spec.reference}
        if not study.provenance.get("has_raters", True):
            self.fields["method"].initial = "pooled"

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not self.errors and not data["features"] and not data["file"]:
            self.add_error("features", "Choose at least one feature, or add a file of them.")
        return data

    def settings(self) -> "FitSettings":
        from analysis.surrogates import FitSettings

        data = self.cleaned_data
        return FitSettings(
            features=() if data["file"] else tuple(data["features"]),
            method=data["method"],
            min_ratings=data["min_ratings"],
            quadratic=data["quadratic"],
            raters=tuple(filter(None, map(str.strip, data["raters"].split(",")))),
            group=data["group"],
            reference=data["reference"] or None,
            normalise=(data["normalise"] or None) if data["reference"] else "none",
        )
