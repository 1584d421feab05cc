"""1,000 raters at once on one study of 1M slots, while a report and an evolution job run.

Two web processes and two Celery workers share PostgreSQL and Redis. A rater thinks for 5 to 15
seconds over each page, several times faster than anyone reads one.
"""

import asyncio
import time
from random import Random
from statistics import quantiles

from benchmarks._crowd import Page, Tally, take_part
from benchmarks._services import Evalsuite, Postgres, Redis, wait_until
from benchmarks._studies import Home, careful, scratch_home

JUDGES = 10
THINK_SECONDS = (5.0, 15.0)


def run(*, quick: bool) -> dict[str, object]:
    slots, raters, seconds = (100_000, 1000, 40) if quick else (1_000_000, 1000, 120)
    with Postgres() as postgres, Redis() as redis:
        services = {"DATABASE_URL": postgres.new_database(), "CELERY_BROKER_URL": redis.url}
        with scratch_home(**services) as home:
            home.rate_story()
            shape = {"words": 50, "judges": JUDGES, "pages_per_rater": 1000}
            entry_path = home.open_study("s", prompts=slots // JUDGES, **shape)
            with (
                Evalsuite("web", "--processes", 2, env=home.env) as web,
                Evalsuite("worker", "--concurrency", 1, env=home.env),
                Evalsuite("worker", "--concurrency", 1, env=home.env),
                Evalsuite("scheduler", env=home.env),
            ):
                home.start_evolution(runs=100)
                wait_until(
                    lambda: home.query(
                        "SELECT 1 FROM core_job WHERE done > 0 AND state = 'running'"
                    )
                )
                tally, reports = asyncio.run(_load(home, web.port, entry_path, raters, seconds))
                evolving = home.query(
                    "SELECT 1 FROM core_job WHERE state = 'running' AND title LIKE 'Evolve%'"
                )
            cuts = quantiles(tally.waits, n=100)
            return {
                "slots": slots,
                "raters": raters,
                "pages": len(tally.saved),
                "pages_per_second": len(tally.saved) / seconds,
                "errors": tally.errors,
                "p50_ms": 1000 * cuts[49],
                "p99_ms": 1000 * cuts[98],
                "reports_made": reports,
                "evolution_ran_throughout": bool(evolving),
                **_audit_quota(home, tally),
            }


async def _load(
    home: Home, port: int, entry_path: str, raters: int, seconds: float
) -> tuple[Tally, int]:
    rng, tally = Random(0), Tally([], [])
    deadline = time.monotonic() + seconds + sum(THINK_SECONDS)

    def behaviour(page: Page) -> dict[str, str] | None:
        return careful(page) if time.monotonic() < deadline else None

    async def rater() -> None:
        await asyncio.sleep(rng.uniform(0, 10))
        await take_part(
            port, entry_path, behaviour, tally, think=lambda: rng.uniform(*THINK_SECONDS), retries=3
        )

    async def reports() -> int:
        await asyncio.sleep(2 * THINK_SECONDS[1])
        made = 0
        while time.monotonic() < deadline:
            await asyncio.to_thread(home.run, "report", "s", "--out", "report.html")
            made += 1
        return made

    made, *_ = await asyncio.gather(reports(), *(rater() for _ in range(raters)))
    return tally, made or 0


def _audit_quota(home: Home, tally: Tally) -> dict[str, object]:
    items = home.query(
        """SELECT count(*), count(DISTINCT judgment.rater_id)
           FROM surveys_judgment judgment JOIN surveys_study study ON study.id = judgment.study_id
           WHERE study.name = 's' AND judgment.counted GROUP BY judgment.item_id"""
    )
    stored, filled = sum(count for count, _ in items), home.ask("study", "status", "s")["valid"]
    return {
        "quota_exact": stored == filled == len(tally.saved)
        and all(count == raters <= JUDGES for count, raters in items)
    }
