"""A loopback server that speaks OpenAI's chat completions protocol, for tests and benchmarks."""

import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from typing import Any, Self

Request = dict[str, Any]


def ramble(request: Request) -> str:
    """A seeded text that is longer at a higher temperature."""
    rng = Random(request["seed"])
    count = 2 + rng.randrange(10) + round(20 * request["temperature"])
    return " ".join(f"w{rng.randrange(500)}" for _ in range(count))


class _Handler(BaseHTTPRequestHandler):
    server: "ChatServer"

    def do_POST(self) -> None:
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append({"path": self.path, "key": self.headers["Authorization"], **request})
        if server.replies:
            status, headers, body = server.replies.pop(0)
        else:
            choices = [{"message": {"role": "assistant", "content": server.answer(request)}}]
            reply = {"model": "toy-2026", "system_fingerprint": "fp_1", "choices": choices}
            status, headers, body = 200, {}, json.dumps(reply)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body.encode())}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args: object) -> None:
        pass


class ChatServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, answer: Callable[[Request], str | None] = ramble) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.model = f"toy@{self.url}"
        self.requests: list[Request] = []
        #: (status, headers, body) to send before any ordinary answer.
        self.replies: list[tuple[int, dict[str, str], str]] = []
        self.answer = answer

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()
