import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks._services import Postgres, Redis

# Playwright runs an event loop in the test's thread, which Django mistakes for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public rating data sets, which is not part of the repository."""
    folder = os.environ.get("REFERENCE_DATA")
    if not folder:
        pytest.skip("set REFERENCE_DATA to the folder of public rating data sets")
    return Path(folder).resolve()


@pytest.fixture
def cli(tmp_path):
    """Run the real command in a new process, with `tmp_path` as its folder and a new home."""

    def run(*args, expect=0, env=None):
        done = subprocess.run(
            [sys.executable, "-P", "-m", "evalsuite", *map(str, args)],
            cwd=tmp_path,
            env={**os.environ, "EVALSUITE_HOME": str(tmp_path / "home"), **(env or {})},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == expect, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def postgres():
    """A throwaway server. `postgres.new_database()` gives the URL of an empty database."""
    if not Postgres.installed():
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture
def redis():
    if not Redis.installed():
        pytest.skip("Redis is not installed")
    with Redis() as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A laptop-sized browser tab. Use it with pytest-django's `live_server`."""
    context = browser.new_context(viewport={"width": 1366, "height": 768}, reduced_motion="reduce")
    context.set_default_timeout(60_000)
    yield context.new_page()
    context.close()


@pytest.fixture
def clock(monkeypatch):
    """`clock.advance(minutes=31)` moves Django's `timezone.now()` forward."""
    from django.utils import timezone

    class Clock:
        ahead = timedelta()

        def advance(self, **span):
            self.ahead += timedelta(**span)

    clock = Clock()
    monkeypatch.setattr(timezone, "now", lambda: datetime.now(UTC) + clock.ahead)
    return clock
