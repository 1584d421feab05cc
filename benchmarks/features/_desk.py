"""A researcher's desk: a scratch home, its running server, and a stopwatch on each interface."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx

from benchmarks._services import Evalsuite, wait_until
from benchmarks._studies import Home, scratch_home


@dataclass
class Desk:
    home: Home
    #: Signed in to the panel as an administrator. It follows redirects.
    browser: httpx.Client
    #: Holds that administrator's token, and its paths start at /api/.
    api: httpx.Client
    seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def timing(self, feature: str, interface: str) -> Iterator[None]:
        """`interface` is cli, panel, api or python."""
        started = time.perf_counter()
        yield
        self.seconds[f"{feature}.{interface}"] = time.perf_counter() - started

    def command(self, feature: str, *arguments: object) -> str:
        """Time a whole command, start-up included."""
        with self.timing(feature, "cli"):
            return self.home.run(*arguments)

    def submit(self, path: str, **request: Any) -> httpx.Response:
        """Post one of the panel's forms."""
        token = {"X-CSRFToken": self.browser.cookies["evalsuite_csrf"]}
        return self.browser.post(path, headers=token, **request)

    def finish_jobs(self) -> None:
        """Wait until the server's worker has done every job, none of which may fail."""

        def states() -> set[str]:
            return {state for (state,) in self.home.query("SELECT DISTINCT state FROM core_job")}

        wait_until(lambda: not states() & {"queued", "running"}, seconds=1800, what="the jobs")
        if "failed" in states():
            raise RuntimeError(self.home.query("SELECT error FROM core_job WHERE state = 'failed'"))

    def last_job_result(self) -> Any:
        return json.loads(self.home.query("SELECT result FROM core_job ORDER BY id")[-1][0])


def expect(worked: object, what: object) -> None:
    """A time counts only if the call did its work."""
    if not worked:
        raise RuntimeError(f"This did not work: {what}")


def expect_equal(found: object, wanted: object) -> None:
    expect(found == wanted, f"expected {wanted}, but found {found}")


def _refuse_failure(response: httpx.Response) -> None:
    if response.is_error:
        raise RuntimeError(f"{response.url}: {response.status_code}\n{response.read()[:2000]!r}")


@contextmanager
def open_desk(**env: str) -> Iterator[Desk]:
    """`evalsuite serve` as it comes, with the panel loaded."""
    options: dict[str, Any] = {"timeout": 1800, "event_hooks": {"response": [_refuse_failure]}}
    with scratch_home(**env) as home:
        password = home.run("user", "add", "researcher", "--admin").split()[-1]
        bearer = {"Authorization": f"Bearer {home.run('token', 'add', 'researcher').strip()}"}
        with (
            Evalsuite("serve", env=home.env) as server,
            httpx.Client(base_url=server.url, follow_redirects=True, **options) as browser,
            httpx.Client(base_url=f"{server.url}/api/", headers=bearer, **options) as api,
        ):
            desk = Desk(home, browser, api)
            login = browser.get("/").url.path
            desk.submit(login, data={"username": "researcher", "password": password})
            yield desk


def by_size(measure: Callable[[int], Desk], *, small: int, large: int | None) -> dict[str, object]:
    """`measure` returns the desk that it used. Keys are `feature.interface.small` or `.large`."""
    figures: dict[str, object] = {}
    for label, size in {"small": small, "large": large}.items():
        if size is not None:
            figures |= {f"{key}.{label}": seconds for key, seconds in measure(size).seconds.items()}
    return dict(sorted(figures.items()))


def at_sizes(
    measure: Callable[[Desk, int], None], *, small: int, large: int | None
) -> dict[str, object]:
    """Run `measure` at a new desk, as it comes, for each size."""

    def at_new_desk(size: int) -> Desk:
        with open_desk() as desk:
            measure(desk, size)
        return desk

    return by_size(at_new_desk, small=small, large=large)
