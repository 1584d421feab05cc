"""What the panel and the API take to write outputs and to steer them."""

from typing import TYPE_CHECKING, Any, Literal

from django import forms
from ninja import Schema
from pydantic import ConfigDict, Field

from analysis.panel.surrogates.forms import METHODS
from evalsuite.core.documents import validate
from generation.stories.settings import STORY_SAMPLING, Sampling
from surveys.panel.frame import FilesField, uploaded

if TYPE_CHECKING:
    from generation.steering.search import Steering
    from generation.stories.authors import WritingOptions

STORY_TEMPLATE = "Write a short story for this prompt.\n\n{prompt}"


def _models() -> list[tuple[str, str]]:
    from generation.steering.offered import offered_models

    return [(label, label) for label in offered_models()]


class WritingForm(forms.Form):
    template = forms.CharField(
        label="What the model is asked",
        initial=STORY_TEMPLATE,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="{prompt} is filled in. A trained story system takes the prompt as it is.",
    )
    max_tokens = forms.IntegerField(
        label="Tokens, at most",
        required=False,
        min_value=1,
        help_text=f"Default: {Sampling.max_tokens}, or {STORY_SAMPLING.max_tokens} for a story "
        "system.",
    )
    temperature = forms.FloatField(initial=0.7, min_value=0, max_value=2)
    seed = forms.IntegerField(initial=0, min_value=0)


class PromptsForm(forms.Form):
    prompts = forms.CharField(
        required=False, widget=forms.Textarea(attrs={"rows": 5}), help_text="One to a line."
    )
    prompts_file = forms.FileField(
        label="Or a file of prompts",
        required=False,
        help_text="A table with a prompt column, or a .txt file.",
    )

    def all_prompts(self) -> list[str]:
        from generation.stories.corpus import read_prompts

        prompts: list[str] = self.cleaned_data["prompts"].splitlines()
        if upload := self.cleaned_data["prompts_file"]:
            with uploaded([upload]) as [path]:
                prompts += read_prompts(path)
        return prompts


class ComparisonForm(WritingForm, PromptsForm):
    name = forms.CharField(label="Name of the new study", max_length=80)
    models = forms.MultipleChoiceField(
        choices=_models,
        initial=lambda: [label for label, _ in _models()[:1]],
        widget=forms.CheckboxSelectMultiple,
        help_text="A trained story system writes three ways: straight from the prompt, from a "
        "naive plot and from a rescored plot.",
    )
    outside = FilesField(
        label="Other systems' outputs",
        required=False,
        help_text="Optional. Tables of prompt, system and text, for the same prompts.",
    )


class SearchForm(WritingForm):
    model = forms.ChoiceField(choices=_models)
    criteria = forms.MultipleChoiceField(label="Steer for", widget=forms.CheckboxSelectMultiple)
    search = forms.ChoiceField(
        label="How",
        initial="best-of-n",
        widget=forms.RadioSelect,
        choices=[
            ("best-of-n", "Write several candidates for each prompt, and keep the best"),
            ("evolve", "Evolve the sampling settings, and a story system's rescorer weights"),
        ],
    )
    candidates = forms.IntegerField(initial=8, min_value=2, help_text="For each prompt.")
    population = forms.IntegerField(initial=8, min_value=2, help_text="Settings tried at a time.")
    generations = forms.IntegerField(initial=4, min_value=1, help_text="After the first.")
    force = forms.BooleanField(label="Run even on a fit that loses to the mean", required=False)


class SteeringForm(SearchForm, PromptsForm):
    method = forms.ChoiceField(
        label="Fit to use", required=False, choices=[("", "As fitted"), *METHODS]
    )
    name = forms.CharField(
        label="Name of the new study", required=False, max_length=80, help_text="Optional."
    )


class RoundsForm(SearchForm):
    max_rounds = forms.IntegerField(
        label="Rounds, at most", initial=3, min_value=2, help_text="This study counts as one."
    )
    budget_pages = forms.IntegerField(
        label="Pages, at most", required=False, min_value=1, help_text="For all rounds together."
    )


class WritingBody(Schema):
    model_config = ConfigDict(extra="forbid")

    template: str = "{prompt}"
    max_tokens: int | None = None
    temperature: float = 0.7
    seed: int = Field(0, ge=0)


class ComparisonBody(WritingBody):
    name: str
    models: list[str] = Field(min_length=1)
    prompts: list[str]


class SearchBody(WritingBody):
    model: str
    search: Literal["best-of-n", "evolve"] = "best-of-n"
    candidates: int = 8
    population: int = 8
    generations: int = 4
    criteria: list[str] = []
    method: Literal["fused", "equal", "pooled", "shrunk", "best"] | None = None
    force: bool = False


class SteeringBody(SearchBody):
    prompts: list[str] = []
    name: str = ""


class RoundsBody(SearchBody):
    max_rounds: int = 3
    budget_pages: int | None = None


def writing_options(given: dict[str, Any]) -> "WritingOptions":
    from generation.stories.authors import WritingOptions

    options = {key: given[key] for key in ("max_tokens", "temperature")}
    options["template"] = given["template"].replace("\r\n", "\n")
    return validate(options, WritingOptions, source="The settings")


def steering_of(given: dict[str, Any]) -> "Steering":
    from generation.steering.offered import offered_model
    from generation.steering.search import Steering

    keys = ("search", "candidates", "population", "generations", "criteria", "force", "seed")
    steering = {key: given[key] for key in keys} | {
        "model": offered_model(given["model"]),
        "options": writing_options(given).model_dump(),
        "method": given.get("method") or None,
    }
    return validate(steering, Steering, source="The settings")
