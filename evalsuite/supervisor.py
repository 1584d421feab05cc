"""Run the web server, the worker and the scheduler as child processes, and keep them alive."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from evalsuite.core.addresses import DEFAULT_PORT
from evalsuite.core.errors import InputError

logger = logging.getLogger(__name__)

PARENT_VARIABLE = "EVALSUITE_SUPERVISOR"
RESTART_DELAY_SECONDS = 1.0
STOP_GRACE_SECONDS = 5.0
START_TIMEOUT_SECONDS = 120.0


class Child:
    """One `evalsuite` command, in a process group of its own so that it can be stopped whole."""

    def __init__(self, arguments: Sequence[str], env: Mapping[str, str]) -> None:
        self.arguments = arguments
        self.env = {**os.environ, **env, PARENT_VARIABLE: "1"}
        self.process = self._start()

    def _start(self) -> "subprocess.Popen[bytes]":
        # -P keeps the working folder, and any analysis.py in it, off the import path.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "evalsuite", *self.arguments],
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            process_group=0,
        )

    def revive(self) -> None:
        if (code := self.process.poll()) is not None:
            logger.warning("The %s stopped (status %s); starting it again", self.arguments[0], code)
            self.kill()
            self.process = self._start()

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.process.communicate()


@contextmanager
def running(
    *commands: Sequence[str], env: Mapping[str, str] | None = None
) -> Iterator[list[Child]]:
    children: list[Child] = []
    try:
        children.extend(Child(command, env or {}) for command in commands)
        yield children
    finally:
        for child in children:
            child.process.terminate()
        deadline = time.monotonic() + STOP_GRACE_SECONDS
        for child in children:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(max(0, deadline - time.monotonic()))
            child.kill()


def die_with_supervisor() -> None:
    """In a child: stop when the supervisor does, even by `kill -9`, so that the port comes free."""
    if not os.environ.pop(PARENT_VARIABLE, ""):
        return

    def watch() -> None:
        os.read(0, 1)  # Returns when the supervisor's end of the pipe closes.
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def check_port(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}. "
            "Choose another with --port or --host."
        ) from error


def free_port(host: str) -> int:
    for port in range(DEFAULT_PORT, DEFAULT_PORT + 100):
        with suppress(InputError):
            check_port(host, port)
            return port
    raise InputError(f"No port near {DEFAULT_PORT} is free. Choose one with --port.")


def serve(*, host: str, port: int, on_ready: Callable[[str], None]) -> None:
    """Run everything until interrupted. `on_ready` gets the address once it answers."""
    from django.conf import settings
    from django.db import connection

    connection.close()
    local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    address = f"http://[{local}]:{port}" if ":" in local else f"http://{local}:{port}"
    (settings.HOME / "address").write_text(address)

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As `nohup` leaves SIGHUP.
            signal.signal(number, lambda *_: stop.set())
    web = ["web", "--host", host, "--port", str(port)]
    with running(web) as (server,):
        _wait_for_answer(server, local, port, stop)
        on_ready(settings.PUBLIC_URL or address)
        with running(["worker"], ["scheduler"]) as others:
            while not stop.wait(RESTART_DELAY_SECONDS):
                for child in (server, *others):
                    child.revive()


def _wait_for_answer(server: Child, host: str, port: int, stop: threading.Event) -> None:
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while not stop.wait(0.05):
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            return
        if server.process.poll() is not None or time.monotonic() > deadline:
            raise InputError("The web server did not start. Its messages are above.")
