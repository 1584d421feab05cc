from urllib.parse import urlsplit

import pytest

from surveys.status import progress

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_hit_is_finished_in_a_cross_site_frame_without_cookies(
    mturk, page, live_server, settings
):
    # The stand-in is on 127.0.0.1 and we are on localhost, which a browser takes for two sites.
    settings.PUBLIC_URL = live_server.url
    assert urlsplit(live_server.url).hostname != urlsplit(mturk.platform.url).hostname
    mturk.publish(spec={"judges": 1, "checks": False}, review_hours=0)
    frame = page.frame_locator("iframe")

    page.goto(mturk.platform.url)
    frame.get_by_text("Accept the task to begin").wait_for()
    assert not mturk.study.raters.exists()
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

    assert page.context.cookies() == []
    assert progress(mturk.study).valid == 2 and mturk.paid("reward") == [200]
