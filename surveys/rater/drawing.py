"""Draw a rater's page as HTML."""

import hashlib
import secrets
from collections.abc import Hashable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from surveys import answers
from surveys.journey import Plan
from surveys.spec import StudySpec, Wording

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"}


def draw(template: str, plan: Plan | None, **context: Any) -> str:
    language = plan.spec.language if plan else "en"
    page = _templates().get_template(f"{template}.html")
    return page.render(
        plan=plan,
        spec=plan.spec if plan else None,
        words=plan.spec.wording if plan else Wording(),
        language=language,
        direction="rtl" if language.partition("-")[0].lower() in RIGHT_TO_LEFT else "ltr",
        **context,
    )


def from_stencil(template: str, plan: Plan, gaps: Mapping[str, object], **shape: Hashable) -> str:
    """The same as `draw`, for a template that only prints `gaps`, and decides nothing by them.

    A study's blank pages differ in little but their texts, so each shape is drawn only once.
    """
    pieces = list(_stencil(template, plan, tuple(gaps), **shape))
    pieces[1::2] = [escape(gaps[name]) for name in pieces[1::2]]
    return "".join(pieces)


@lru_cache(maxsize=256)
def _stencil(template: str, plan: Plan, names: tuple[str, ...], **shape: Hashable) -> Sequence[str]:
    """The page's fixed HTML and the names of its gaps, in turn."""
    edge = secrets.token_hex(16)
    gaps = {name: f"{edge}{name}{edge}" for name in names}
    return draw(template, plan, gaps=gaps, **gaps, **shape).split(edge)


def prose(text: str, spec: StudySpec) -> Markup:
    if spec.format == "markdown":
        return Markup(f'<div class="prose" dir="auto">{_markdown().render(text)}</div>')
    # Stray space around a text could be the mark of one system.
    return Markup(f'<div class="prose plain" dir="auto">{escape(text.strip())}</div>')


@cache
def _templates() -> Environment:
    """Jinja, which draws a page in a fraction of the time that Django's own templates take."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(fill=_fill, prose=prose, letter=_letter)
    templates.globals.update(answers=answers, asset=_asset)
    # What a page has unless it is told otherwise.
    templates.globals.update(form={}, missing=(), practice=False, feedback="", check_first=False)
    return templates


@cache
def _asset(name: str) -> str:
    """A static file's address, which changes with its content."""
    content = (Path(__file__).parent.parent / "static" / "rater" / name).read_bytes()
    return f"{settings.STATIC_URL}rater/{name}?v={hashlib.sha256(content).hexdigest()[:8]}"


def _fill(phrase: str, **values: object) -> str:
    """Not `str.format`: the phrase is the researcher's text, and may hold any braces."""
    for name, value in values.items():
        phrase = phrase.replace(f"{{{name}}}", str(value))
    return phrase


def _letter(position: int) -> str:
    return chr(ord("A") + position % 26) * (position // 26 + 1)


@cache
def _markdown() -> "MarkdownIt":
    """Without raw HTML, images or links, so that an output can neither run nor fetch anything."""
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default", {"breaks": True}).disable(
        ["image", "link", "autolink", "reference"]
    )
