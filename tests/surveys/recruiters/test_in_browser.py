import json
import shutil
from urllib.parse import urlsplit

import pytest

from surveys.status import progress

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def page(browser, tmp_path):
    """A tab in a profile that blocks all cookies, and with them web storage."""
    (tmp_path / "Default").mkdir()
    blocked = {"profile": {"default_content_setting_values": {"cookies": 2}}}
    (tmp_path / "Default" / "Preferences").write_text(json.dumps(blocked))
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    context = browser.browser_type.launch_persistent_context(
        tmp_path, executable_path=chromium, reduced_motion="reduce"
    )
    context.set_default_timeout(60_000)
    yield context.new_page()
    context.close()


def test_a_hit_is_finished_in_a_cross_site_frame_with_cookies_blocked(
    mturk, page, live_server, settings
):
    # The stand-in is on 127.0.0.1 and we are on localhost, which a browser takes for two sites.
    settings.PUBLIC_URL = live_server.url
    assert urlsplit(live_server.url).hostname != urlsplit(mturk.platform.url).hostname
    mturk.publish(spec={"judges": 1, "checks": False}, review_hours=0)
    frame, errors = page.frame_locator("iframe"), []
    page.on("pageerror", lambda error: errors.append(error))

    page.goto(mturk.platform.url)
    frame.get_by_text("Accept the task to begin").wait_for()
    assert not mturk.study.raters.exists()
    for document in page.frames:
        assert document.evaluate("document.cookie = 'a=1; SameSite=Lax', document.cookie") == ""
    page.get_by_role("button", name="Accept").click()
    frame.get_by_role("button", name="Start").click()
    for number in (1, 2):
        frame.get_by_text(f"Page {number} of 2").wait_for()
        for radio in frame.locator("input[type=radio][value='4']").all():
            radio.check(force=True)
        frame.get_by_role("button", name="Save and continue").click()
    frame.get_by_role("button", name="Return to the platform").click()
    frame.get_by_text("The HIT has been submitted").wait_for()
    mturk.sync()

    assert errors == []
    assert progress(mturk.study).valid == 2 and mturk.paid("reward") == [200]
