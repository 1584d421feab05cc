"""`{% load panel %}`: the parts that panel pages are built from."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django import forms, template
from django.core.paginator import Page
from django.template import RequestContext
from django.utils.html import format_html, json_script
from django.utils.safestring import SafeString

from evalsuite.core.layout.charts import inert, plotly_version
from evalsuite.core.layout.lists import search_text

register = template.Library()

NOTHING = "–"
_TONES = {
    "good": ("open", "done", "confirmed", "paid", "settled", "counted"),
    "warn": ("paused", "held", "interim", "queued", "simulated", "pilot", "preview"),
    "bad": ("failed", "excluded"),
    "info": ("running", "draft"),
}


@register.inclusion_tag("panel/fields.html")
def fields(form: forms.BaseForm, *names: str) -> dict[str, Any]:
    """The named fields or, with no names, the form's errors and all of its fields."""
    chosen = [form[name] for name in names if name in form.fields] if names else list(form)
    return {"fields": chosen, "errors": [] if names else form.non_field_errors()}


@register.inclusion_tag("panel/fields.html")
def errors(form: forms.BaseForm) -> dict[str, Any]:
    return {"fields": [], "errors": form.non_field_errors()}


@register.inclusion_tag("panel/pager.html", takes_context=True)
def pager(context: RequestContext, page: "Page[Any]") -> dict[str, Any]:
    return {"page": page, "query": context.request.GET}


@register.inclusion_tag("panel/search.html", takes_context=True)
def search(context: RequestContext, label: str) -> dict[str, Any]:
    kept = [pair for pair in context.request.GET.items() if pair[0] not in ("q", "page")]
    return {"label": label, "text": search_text(context.request), "kept": kept}


@register.inclusion_tag("panel/chart.html", takes_context=True)
def chart(context: RequestContext, figure: Mapping[str, Any], label: str) -> dict[str, Any]:
    """Draw `{"data": [...], "layout": {...}}`. `label` says what it shows, for screen readers."""
    first = not getattr(context.request, "has_chart", False)
    vars(context.request)["has_chart"] = True
    return {
        "figure": json_script(inert(figure)),
        "label": label,
        "height": figure.get("layout", {}).get("height", 320),
        "plotly_version": plotly_version() if first else None,
    }


@register.inclusion_tag("panel/action.html", takes_context=True)
def action(
    context: RequestContext, url: str, label: str, style: str = "", confirm: str = "", **values: Any
) -> dict[str, Any]:
    """A button that posts `values`. `style` is primary, danger or small."""
    parts = {"url": url, "label": label, "style": style, "confirm": confirm, "values": values}
    return parts | {"csrf_token": context.get("csrf_token")}


@register.simple_tag
def badge(text: str, tone: str = "") -> SafeString:
    """A state. The usual ones have a tone already; others take good, warn, bad or info."""
    tone = tone or next((name for name, words in _TONES.items() if text in words), "")
    return format_html('<span class="badge {}">{}</span>', tone, text)


@register.filter
def count(value: int | None) -> str:
    return NOTHING if value is None else f"{value:,}"


@register.filter
def percent(share: float | None) -> str:
    return NOTHING if share is None else f"{share:.0%}"


@register.filter
def decimals(value: float | None, places: int = 2) -> str:
    return NOTHING if value is None else f"{value:z,.{places}f}".replace("-", "−")


@register.filter
def duration(span: float | timedelta | None) -> str:
    """Seconds as a person would say them."""
    if span is None:
        return NOTHING
    seconds = max(0.0, span.total_seconds() if isinstance(span, timedelta) else span)
    if seconds < 99.5:
        return f"{seconds:.0f} s"
    if seconds < 99.5 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:,.0f} days"


@register.simple_tag(takes_context=True)
def sortable(context: RequestContext, label: str, first: str, default: str = "") -> SafeString:
    """A column's heading. A click sorts by `first`, such as "-seconds", and another reverses."""
    query = context.request.GET.copy()
    now, name = query.get("sort", default), first.removeprefix("-")
    direction = {name: "ascending", f"-{name}": "descending"}.get(now)
    query["sort"] = {name: f"-{name}", f"-{name}": name}.get(now, first)
    query.pop("page", None)
    state = format_html(' aria-sort="{}"', direction) if direction else ""
    return format_html(
        '<th class="number"{}><a href="?{}">{}</a></th>', state, query.urlencode(), label
    )
