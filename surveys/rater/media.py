"""Serve the file of an output on the page in a rater's hand, by its position and not its name."""

import re
from pathlib import PurePath

from django.core.files.storage import default_storage
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.views.decorators.http import require_safe

from surveys import journey
from surveys.media import CONTENT_TYPES
from surveys.models import Output, Study
from surveys.raters import read_ticket

MAX_RANGE_BYTES = 8 * 2**20


@require_safe
def output_file(request: HttpRequest, token: str, step: int, position: int) -> HttpResponseBase:
    ticket = read_ticket(token)
    try:
        visit = journey.look(ticket) if ticket else None
    except Study.DoesNotExist:
        visit = None
    if visit is None or visit.seat.step != step or position >= len(visit.seat.shown):
        raise Http404
    return media_response(request, Output.objects.get(pk=visit.seat.shown[position]))


def media_response(request: HttpRequest, output: Output) -> HttpResponseBase:
    """The output's file, or the part of it that a player asks for in order to seek."""
    if not output.media:
        raise Http404
    suffix = PurePath(output.media).suffix
    headers = {"Accept-Ranges": "bytes", "Cache-Control": "private, max-age=3600"}
    wanted = re.fullmatch(r"bytes=(\d{1,12})-(\d{0,12})", request.headers.get("Range", ""))
    file = default_storage.open(output.media)
    if wanted is None:
        return FileResponse(
            file, filename=f"sample{suffix}", content_type=CONTENT_TYPES[suffix], headers=headers
        )
    with file:
        size, start = file.size, int(wanted[1])
        end = min(int(wanted[2] or size), size - 1, start + MAX_RANGE_BYTES - 1)
        if start > end:
            return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
        file.seek(start)
        part = file.read(end - start + 1)
    headers["Content-Range"] = f"bytes {start}-{end}/{size}"
    return HttpResponse(part, status=206, content_type=CONTENT_TYPES[suffix], headers=headers)
