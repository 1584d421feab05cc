"""Pearmut, set up with the same study and driven by the same client."""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks._crowd import Connection
from benchmarks._peers import PEERS
from benchmarks._services import Service
from benchmarks._studies import CRITERIA, stories

RELEASE = "pearmut==1.1.6"


def _programs() -> Path:
    """Its own environment, on our Python so that the interpreter favours neither side.

    It declares Python 3.12, but the server runs on 3.11.
    """
    programs = PEERS / "pearmut" / "bin"
    if not (programs / "pearmut").exists():
        pip = [str(programs / "python"), "-m", "pip", "install", "--quiet"]
        for command in (
            [sys.executable, "-m", "venv", str(programs.parent)],
            [*pip, "fastapi", "uvicorn", "wonderwords", "typst", "scipy"],
            [*pip, "--no-deps", "--ignore-requires-python", RELEASE],
        ):
            subprocess.run(command, check=True, stdout=sys.stderr)
    return programs


@contextmanager
def serving(*, prompts: int, judges: int, raters: int, pool: bool) -> Iterator[Service]:
    programs = _programs()
    documents = [
        [{"item_id": str(number), "src": prompt, "tgt": texts}]
        for number, (prompt, texts) in enumerate(stories(prompts))
    ] * judges  # It has no quota, so each judge needs a copy.
    campaign = {
        "campaign_id": "study",
        "info": {
            "assignment": "single-stream" if pool else "task-based",
            "protocol": "DA",
            "sliders": [{"name": name, "min": 1, "max": 5, "step": 1} for name in CRITERIA],
            "users": [f"rater{number}" for number in range(raters)],
        },
        "data": documents if pool else [documents[first::raters] for first in range(raters)],
    }
    server = Service()
    (server.folder / "campaign.json").write_text(json.dumps(campaign))
    add = [str(programs / "pearmut"), "add", "campaign.json"]
    subprocess.run(add, cwd=server.folder, check=True, capture_output=True)
    # `pearmut run` would listen on every interface.
    address = ["--host", "127.0.0.1", "--port", server.port, "--log-level", "warning"]
    server.command = [programs / "uvicorn", "pearmut.app:app", *address]
    server.listens = True
    with server:
        yield server


async def rate(port: int, *, raters: int, seconds: float) -> int:
    """Rate until the campaign is done or the time is up. Returns the pages saved."""
    deadline = time.monotonic() + seconds

    async def take_part(name: str) -> int:
        connection, saved = Connection(port), 0

        async def post(path: str, **fields: object) -> str:
            body = json.dumps({"campaign_id": "study", "user_id": name, **fields}).encode()
            return await connection.request(path, body, kind="application/json")

        while time.monotonic() < deadline:
            item = json.loads(await post("/get-next-item"))
            if item["status"] != "ok":
                break
            scores = {"sliders": dict.fromkeys(CRITERIA, 3)}
            annotation = [dict.fromkeys(item["payload"][0]["tgt"], scores)]
            index = item["info"]["item_i"]
            await post("/log-response", item_i=index, payload={"annotation": annotation})
            saved += 1
        connection.close()
        return saved

    return sum(await asyncio.gather(*(take_part(f"rater{number}") for number in range(raters))))
