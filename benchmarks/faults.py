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
PROMPTS = 400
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


class Load:
    """Raters who fill one study after another, sending a page again until it is acknowledged."""

    def __init__(self, home: Home, port: int, threads: ThreadPoolExecutor) -> None:
        self.home, self.port, self.threads = home, port, threads
        self.tally, self.rng, self.items, self.pause = Tally([], []), Random(0), 0, 0.5
        self._begin()

    def _begin(self) -> None:
        name, self.items = f"s{self.items}", self.items + PROMPTS
        path = self.home.open_study(name, prompts=PROMPTS, words=20, pages_per_rater=PROMPTS)
        self.rating = self.threads.submit(asyncio.run, self._crowd(path))

    async def _crowd(self, path: str) -> None:
        def think() -> float:
            return self.rng.uniform(0, self.pause)

        await asyncio.gather(
            *(
                take_part(self.port, path, careful, self.tally, think=think, retries=600)
                for _ in range(RATERS)
            )
        )

    def wait_for_answers(self) -> None:
        wanted = len(self.tally.saved) + 5

        def arrived() -> bool:
            if self.rating.done():
                self.rating.result()
                self._begin()
            return len(self.tally.saved) >= wanted

        wait_until(arrived, what="raters to make progress")

    def finish(self) -> None:
        self.pause = 0
        self.rating.result()


def _trial(home: Home, database: Service | None, kills: int) -> dict[str, object]:
    home.rate_story()
    rng, killed = Random(0), Counter[str]()
    with Evalsuite("serve", env=home.env) as server, ThreadPoolExecutor() as threads:
        home.start_evolution(runs=3)
        wait_until(lambda: not _unfinished(home), what="the undisturbed job")
        load = Load(home, server.port, threads)
        for victim in ["worker", "web", *(["database"] if database else [])] * kills:
            if victim != "web":
                _wait_for_checkpoint(home)
            load.wait_for_answers()
            time.sleep(rng.uniform(0, 0.5))
            if database and victim == "database":
                database.kill()
                database.start()
            else:
                _kill_child(server, victim)
            killed[f"{victim}_kills"] += 1
        load.finish()
        wait_until(lambda: not _unfinished(home), what="the last job")
    return {**killed, **_audit_answers(home, load.tally, load.items), **_audit_jobs(home)}


def _unfinished(home: Home) -> list[tuple[object, ...]]:
    return home.query("SELECT checkpoint FROM core_job WHERE state IN ('queued', 'running')")


def _wait_for_checkpoint(home: Home) -> None:
    """Until a job is under way, and has got further than it had."""
    before = _unfinished(home)

    def has_moved() -> bool:
        now = _unfinished(home)
        if not now:
            home.start_evolution(runs=3)
        return bool(now) and now != before and now[0][0] is not None

    wait_until(has_moved, what="a job to make progress")


def _kill_child(server: Service, command: str) -> None:
    """Kill one of the supervisor's commands with all its processes."""
    family: list[psutil.Process] = []

    def found() -> bool:
        for child in psutil.Process(server.process.pid).children():
            with suppress(psutil.NoSuchProcess):  # The last victim may not be reaped yet.
                if command in child.cmdline():
                    family.extend([child, *child.children(recursive=True)])
        return bool(family)

    wait_until(found, what=f"the {command} to be running")
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _audit_answers(home: Home, tally: Tally, items: int) -> dict[str, object]:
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
        "items_off_quota": items - sum(count == JUDGES for count in per_item.values()),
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
