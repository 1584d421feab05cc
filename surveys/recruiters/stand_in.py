"""What the stand-in platforms share: a loopback server, an account, and faults on demand.

A stand-in follows its platform's documentation. It has its own fee rules and its own books, so
that agreeing with it means something.
"""

import json
import socket
import threading
from abc import ABC, abstractmethod
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from typing import Self
from urllib.parse import parse_qsl, urlsplit

from django.utils import timezone

from surveys.recruiters.base import Exit
from surveys.spec.recruiting import Recruiting


class Fault(StrEnum):
    THROTTLE = "throttle"
    ERROR_BEFORE = "server error before acting"
    ERROR_AFTER = "server error after acting"
    LOSE_REQUEST = "lost request"
    LOSE_REPLY = "lost reply"


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: Mapping[str, str]
    #: With lower-case names.
    headers: Mapping[str, str]
    body: bytes


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, status: int, document: object, **headers: str) -> "Reply":
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return cls(
            status, json.dumps(document).encode(), {"Content-Type": "application/json"} | named
        )

    @classmethod
    def page(cls, heading: str, content: str = "", *, status: int = 200) -> "Reply":
        html = (
            '<!doctype html><html lang="en"><meta charset="utf-8"><title>Stand-in</title>'
            '<body style="font: 16px system-ui; margin: 1rem">'
            f"<h1 style='font-size: 1.1rem'>{escape(heading)}</h1>{content}"
        )
        return cls(status, html.encode(), {"Content-Type": "text/html; charset=utf-8"})


class Denied(Exception):
    """Ends a request with the platform's own error."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


@dataclass(frozen=True)
class Turn:
    """A worker's hold on a place, and the address that the platform sends them to."""

    id: str
    worker: str
    url: str

    @property
    def params(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query))


@dataclass(frozen=True)
class Transfer:
    """Money that left the account."""

    turn_id: str
    kind: str
    cents: int
    fee_cents: int


class StandIn(ABC):
    """Serves on a free loopback port inside a `with` block."""

    def __init__(self) -> None:
        self.opening_cents = 10**8
        #: How long a change stays out of reads: Prolific's bonuses, and anything new on MTurk.
        self.lag_seconds = 0.0
        self.transfers: list[Transfer] = []
        self.spent_cents = 0
        self.calls: Counter[str] = Counter()
        #: Asked before each API call, by its operation's name, for a fault to inject.
        self.chaos: Callable[[str], Fault | None] = lambda operation: None
        self.lock = threading.RLock()
        self._planned: dict[str, deque[Fault | None]] = defaultdict(deque)
        self._random = Random(0)
        self._ticked_at = timezone.now()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()
        if self._server.crashes:
            raise self._server.crashes[0]

    @property
    def endpoint(self) -> str:
        return self.url

    @property
    def funds_cents(self) -> int:
        return self.opening_cents - self.spent_cents

    @abstractmethod
    def take_terms(self, terms: Recruiting) -> None:
        """Become the kind of account that these terms describe."""

    def fail_next(self, operation: str, *faults: Fault | None) -> None:
        """Plan the next calls of an operation. None lets one through."""
        self._planned[operation].extend(faults)

    def new_id(self, alphabet: str, length: int) -> str:
        return "".join(self._random.choices(alphabet, k=length))

    def transfer(self, turn_id: str, kind: str, cents: int, fee_cents: int) -> None:
        self.transfers.append(Transfer(turn_id, kind, cents, fee_cents))
        self.spent_cents += cents + fee_cents

    def tick(self) -> None:
        if timezone.now() >= self._ticked_at + timedelta(seconds=1):
            self._ticked_at = timezone.now()
            self.pass_time()

    @abstractmethod
    def pass_time(self) -> None:
        """End overdue work, and approve what nobody has reviewed in time."""

    def serve(self, request: Request) -> Reply | None:
        """None means that the connection is dropped."""
        with self.lock:
            self.tick()
            operation = self.operation(request)
            if operation is None:
                return self.worker_site(request)
            self.calls[operation] += 1
            planned = self._planned[operation]
            fault = planned.popleft() if planned else self.chaos(operation)
            if fault in (None, Fault.ERROR_AFTER, Fault.LOSE_REPLY):
                try:
                    reply = self.answer(operation, request)
                except Denied as denial:
                    reply = denial.reply
                if fault is None:
                    return reply
            if fault in (Fault.LOSE_REQUEST, Fault.LOSE_REPLY):
                return None
            return self.trouble(throttled=fault == Fault.THROTTLE)

    # The requester's side

    @abstractmethod
    def operation(self, request: Request) -> str | None:
        """The API operation's name, or None for a page of the workers' site."""

    @abstractmethod
    def answer(self, operation: str, request: Request) -> Reply: ...

    @abstractmethod
    def trouble(self, *, throttled: bool) -> Reply: ...

    # The workers' side

    @abstractmethod
    def worker_site(self, request: Request) -> Reply: ...

    @abstractmethod
    def new_worker(self) -> str: ...

    @abstractmethod
    def take_place(self, worker: str) -> Turn | None:
        """None if no place is open to this worker."""

    @abstractmethod
    def hand_in(self, turn: Turn, leave: Exit, *, seconds: float | None = None) -> None:
        """Follow the study's way out. `seconds` is the time that the work is said to have taken."""

    @abstractmethod
    def give_back(self, turn: Turn) -> None: ...


class _Server(ThreadingHTTPServer):
    def __init__(self, stand_in: StandIn) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.stand_in = stand_in
        self.crashes: list[Exception] = []
        self.connections: set[socket.socket] = set()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def _serve(self) -> None:
        address, length = urlsplit(self.path), int(self.headers.get("Content-Length", 0))
        headers = {name.lower(): value for name, value in self.headers.items()}
        query, body = dict(parse_qsl(address.query)), self.rfile.read(length)
        reply = None
        # A client that died while sending has made no request.
        if len(body) == length:
            try:
                reply = self.server.stand_in.serve(
                    Request(self.command, address.path, query, headers, body)
                )
            except Exception as error:
                self.server.crashes.append(error)
        if reply is None:
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": str(len(reply.body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST = do_PATCH = do_DELETE = _serve

    def log_message(self, format: str, *args: object) -> None:
        """Quiet: a rehearsal makes thousands of requests."""
