"""Files for the researcher to keep."""

from mimetypes import guess_type

from django.http import HttpResponse
from django.utils.http import content_disposition_header


def download(content: str | bytes, filename: str) -> HttpResponse:
    filename = "".join(letter if letter.isprintable() else "_" for letter in filename)
    return HttpResponse(
        content,
        content_type=guess_type(filename)[0] or "application/octet-stream",
        headers={"Content-Disposition": content_disposition_header(True, filename)},
    )
