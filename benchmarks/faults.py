"""`kill -9` the web server, the worker and the database while raters and a job are at work.

Afterwards every acknowledged answer must be stored once, the quota must be exact, and each job
must have reached the result of one that nobody disturbed.
"""

import asyncio
import json
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

import psutil

from benchmarks._crowd import Tally, take_part
from benchmarks._services import Evalsuite, Postgres, Redis, Service, wait_until
from benchmarks._studies import CRITERIA, SYSTEMS, Home, careful, scratch_home

RATERS = 20
JUDGES = 3
# Short, so that the run does not spend its time waiting for orphans to be noticed.
QUICK_HEARTBEAT = {"EVALSUITE_HEARTBEAT_SECONDS": "0.2"}


def run(*, quick: bool) -> dict[str, object]:
    kills = 3 if quick else 20
    with scratch_home(**QUICK_HEARTBEAT) as home:
        default = _trial(home, None, kills)
    with Postgres() as postgres, Redis() as redis:
        services = {"DATABASE_URL": postgres.new_database(), "CELERY_BROKER_URL": redis.url}
        with scratch_home(**QUICK_HEARTBEAT, **services) as home:
            scaled = _trial(home, postgres, kills)
    trials = {"sqlite": default, "postgresql": scaled}
    return {f"{name}_{key}": value for name in trials for key, value in trials[name].items()}


def _trial(home: Home, database: Service | None, kills: int) -> dict[str, object]:
    home.rate_story()
    prompts = 150 * kills
    entry_path = home.open_study(
        "s", prompts=prompts, words=20, judges=JUDGES, pages_per_rater=9999
    )
    rng, tally, hurry = Random(0), Tally([], []), False

    async def crowd(port: int) -> None:
        def think() -> float:
            return 0 if hurry else rng.uniform(0, 2)

        await asyncio.gather(
            *(
                take_part(port, entry_path, careful, tally, think=think, retries=600)
                for _ in range(RATERS)
            )
        )

    with Evalsuite("serve", env=home.env) as server, ThreadPoolExecutor() as pool:
        home.start_evolution(runs=3)
        wait_until(lambda: not _unfinished(home), what="the undisturbed job")
        rating, killed = pool.submit(asyncio.run, crowd(server.port)), Counter[str]()
        for victim in ["worker", "web", *(["database"] if database else [])] * kills:
            _wait_for_work(home, tally)
            time.sleep(rng.uniform(0, 1.5))
            if database and victim == "database":
                database.kill()
                database.start()
            else:
                _kill_child(server, victim)
            killed[f"{victim}_kills"] += 1
        hurry = True
        rating.result()
        wait_until(lambda: not _unfinished(home), what="the last job")
    return {**killed, **_audit_answers(home, tally, prompts), **_audit_jobs(home)}


def _unfinished(home: Home) -> list[tuple[object, ...]]:
    return home.query("SELECT checkpoint FROM core_job WHERE state IN ('queued', 'running')")


def _wait_for_work(home: Home, tally: Tally) -> None:
    """Until answers are being saved again, and a job has got further than it had."""
    saved, before = len(tally.saved), _unfinished(home)

    def job_has_moved() -> bool:
        now = _unfinished(home)
        if not now:
            home.start_evolution(runs=3)
        return bool(now) and now != before and now[0][0] is not None

    wait_until(job_has_moved, what="a job to make progress")
    wait_until(lambda: len(tally.saved) > saved + 5, what="raters to make progress")


def _kill_child(server: Service, command: str) -> None:
    """Kill one of the supervisor's commands with all its processes."""
    (child,) = (p for p in psutil.Process(server.process.pid).children() if command in p.cmdline())
    for process in [child, *child.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _audit_answers(home: Home, tally: Tally, prompts: int) -> dict[str, object]:
    rows = home.query(
        """SELECT rater.key, CAST(judgment.answers AS text), judgment.item_id, judgment.counted
           FROM surveys_judgment judgment JOIN surveys_rater rater ON rater.id = judgment.rater_id
           WHERE rater.source = 'link'"""
    )
    stored = Counter((key, _scores(json.loads(answers))) for key, answers, _, _ in rows)
    told = Counter((path.split(".")[1], _scores_sent(form)) for path, form in tally.saved)
    per_item: dict[int, int] = defaultdict(int)
    for _, _, item, counted in rows:
        per_item[item] += counted
    return {
        "acknowledged": len(tally.saved),
        "failed_requests": tally.errors,
        "lost": (told - stored).total(),
        "doubled": (stored - told).total(),
        "items_off_quota": prompts - sum(count == JUDGES for count in per_item.values()),
    }


def _scores(answers: Mapping[str, list[int]]) -> tuple[int, ...]:
    return tuple(score for criterion in CRITERIA for score in answers[criterion])


def _scores_sent(form: Mapping[str, str]) -> tuple[int, ...]:
    fields = (f"score-{k}-{c}" for c in range(len(CRITERIA)) for k in range(len(SYSTEMS)))
    return tuple(int(form[field]) for field in fields)


def _audit_jobs(home: Home) -> dict[str, object]:
    jobs = home.query(
        """SELECT job.attempt, job.state, evolution.outcome FROM core_job job
           LEFT JOIN generation_storedevolution evolution ON evolution.job_id = job.id
           WHERE job.title LIKE 'Evolve%' ORDER BY job.id"""
    )
    undisturbed, *others = jobs
    return {
        "jobs": len(others),
        "job_resumptions": sum(attempt - 1 for attempt, _, _ in others),
        "jobs_with_another_result": sum(job[1:] != ("done", undisturbed[2]) for job in others),
    }
