"""A researcher's stories: parse one, edit it with checks, and draft its study."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import slugify

from evalsuite.core.errors import InputError
from evalsuite.core.text_files import MEGABYTE, decode, read_bytes
from evalsuite.packages import fixtures_folder
from generation.models import StoredStory
from generation.narration.story import Story
from generation.narration_loop.editing import add_story, read_story, save_story, start_parsing
from generation.panel.narration_forms import SampleForm
from surveys.panel.frame import (
    GET_AND_POST,
    POST,
    Menu,
    PanelRequest,
    download,
    endpoint,
    errors_in,
    form_for,
    page,
    paged,
    searched,
    uploaded,
)
from surveys.status import study_status

_STORY = {"story": StoredStory}
EXAMPLES = {"lighthouse": "The Dark Lighthouse", "flood": "The Clock at Alder Bridge"}


class NewStoryForm(forms.Form):
    text = forms.CharField(
        label="An English story",
        required=False,
        widget=forms.Textarea(attrs={"class": "tall"}),
        help_text="The parser drafts its events, cast and dependencies, for you to correct.",
    )
    file = forms.FileField(
        label="Or a file", required=False, help_text="Plain text, or a story file in YAML."
    )


class EditorForm(forms.Form):
    source = forms.CharField(
        label="Story file",
        strip=False,
        widget=forms.Textarea(attrs={"class": "code", "spellcheck": "false", "wrap": "off"}),
        help_text="{id} is a name; {id:they}, {id:them} and {id:their} are pronouns. A blank time "
        "or space continues from the event before.",
    )
    revision = forms.IntegerField(widget=forms.HiddenInput, min_value=0, max_value=2**31 - 1)


@page("stories/", link=Menu("Stories", order=40))
def stories(request: PanelRequest) -> HttpResponse:
    own = StoredStory.objects.defer("source")
    own = own if request.user.is_superuser else own.filter(owner=request.user)
    rows = paged(request, searched(request, own, "title"))
    return render(request, "generation/stories.html", {"rows": rows, "examples": EXAMPLES.items()})


@page("stories/new/", methods=GET_AND_POST)
def story_new(request: PanelRequest) -> HttpResponse:
    form = form_for(request, NewStoryForm)
    if form.is_valid():
        with errors_in(form):
            text, upload = form.cleaned_data["text"], form.cleaned_data["file"]
            if bool(text) == bool(upload):
                raise InputError("Paste a story or choose a file, one or the other.")
            if upload:
                with uploaded([upload]) as (path,):
                    text = decode(read_bytes(path, limit=10 * MEGABYTE))
                if path.suffix.lower() in (".yaml", ".yml", ".json"):
                    return redirect("story", add_story(text, owner=request.user).pk)
            return redirect("job", start_parsing(text, owner=request.user).pk)
    return render(
        request, "panel/form.html", {"title": "New story", "form": form, "submit": "Add the story"}
    )


@page("stories/example/", methods=POST)
def story_example(request: PanelRequest) -> HttpResponse:
    name = request.POST.get("name", "")
    if name not in EXAMPLES:
        raise InputError("Choose one of the example stories.")
    source = (fixtures_folder() / "stories" / f"{name}.yaml").read_text(encoding="utf-8")
    return redirect("story", add_story(source, owner=request.user).pk)


@page("stories/<int:story>/", methods=GET_AND_POST, objects=_STORY)
def story(request: PanelRequest, story: StoredStory) -> HttpResponse:
    from generation.narration.charts import draw_network
    from generation.narration.space import Space
    from generation.narration.text import Teller

    form = form_for(
        request, EditorForm, initial={"source": story.source, "revision": story.revision}
    )
    if form.is_valid():
        with errors_in(form):
            source = form.cleaned_data["source"].replace("\r\n", "\n")
            save_story(story, source, revision=form.cleaned_data["revision"])
            messages.success(request, "The story is valid, and saved.")
            return redirect("story", story.pk)
    space = Space(read_story(story.source))
    context = {
        "story": story,
        "form": form,
        "space": space,
        "drawing": draw_network(space.network),
        "text": Teller(space.network).tell(space.original()),
    }
    return render(request, "generation/story.html", context)


@page("stories/<int:story>/story.yaml", objects=_STORY)
def story_download(request: PanelRequest, story: StoredStory) -> HttpResponse:
    return download(story.source, f"{slugify(story.title) or 'story'}.yaml")


@page("stories/<int:story>/delete/", methods=POST, objects=_STORY)
def story_delete(request: PanelRequest, story: StoredStory) -> HttpResponse:
    story.delete()
    return redirect("stories")


@page("stories/<int:story>/sample/", methods=GET_AND_POST, objects=_STORY)
def story_sample(request: PanelRequest, story: StoredStory) -> HttpResponse:
    from generation.narration_loop.studies import create_sample_study

    form = form_for(request, SampleForm)
    if form.is_valid():
        with errors_in(form):
            study = create_sample_study(
                read_story(story.source), owner=request.user, **form.cleaned_data
            )
            for note in study.provenance["notes"]:
                messages.info(request, note)
            return redirect("overview", study.name)
    lead = (
        "The original and a spread of narrations, each scored from 0 to 10 for coherence, "
        "novelty, interestingness and overall quality. It stays a draft until you open it."
    )
    context = {
        "title": f"A study of {story.title}",
        "lead": lead,
        "form": form,
        "submit": "Draft the study",
    }
    return render(request, "panel/form.html", context)


@endpoint("POST", "narration/samples", tags=["Narration"])
def create_sample(
    request: PanelRequest,
    story: Story,
    name: str = "",
    raters: int = 42,
    quadratic: bool = False,
    seed: int = 0,
) -> dict[str, Any]:
    """Draft a study of narrations. The body is a story file, as JSON."""
    from generation.narration_loop.studies import create_sample_study

    study = create_sample_study(
        story, name=name, raters=raters, quadratic=quadratic, seed=seed, owner=request.user
    )
    return study_status(study) | {"notes": study.provenance["notes"]}
