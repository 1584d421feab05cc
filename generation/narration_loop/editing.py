"""Stories kept for the panel's editor, and the job that drafts one from English text."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from evalsuite.core.documents import parse_document
from evalsuite.core.errors import InputError
from evalsuite.core.jobs import JobRun, start_job
from evalsuite.core.models import Job
from generation.models import StoredStory
from generation.narration.drafting import check_prose, draft_story
from generation.narration.story import Story

UNTITLED = "Untitled story"


def read_story(source: str) -> Story:
    return parse_document(source, Story, source="The story")


def add_story(source: str, *, owner: User) -> StoredStory:
    return StoredStory.objects.create(title=_title(source), source=source, owner=owner)


def save_story(stored: StoredStory, source: str, *, revision: int) -> None:
    """Store a valid edit, made to the text as it was at `revision`."""
    unchanged = StoredStory.objects.filter(pk=stored.pk, revision=revision)
    edit = {"title": _title(source), "source": source, "updated_at": timezone.now()}
    if not unchanged.update(revision=F("revision") + 1, **edit):
        raise InputError(
            "This story was saved in another window after you opened it here. Copy your "
            "changes, reload the page, and make them again."
        )


def _title(source: str) -> str:
    return read_story(source).title[:200] or UNTITLED


def start_parsing(text: str, *, owner: User) -> Job:
    """A job, so that no web process loads spaCy."""
    check_prose(text, source="The text")
    return start_job(parsing_job, title="Draft a story file", params={"text": text}, owner=owner)


def parsing_job(run: JobRun, *, text: str) -> dict[str, Any]:
    if run.job.owner is None:
        raise InputError("The account that asked for this story no longer exists.")
    if run.checkpoint is None:
        source = draft_story(text).to_yaml()
        with transaction.atomic():
            run.save(add_story(source, owner=run.job.owner).pk)
    return {"path": reverse("story", args=[run.checkpoint])}
