from analysis.savings.schedule import take_due_looks
from surveys.models import Study
from surveys.simulate import Crowd, fill, planted_opinion
from tests.axe import assert_accessible
from tests.factories import make_study
from tests.researchers import Researcher


def test_a_planned_sequential_study_is_opened_and_stops_early(page, live_server):
    study = make_study(kind="pairwise", systems=("alpha", "beta"), prompts=500, state="draft")
    Study.objects.filter(pk=study.pk).update(mode=Study.Mode.SIMULATED)
    Researcher(study=study).sign_in(page, live_server)

    def press(label, role="button"):
        with page.expect_navigation():
            page.get_by_role(role, name=label, exact=True).first.click()

    page.goto(f"{live_server.url}/studies/{study.name}/")
    press("Power and cost", "link")
    page.get_by_label("Win rate to find").fill("0.58")
    press("Work it out")
    assert_accessible(page, schemes=["light"])
    press("Use the recommended design")
    press("Open the study")
    assert "at one of 5 planned looks" in page.locator("#rule").inner_text()

    study.reload()
    most = study.slots.count()
    fill(study, Crowd(careless=0, opinion=planted_opinion({"alpha": 0.5, "beta": -0.5})))
    take_due_looks()

    press("See the looks", "link")
    assert "settled" in page.get_by_role("row", name="alpha against beta").inner_text()
    assert_accessible(page, schemes=["light"])
    assert study.judgments.count() < most / 2
    assert not study.slots.filter(state__in=["open", "waiting"]).exists()
