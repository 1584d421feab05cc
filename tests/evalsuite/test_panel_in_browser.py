"""The panel as a whole: a first study, accessibility, and users' text in charts."""

import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from analysis.reporting import store_report
from benchmarks._pages import crawl
from evalsuite.accounts.users import ensure_first_account
from evalsuite.core.models import Job
from tests.axe import assert_accessible
from tests.evalsuite.test_markup import HOSTILE, hostile_studies
from tests.factories import fill_study, make_study, outputs_frame
from tests.researchers import Researcher


def watch(page, live_server):
    """Collect what should never happen: an error, a broken policy, a dialog, a foreign request."""
    faults = []
    page.on("console", lambda note: note.type == "error" and faults.append(note.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    ours = (live_server.url, "data:", "blob:")
    page.on("request", lambda sent: sent.url.startswith(ours) or faults.append(sent.url))
    return faults


def test_from_upload_to_report_through_the_panel_alone(page, live_server, tmp_path):
    """Each page on the way is checked by axe-core, in light and in dark."""
    outputs_frame(prompts=2).to_csv(tmp_path / "First try.csv", index=False)
    name, password = ensure_first_account()
    faults = watch(page, live_server)

    def press(label, role="button"):
        with page.expect_navigation():
            page.get_by_role(role, name=label, exact=True).first.click()
        assert_accessible(page)

    page.goto(live_server.url)
    assert_accessible(page)
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    press("Sign in")
    press("Upload outputs", "link")
    page.get_by_label("Your systems’ outputs").set_input_files(tmp_path / "First try.csv")
    press("Continue")
    page.get_by_label("Stories, on a scale").check()
    press("Make the draft")
    page.get_by_label("Judges").fill("1")
    press("Save and continue")
    page.get_by_label("Instructions", exact=True).fill("Ignore the spelling.")
    press("Save and continue")
    page.get_by_label("Statement about prompt 1").fill("It is a prompt.")
    page.get_by_label("Answer for prompt 1").select_option("true")
    press("Save and continue")

    with page.expect_popup() as opened:
        page.get_by_role("button", name="Preview as a rater").click()
    opened.value.get_by_text("Ignore the spelling.").wait_for()
    press("Open the study")

    rater = page.context.browser.new_page()
    rater.goto(page.locator(".link-box code").inner_text())
    rater.get_by_role("button", name="Start").click()
    for number in (1, 2):
        rater.get_by_text(f"Page {number} of 2").first.wait_for()
        for story in rater.locator(".rated").all():
            score = 5 - int(re.search(r"Story \d\.(\d)", story.inner_text())[1])
            for button in story.locator(f'[value="{score}"]').all():
                button.check()
        for answer in rater.locator('[name="check"][value="true"]').all():
            answer.check()
        rater.get_by_role("button", name="Save and continue").click()
    rater.get_by_text("You have finished").wait_for()
    rater.close()

    page.reload()
    for tab in ("Raters", "Attention checks", "Items", "Prompt 0", "Overview"):
        press(tab, "link")
    press("See the report")
    assert page.locator(".chart .ytick").all_text_contents() == ["alpha", "beta", "gamma"] * 2
    page.get_by_role("link", name="Open the full report").click()
    page.locator(".main-svg").first.wait_for()
    assert page.evaluate("origin") == "null"
    assert faults == []


def test_users_text_stays_text_in_charts_and_the_other_pages_are_accessible(page, live_server):
    ada = Researcher(admin=True)
    report = hostile_studies(ada)
    ada.sign_in(page, live_server)
    faults = watch(page, live_server)

    page.goto(f"{live_server.url}/studies/s/reports/{report.pk}/")
    assert page.locator(".chart .ytick").first.text_content().startswith(HOSTILE[:15])
    page.locator(".chart .point").first.hover(force=True)
    assert page.locator(".hovertext").text_content().startswith(HOSTILE)
    assert page.locator(".pwn, .chart a").count() == 0

    page.set_viewport_size({"width": 390, "height": 800})
    rater, job = report.study.raters.first(), Job.objects.get()
    in_study = [
        "",
        f"raters/{rater.pk}/",
        "invitations/",
        "reports/",
        "team/",
        "activity/",
        "settings/",
    ]
    for path in [
        *(f"studies/s/{end}" for end in in_study),
        "",
        f"jobs/{job.pk}/",
        "account/",
        "import/",
    ]:
        page.goto(f"{live_server.url}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
        assert_accessible(page)

    page.goto(f"{live_server.url}/api/docs")
    page.get_by_text("/api/studies/{study}/open").wait_for()
    assert faults == []


def test_no_page_makes_more_queries_for_a_larger_study(db):
    def queries(name, **size):
        ada = Researcher(name)
        study = make_study(name=name, owner=ada.user, checks=True, **size)
        store_report(fill_study(study))
        counts = {}
        for url, response, _ in list(crawl(ada, "/")):
            with CaptureQueriesContext(connection) as made:
                ada.get(url)
            counts[response.resolver_match.view_name] = len(made)
        return counts

    small, large = queries("small", prompts=2, judges=2), queries("large", prompts=7, judges=4)

    assert len(small) > 15
    assert [name for name in small if large[name] > small[name]] == []
