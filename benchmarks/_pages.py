"""Find the panel's pages by following its links, so that a new page is measured unasked."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from bs4 import BeautifulSoup
from django.urls import resolve

if TYPE_CHECKING:
    from django.test.client import Client
    from django.test.client import _MonkeyPatchedWSGIResponse as Response

#: How the names of routes that give a file end.
FILES = ("_download", "_bundle", "_file", "_script", "export")


def crawl(client: "Client", *starts: str) -> "Iterator[tuple[str, Response, float]]":
    """Yield one page of each kind in each study, with its address and the seconds it took."""
    queue, seen = list(starts), set()
    while queue:
        url = queue.pop()
        match = resolve(urlsplit(url).path)
        kind = match.view_name, match.kwargs.get("study")
        if kind in seen or match.namespace or match.view_name.endswith(FILES):
            continue
        seen.add(kind)
        started = time.perf_counter()
        response = client.get(url)
        if response.status_code != 302 and response["Content-Type"].startswith("text/html"):
            yield url, response, time.perf_counter() - started
            if "sandbox" not in response["Content-Security-Policy"]:
                links = BeautifulSoup(response.content, "html.parser").select('a[href^="/"]')
                queue += [str(link["href"]) for link in links]
