"""A draft's spec as forms. They only translate: the spec itself says what is allowed."""

import json
import re
from collections.abc import Sequence
from itertools import combinations
from typing import Any

from django import forms
from django.utils.safestring import SafeString

from surveys.models import Study
from surveys.spec import Criterion, Practice, Question, StudySpec

MAX_SYSTEMS_TO_LIST_PAIRS = 10
_ANCHOR = re.compile(r"\s*(-?\d{1,9})\s*[=:]\s*(\S.*)")
_BETWEEN_TEXTS = re.compile(r"^---+ *$", re.MULTILINE)


class LinesField(forms.CharField):
    """Text of several lines, whose breaks a browser sends as CRLF."""

    widget = forms.Textarea

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class LineInput(forms.TextInput):
    """One line, unless the text came from a file with line breaks, which <input> would drop."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        widget = forms.Textarea if "\n" in (value or "") else forms.TextInput
        return widget(self.attrs).render(name, value, attrs, renderer)


def unused_name(typed: str, *, own: str = "") -> str:
    name = re.sub(r"\s+", "-", typed)
    if name != own and Study.objects.filter(name=name).exists():
        raise forms.ValidationError("A study of this name already exists. Choose another.")
    return name


def _choices(names: Sequence[str], *, blank: str = "") -> list[tuple[str, str]]:
    return [*([("", blank)] if blank else []), *((name, name) for name in names)]


class DesignForm(forms.Form):
    name = forms.CharField(help_text="Raters never see it.", max_length=80)
    kind = forms.ChoiceField(
        label="What raters do",
        choices=[("likert", "Score each output on a scale"), ("pairwise", "Choose between two")],
        widget=forms.RadioSelect,
    )
    judges = forms.IntegerField(min_value=1, help_text="Valid judgments wanted for each item.")
    pages_per_rater = forms.CharField(help_text="A number, or “all” for every item.")
    truncate_words = forms.IntegerField(
        label="Cut texts to", required=False, min_value=1, help_text="Words. Empty shows all."
    )
    per_page = forms.IntegerField(
        label="Outputs on a page",
        required=False,
        min_value=1,
        help_text="Empty shows all of a prompt’s.",
    )
    baseline = forms.ChoiceField(label="Compare", required=False)
    pairs = forms.MultipleChoiceField(
        label="Or only these pairs", required=False, widget=forms.CheckboxSelectMultiple
    )
    ties = forms.BooleanField(label="Allow “about the same”", required=False)
    confidence = forms.BooleanField(label="Ask how sure the rater is, from 1 to 5", required=False)
    systems = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple,
        help_text="Raters see only these. You can tick one again until the study opens.",
    )
    reference = forms.ChoiceField(
        required=False, help_text="Surrogates scale each rater’s scores by this system’s."
    )
    format = forms.ChoiceField(
        label="Show outputs as", choices=[("text", "Plain text"), ("markdown", "Markdown")]
    )
    access = forms.ChoiceField(
        label="Who may rate",
        choices=[("link", "Anyone with the study’s link"), ("invitation", "Invited raters only")],
    )
    lease_minutes = forms.FloatField(
        label="Minutes for a page", help_text="After that, it is offered to someone else."
    )

    def __init__(self, data: Any, *, spec: StudySpec, systems: Sequence[str]) -> None:
        listed = [] if spec.pairs == "all" else [tuple(sorted(pair)) for pair in spec.pairs]
        initial = {
            **dict(spec),
            "systems": spec.systems or systems,
            "pairs": [json.dumps(pair) for pair in listed],
            "lease_minutes": f"{spec.lease_minutes:g}",
        }
        super().__init__(data, initial=initial)
        self.all_systems = systems
        few = 2 < len(systems) <= MAX_SYSTEMS_TO_LIST_PAIRS
        offered = combinations(systems, 2) if few else listed
        for name, choices in {
            "systems": _choices(systems),
            "reference": _choices(systems, blank="None"),
            "baseline": [("", "All pairs"), *((s, f"Each system with {s}") for s in systems)],
            "pairs": [(json.dumps(pair), " and ".join(pair)) for pair in offered],
        }.items():
            field = self.fields[name]
            if choices and isinstance(field, forms.ChoiceField):
                field.choices = choices
            else:
                del self.fields[name]
        if spec.has_media:
            del self.fields["format"], self.fields["truncate_words"]

    def clean_name(self) -> str:
        return unused_name(self.cleaned_data["name"], own=self.initial["name"])

    def changes(self) -> dict[str, Any]:
        """Keys of the spec, where None stands for the default."""
        chosen = self.cleaned_data
        keys = {key: None if value == "" else value for key, value in chosen.items()}
        keys["pairs"] = [json.loads(pair) for pair in chosen.get("pairs", [])] or None
        if len(chosen["systems"]) == len(self.all_systems):
            keys["systems"] = None
        likert = keys["kind"] == "likert"
        return keys | dict.fromkeys(
            ("pairs", "baseline", "ties", "confidence") if likert else ("per_page",)
        )


class RaterPagesForm(forms.Form):
    title = LinesField(
        widget=LineInput, required=False, help_text="Raters see it, so name no system."
    )
    language = forms.CharField(help_text="Of the pages, such as en, de or ar.")
    consent = LinesField(
        required=False,
        help_text="What the study is for, what is stored and whom to ask. Each rater’s agreement "
        "is recorded with this text. Empty skips the page.",
    )
    instructions = LinesField(required=False, help_text="The criteria are listed below them.")
    page_comments = forms.BooleanField(label="Allow a comment on each page", required=False)
    final_comment = forms.BooleanField(label="Ask for a comment at the end", required=False)

    def __init__(self, data: Any, *, spec: StudySpec) -> None:
        super().__init__(data, initial=dict(spec))

    def changes(self) -> dict[str, Any]:
        return dict(self.cleaned_data)


class PartForm(forms.Form):
    """One entry of a list in the spec. `cleaned_data` is that entry."""

    @staticmethod
    def values(part: Any) -> dict[str, Any]:
        raise NotImplementedError


class CriterionForm(PartForm):
    name = forms.CharField(max_length=200, help_text="For reports.")
    question = LinesField(widget=LineInput, required=False, help_text="What raters are asked.")
    definition = LinesField(required=False, help_text="Always in view beside the question.")
    lowest = forms.IntegerField(required=False, initial=1)
    highest = forms.IntegerField(required=False, initial=5)
    anchors = LinesField(
        label="Words for points", required=False, help_text="One to a line, as 1 = Very poor"
    )

    @staticmethod
    def values(part: Criterion) -> dict[str, Any]:
        anchors = "\n".join(f"{point} = {words}" for point, words in sorted(part.anchors.items()))
        return dict(part) | {
            "lowest": part.bounds[0],
            "highest": part.bounds[1],
            "anchors": anchors,
        }

    def clean_anchors(self) -> dict[int, str]:
        anchors: dict[int, str] = {}
        for line in filter(str.strip, self.cleaned_data["anchors"].split("\n")):
            found = _ANCHOR.fullmatch(line)
            if not found or int(found[1]) in anchors:
                raise forms.ValidationError(f"“{line[:40]}” needs a point of its own: 1 = Poor")
            anchors[int(found[1])] = found[2]
        return anchors

    def clean(self) -> dict[str, Any]:
        entry = self.cleaned_data
        ends = [entry.pop("lowest", None), entry.pop("highest", None)]
        if self.data.get("kind") == "pairwise":
            entry.pop("anchors", None)
        elif self.has_changed() or self.initial:
            entry["scale"] = ends
            if None in ends:
                raise forms.ValidationError("Give the lowest and the highest point of the scale.")
        return entry


class PracticeForm(PartForm):
    prompt = LinesField(required=False)
    outputs = LinesField(label="Texts", help_text="Put a line of --- between two texts.")
    feedback = LinesField(help_text="Shown once the rater has answered.")

    @staticmethod
    def values(part: Practice) -> dict[str, Any]:
        return dict(part) | {"outputs": "\n---\n".join(part.outputs), "texts": part.outputs}

    def clean_outputs(self) -> list[str]:
        typed, before = self.cleaned_data["outputs"], self.initial.get("texts")
        # A text may hold such a line itself, if it came from a study.yaml.
        if before and typed == self.initial["outputs"]:
            return list(before)
        return [text.strip() for text in _BETWEEN_TEXTS.split(typed) if text.strip()]


class _QuestionForm(PartForm):
    question = LinesField(widget=LineInput)
    name = forms.CharField(required=False, widget=forms.HiddenInput, empty_value=None)

    @staticmethod
    def values(part: Question) -> dict[str, Any]:
        return dict(part) | {"options": "\n".join(part.options)}

    def clean_options(self) -> list[str]:
        return [line.strip() for line in self.cleaned_data["options"].split("\n") if line.strip()]


class ComprehensionForm(_QuestionForm):
    options = LinesField(help_text="One to a line.")
    answer = forms.CharField(label="The right option")


class BackgroundForm(_QuestionForm):
    options = LinesField(required=False, help_text="One to a line. Empty asks for free text.")
    required = forms.BooleanField(label="Raters must answer", required=False)


class Parts:
    """One of the spec's lists, with blank forms at its end for new entries."""

    def __init__(self, data: Any, key: str, form: type[PartForm], spec: StudySpec) -> None:
        factory = forms.formset_factory(form, extra=5, can_delete=True, can_delete_extra=False)
        initial = [form.values(part) for part in getattr(spec, key)]
        self.key, self.formset = key, factory(data, prefix=key, initial=initial)
        for entry in self.formset.initial_forms:
            entry.fields["DELETE"].label = "Remove this"

    def changes(self) -> dict[str, Any]:
        entries = [form.cleaned_data for form in self.formset]
        return {self.key: [entry for entry in entries if entry and not entry.pop("DELETE", False)]}
