"""Simulated raters that know only what a browser is sent, for load tests over real HTTP."""

import asyncio
import html
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlencode

_ACTION = re.compile(r'<form method="post" action="([^"]+)"')
_HIDDEN = re.compile(r'type="hidden" name="([^"]+)" value="([^"]*)"')
_RADIO = re.compile(r'type="radio" name="([^"]+)" value="([^"]+)"')
_PROSE = re.compile(r'<div class="prose plain" dir="auto">([^<]*)</div>')
_CHECK = re.compile(r'<q dir="auto">([^<]*)</q>')


class ServerError(ConnectionError):
    """The server answered, with a status that says the request failed."""


class Connection:
    """A kept-alive HTTP connection. A general client would take more CPU than the server does."""

    def __init__(self, port: int) -> None:
        self.port = port
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def request(self, path: str, body: bytes | None = None, *, kind: str = "") -> str:
        try:
            return await self._exchange(path, body, kind or "application/x-www-form-urlencoded")
        except (OSError, asyncio.IncompleteReadError) as error:
            self.close()
            raise ConnectionError(str(error)) from error

    async def _exchange(self, path: str, body: bytes | None, kind: str) -> str:
        if self._streams is None or self._streams[0].at_eof():
            self.close()
            self._streams = await asyncio.open_connection("127.0.0.1", self.port)
        reader, writer = self._streams
        head = f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        if body is not None:
            head += f"Content-Type: {kind}\r\nContent-Length: {len(body)}\r\n"
        writer.write(f"{head}\r\n".encode() + (body or b""))
        headers = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        length = re.search(r"content-length: (\d+)", headers)
        content = await reader.readexactly(int(length[1]) if length else 0)
        if not headers.startswith("http/1.1 200"):
            raise ServerError(headers.partition("\r")[0])
        return content.decode()

    def close(self) -> None:
        if self._streams:
            with suppress(OSError):
                self._streams[1].close()
        self._streams = None


@dataclass(frozen=True)
class Page:
    source: str

    @property
    def action(self) -> str | None:
        found = _ACTION.search(self.source)
        return found[1] if found else None

    @property
    def options(self) -> dict[str, list[str]]:
        """Each question's field and the values that it offers."""
        found: dict[str, list[str]] = {}
        for name, value in _RADIO.findall(self.source):
            found.setdefault(name, []).append(value)
        return found

    @property
    def texts(self) -> list[str]:
        """The prompt, then the outputs in display order."""
        return [html.unescape(text) for text in _PROSE.findall(self.source)]

    @property
    def check(self) -> str | None:
        found = _CHECK.search(self.source)
        return html.unescape(found[1]) if found else None

    def body(self, answers: Mapping[str, str]) -> bytes:
        return urlencode([*_HIDDEN.findall(self.source), *answers.items()]).encode()


#: Answers a rating page, or returns None to walk away from it.
Behaviour = Callable[[Page], Mapping[str, str] | None]


@dataclass
class Tally:
    """What a crowd was told and how long it waited."""

    #: Each acknowledged page: the rater's address and the answers sent.
    saved: list[tuple[str, Mapping[str, str]]]
    waits: list[float]
    errors: int = 0


async def take_part(
    port: int,
    entry_path: str,
    behaviour: Behaviour,
    tally: Tally,
    *,
    think: Callable[[], float] | None = None,
    retries: int = 0,
) -> int:
    """One rater's visit, sending a page again after a failure. Returns the pages saved."""
    connection, clock, saved = Connection(port), asyncio.get_running_loop().time, 0

    async def fetch(path: str, body: bytes | None) -> Page:
        for attempt in range(retries + 1):
            started = clock()
            try:
                page = Page(await connection.request(path, body))
            except ConnectionError:
                tally.errors += 1
                if attempt == retries:
                    raise
                await asyncio.sleep(0.2)
            else:
                tally.waits.append(clock() - started)
                return page
        raise AssertionError("unreachable")

    try:
        page = await fetch(entry_path, None)
        while action := page.action:
            is_rating = 'type="radio"' in page.source
            if think:
                await asyncio.sleep(think())
            answers = behaviour(page) if is_rating else {}
            if answers is None:
                break
            page = await fetch(action, page.body(answers))
            if is_rating:
                tally.saved.append((action, answers))
                saved += 1
    finally:
        connection.close()
    return saved
