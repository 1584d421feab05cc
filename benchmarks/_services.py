"""Throwaway PostgreSQL, Redis and evalsuite servers on loopback, for benchmarks and tests."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil
import psycopg


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until(ready: Callable[[], object], *, seconds: float = 180, what: str = "") -> None:
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what or ready}")
        time.sleep(0.05)


class Service:
    """A process that we started, with its log in a folder of its own."""

    def __init__(
        self, command: Sequence[object] = (), *, env: Mapping[str, str] | None = None
    ) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="evalsuite-service-"))
        self.port = free_port()
        self.command = command
        self.options: dict[str, Any] = {"env": {**os.environ, **(env or {})}, "cwd": self.folder}
        self.listens = False

    def start(self) -> None:
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command)), stdout=log, stderr=log, **self.options
            )
        wait_until(self._ready, what=str(self.command))

    def _ready(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.command} stopped:\n{self.log}")
        return self.answers() if self.listens else True

    def answers(self) -> bool:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=1):
            return True
        return False

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    def family(self) -> list[psutil.Process]:
        """The process and all its descendants."""
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(self.process.pid)
            return [parent, *parent.children(recursive=True)]
        return []

    def kill(self) -> None:
        """`kill -9` of the whole family."""
        family = self.family() if self.process.poll() is None else []
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait()
        wait_until(lambda: not any(map(is_alive, family)), what="the killed processes to go")

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Redis(Service):
    @staticmethod
    def installed() -> bool:
        return shutil.which("redis-server") is not None

    def __init__(self) -> None:
        super().__init__()
        self.command = ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        self.listens = True
        self.url = f"redis://127.0.0.1:{self.port}/0"


class Postgres(Service):
    @staticmethod
    def _programs() -> Path | None:
        # Debian keeps the server's programs off the path.
        found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
        return next((Path(path).resolve().parent for path in found if path), None)

    @classmethod
    def installed(cls) -> bool:
        return cls._programs() is not None

    def __init__(self) -> None:
        super().__init__()
        programs, data = self._programs() or Path(), self.folder / "data"
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(self.folder, "nobody")
            self.options["user"] = "nobody"
        flags = [
            "--username=postgres",
            "--auth=trust",
            "--encoding=UTF8",
            "--locale=C",
            "--no-sync",
        ]
        initdb = [str(programs / "initdb"), str(data), *flags]
        subprocess.run(initdb, check=True, capture_output=True, **self.options)
        self.command = [
            programs / "postgres",
            "-D",
            data,
            "-p",
            self.port,
            "-h",
            "127.0.0.1",
            "-k",
            "",
        ]
        self.listens = True
        self._databases = 0

    def url(self, database: str = "postgres") -> str:
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def answers(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self.url(), connect_timeout=5):
            return True
        return False

    def new_database(self) -> str:
        self._databases += 1
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE db{self._databases}")
        return self.url(f"db{self._databases}")

    def __exit__(self, *details: object) -> None:
        # An immediate shutdown, unlike a kill, gives its shared memory back.
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        super().__exit__(*details)


class Evalsuite(Service):
    """`evalsuite serve`, `web`, `worker` or `scheduler`. `env` names its home."""

    def __init__(self, command: str, *arguments: object, env: Mapping[str, str]) -> None:
        super().__init__(env=env)
        self.listens = command in ("serve", "web", "demo")
        port = ["--port", self.port] if self.listens else []
        self.command = [sys.executable, "-P", "-m", "evalsuite", command, *port, *arguments]
        self.url = f"http://127.0.0.1:{self.port}"
