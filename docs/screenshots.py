"""Remake docs/images from the sample study: `.venv/bin/python docs/screenshots.py`."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from playwright.sync_api import Page, sync_playwright

from evalsuite.home import prepare
from evalsuite.packages import fixtures_folder

IMAGES = Path(__file__).parent / "images"
#: What the simulated raters think of each system.
QUALITY = {"planner": 1.1, "baseline": 0.1, "looper": -0.4, "drifter": -1.0}


def seed() -> tuple[str, tuple[str, str]]:
    """An open study and its simulated rehearsal. Return the raters' link and a login."""
    from evalsuite.accounts.users import add_user
    from surveys.models import Study
    from surveys.simulate import Crowd, planted_opinion, simulate
    from surveys.studies import change_state, clone_study, create_from_file

    user, password = add_user("researcher")
    study = create_from_file(fixtures_folder() / "likert.yaml", owner=user)
    clone_study(study, name="next-study", owner=user)
    simulate(study, Crowd(opinion=planted_opinion(QUALITY)))
    change_state(study, Study.State.OPEN)
    return study.entry_path, (user.username, password)


@contextmanager
def serving() -> Iterator[str]:
    with ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler) as server:
        server.set_app(WSGIHandler())
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def shoot_rater(page: Page, entry_path: str) -> None:
    page.goto(entry_path)
    page.get_by_role("button", name="Start").click()
    for place, score in enumerate("43"):
        page.locator(".rated fieldset").nth(place).locator(f'[value="{score}"]').check()
    page.mouse.move(0, 0)
    page.evaluate("scrollTo(0, 0)")
    page.screenshot(path=IMAGES / "rater.png")


def shoot_panel(page: Page, name: str, password: str) -> None:
    page.goto("/studies/next-study/")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_text("Ready to open?").wait_for()
    page.screenshot(path=IMAGES / "panel.png")

    page.set_viewport_size({"width": 1280, "height": 1042})
    page.goto("/")
    page.get_by_role("button", name="Report").click()
    page.get_by_role("link", name="Open the full report").click()
    page.wait_for_url("**/full/")
    page.locator(".main-svg").first.wait_for()
    page.screenshot(path=IMAGES / "report.png")


def main() -> None:
    with TemporaryDirectory() as home:
        os.environ["EVALSUITE_HOME"] = home
        os.environ.pop("DATABASE_URL", None)
        prepare()
        entry_path, login = seed()
        with serving() as address, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(
                base_url=address, viewport={"width": 1280, "height": 760}, reduced_motion="reduce"
            )
            page.set_default_timeout(120_000)
            shoot_rater(page, entry_path)
            shoot_panel(page, *login)


if __name__ == "__main__":
    main()
