"""Pages per second for 50 raters over HTTP, beside Pearmut, and CPU per page as studies grow.

A page is five 250-word outputs on two criteria. Our side runs `evalsuite serve` as it comes:
SQLite, a synced commit for each page, live assignment and attention checks. Its time includes
each rater's arrival and instructions.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from statistics import median
from typing import Any

import psutil

from benchmarks._crowd import Page, Tally, take_part
from benchmarks._services import Evalsuite, Service, wait_until
from benchmarks._studies import Home, careful, scratch_home
from benchmarks.rating import pearmut

RATERS = 50
JUDGES = 3
PEER_SECONDS = 12
SCALING_PAGES = 900


@dataclass(frozen=True)
class Speed:
    pages_per_second: float
    cpu_ms_per_page: float


def run(*, quick: bool) -> dict[str, object]:
    repeats = 3 if quick else 5
    figures: dict[str, object] = {"raters": RATERS, "repeats": repeats}
    with scratch_home() as home, Evalsuite("serve", env=home.env) as server:
        _ours(home, server, name="warm-up", prompts=20)
        for prompts in (110, 1100):
            runs: dict[str, list[Speed]] = {"ours": [], "pool": [], "fixed": []}
            for repeat in range(repeats):
                runs["ours"].append(
                    _ours(home, server, name=f"s{prompts}-{repeat}", prompts=prompts)
                )
                runs["fixed"].append(_peer(prompts=prompts, pool=False))
                if prompts == 110 or repeat == 0:
                    runs["pool"].append(_peer(prompts=prompts, pool=True))
            rates = {side: median(s.pages_per_second for s in runs[side]) for side in runs}
            for side, speeds in runs.items():
                figures[f"{side}_{prompts}_pages_per_second"] = rates[side]
                figures[f"{side}_{prompts}_cpu_ms"] = median(s.cpu_ms_per_page for s in speeds)
            figures[f"vs_pool_{prompts}"] = rates["ours"] / rates["pool"]
            figures[f"vs_fixed_{prompts}"] = rates["ours"] / rates["fixed"]
    return figures | _scaling(slots=100_000 if quick else 1_000_000, repeats=repeats)


def _scaling(*, slots: int, repeats: int) -> dict[str, object]:
    """CPU per page in a database of 1,000 slots, and in one of many, on texts of equal length."""

    def cpu_ms(home: Home, server: Service, entry_path: str) -> float:
        return _measure(server, lambda: _rate(server, entry_path, SCALING_PAGES)).cpu_ms_per_page

    with (
        scratch_home() as small,
        scratch_home() as large,
        Evalsuite("web", env=small.env) as small_server,
        Evalsuite("web", env=large.env) as large_server,
    ):
        shape: dict[str, Any] = {"words": 50, "judges": 10, "pages_per_rater": 1000}
        large_path = large.open_study("large", prompts=slots // 10, **shape)
        pairs = [
            (
                cpu_ms(small, small_server, small.open_study(f"s{k}", prompts=100, **shape)),
                cpu_ms(large, large_server, large_path),
            )
            for k in range(repeats + 1)
        ]
    few, many = (median(column) for column in zip(*pairs[1:], strict=True))
    return {
        "many_slots": slots,
        "cpu_ms_1000_slots": few,
        "cpu_ms_many_slots": many,
        "cpu_growth": many / few - 1,
    }


def _ours(home: Home, server: Service, *, name: str, prompts: int) -> Speed:
    entry_path = home.open_study(name, prompts=prompts, judges=JUDGES, pages_per_rater=prompts)
    speed = _measure(server, lambda: _rate(server, entry_path, prompts * JUDGES))
    status = home.ask("study", "status", name)
    if not status["valid"] == status["slots"] == prompts * JUDGES:
        raise RuntimeError(f"The study did not fill exactly: {status}")
    return speed


def _peer(*, prompts: int, pool: bool) -> Speed:
    with pearmut.serving(prompts=prompts, judges=JUDGES, raters=RATERS, pool=pool) as server:
        return _measure(
            server, lambda: pearmut.rate(server.port, raters=RATERS, seconds=PEER_SECONDS)
        )


async def _rate(server: Service, entry_path: str, pages: int) -> int:
    turns = iter(range(pages))

    def behaviour(page: Page) -> dict[str, str] | None:
        return None if next(turns, None) is None else careful(page)

    tally = Tally([], [])
    await asyncio.gather(
        *(take_part(server.port, entry_path, behaviour, tally) for _ in range(RATERS))
    )
    return len(tally.saved)


def _measure(server: Service, crowd: Callable[[], Coroutine[Any, Any, int]]) -> Speed:
    wait_until(lambda: _is_idle(server), what="the server to finish starting")
    cpu, started = _cpu_seconds(server), time.perf_counter()
    pages = asyncio.run(crowd())
    seconds = time.perf_counter() - started
    return Speed(pages / seconds, 1000 * (_cpu_seconds(server) - cpu) / pages)


def _is_idle(server: Service) -> bool:
    before = _cpu_seconds(server)
    time.sleep(0.3)
    return _cpu_seconds(server) - before < 0.03


def _cpu_seconds(server: Service) -> float:
    total = 0.0
    for process in server.family():
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total
