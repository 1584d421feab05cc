import pandas as pd
import pytest
from playwright.sync_api import expect

from evalsuite.packages import fixtures_folder
from surveys.export import export_frame
from surveys.status import progress
from surveys.studies import State, change_state, create_from_file
from tests.axe import assert_accessible
from tests.factories import make_study

pytestmark = pytest.mark.django_db(transaction=True)
expect.set_options(timeout=60_000)


def opened(name):
    study = create_from_file(fixtures_folder() / name)
    change_state(study, State.OPEN)
    return study


def start(page, live_server, study):
    page.goto(live_server.url + study.entry_path)
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("Page 1 of")).to_be_visible()


def pass_check(page, study):
    answer = study.checks.get(statement=page.locator(".check q").inner_text()).answer
    page.get_by_role("radio", name=str(answer)).check()


@pytest.mark.parametrize("scripts", [True, False])
def test_a_likert_study_is_completed_with_or_without_scripts(browser, live_server, scripts):
    study = opened("likert.yaml")
    best = set(study.outputs.filter(system="planner").values_list("text", flat=True))
    page = browser.new_page(java_script_enabled=scripts, reduced_motion="reduce")
    start(page, live_server, study)

    for number in range(1, 7):
        expect(page.get_by_text(f"Page {number} of 6")).to_be_visible()
        for card in page.locator(".rated").all():
            score = 5 if card.locator(".prose").inner_text() in best else 2
            for radio in card.locator(f"input[value='{score}']").all():
                radio.dispatch_event("click")
        pass_check(page, study)
        page.get_by_role("button", name="Save and continue").click()

    expect(page.get_by_text("You have finished")).to_be_visible()
    means = export_frame(study).query("not excluded").groupby("system")["score"].mean()
    assert means.to_dict() == {"baseline": 2, "drifter": 2, "looper": 2, "planner": 5}


def test_a_pairwise_study_is_completed_on_a_phone(page, live_server):
    study = opened("pairwise.yaml")
    plain = set(study.outputs.filter(system="baseline").values_list("text", flat=True))
    page.set_viewport_size({"width": 390, "height": 844})
    start(page, live_server, study)

    for number in range(1, 9):
        expect(page.get_by_text(f"Page {number} of 8")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        side = "A" if page.locator(".output .prose").first.inner_text() in plain else "B"
        page.get_by_role("radio", name=f"Text {side}").check()
        page.get_by_role("radio", name="4").check()
        pass_check(page, study)
        page.get_by_role("button", name="Save and continue").click()

    expect(page.get_by_text("You have finished")).to_be_visible()
    rows = export_frame(study)[["winner", "confidence", "excluded"]].to_numpy().tolist()
    assert rows == [["baseline", 4, False]] * 8


def test_a_study_is_rated_by_keyboard_alone(page, live_server):
    study = make_study(prompts=1, checks=True, criteria=[{"name": "q", "scale": [-2, 10]}])
    page.goto(live_server.url + study.entry_path)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Page 1 of 1")).to_be_visible()
    check_first = page.locator("fieldset").first.evaluate("group => group.matches('.check')")

    page.keyboard.type("t" * check_first + "107")
    page.keyboard.press("Backspace")
    page.keyboard.type("8-2" + "t" * (not check_first))
    page.keyboard.press("Enter")

    expect(page.get_by_text("You have finished")).to_be_visible()
    assert study.judgments.valid().get().answers == {"q": [10, 8, -2]}


def test_answers_survive_a_gap_a_reload_and_a_dropped_connection(page, live_server):
    study = make_study()
    start(page, live_server, study)

    page.keyboard.type("45\n")
    expect(page.get_by_text("Please answer this question")).to_have_count(1)
    page.reload()
    expect(page.locator("input:checked")).to_have_count(2)

    page.context.set_offline(True)
    page.keyboard.type("1\n")
    expect(page.get_by_text("were not saved")).to_be_visible()
    page.context.set_offline(False)
    page.get_by_role("button", name="Save and continue").click()
    expect(page.get_by_text("Page 2 of 4")).to_be_visible()
    assert study.judgments.get().answers == {"quality": [4, 5, 1]}
    expect(page.locator("input:checked")).to_have_count(0)

    page.goto(live_server.url + study.entry_path)
    page.get_by_text("Go on where you left off").click()
    expect(page.get_by_text("Page 2 of 4")).to_be_visible()


def test_the_first_load_is_small_and_asks_nobody_else(page, live_server):
    study = make_study()
    responses = []
    page.on("response", lambda response: responses.append(response))

    page.goto(live_server.url + study.entry_path, wait_until="networkidle")

    assert len(responses) <= 5
    assert all(response.url.startswith(live_server.url) and response.ok for response in responses)
    assert sum(len(response.body()) for response in responses) <= 60_000


@pytest.mark.parametrize(("kind", "scheme"), [("likert", "light"), ("pairwise", "dark")])
def test_every_page_is_accessible_and_keeps_markup_as_text(page, live_server, kind, scheme):
    nasty = "<img src=x onerror=alert(1)></textarea>\"'{{7*7}}{% x %}"
    frame = pd.DataFrame(
        {"prompt": nasty, "system": ["a", "b"], "text": nasty, "check": nasty, "check_answer": True}
    )
    anchors = {"anchors": {1: nasty, 2: "Fair", 5: "Best"}} if kind == "likert" else {}
    study = make_study(
        frame=frame,
        kind=kind,
        title=nasty,
        criteria=[{"name": nasty, "definition": nasty} | anchors],
        consent=nasty,
        instructions=nasty,
        practice=[{"prompt": nasty, "outputs": [nasty, nasty], "feedback": nasty}],
        comprehension=[{"question": nasty, "options": [nasty, "No"], "answer": nasty}],
        questionnaire=[{"question": nasty}, {"question": "Level", "options": [nasty, "High"]}],
        final_comment=True,
    )
    page.emulate_media(color_scheme=scheme)
    page.goto(live_server.url + study.entry_path)

    for step in range(9):
        if step < 8:
            expect(page.locator("[name=step]")).to_have_value(str(step))
        else:
            expect(page.get_by_text("You have finished")).to_be_visible()
        assert_accessible(page)
        assert (page.locator("img").count(), page.title()) == (0, nasty)
        if step < 8:
            for group in page.locator("fieldset:has([type=radio])").all():
                group.locator("input").first.dispatch_event("click")
            page.locator(".actions button").first.click()

    assert progress(study).valid == 1
