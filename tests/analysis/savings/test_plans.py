import json

import pytest
from typer.testing import CliRunner

from analysis.planning import power
from analysis.planning.request import PlanRequest
from analysis.savings.plans import apply_plan, plan_study
from evalsuite.cli import app
from evalsuite.core.errors import InputError
from surveys.payments.cost import estimate_cost
from surveys.simulate import simulate
from surveys.status import progress
from surveys.studies import change_state
from tests.factories import make_study, outputs_frame
from tests.researchers import Researcher, text

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def few_runs(monkeypatch):
    """These tests are about what is planned. test_power checks the figures."""
    simulate = power.simulate
    monkeypatch.setattr(power, "simulate", lambda *of, runs, rng: simulate(*of, runs=25, rng=rng))


def draft(**spec):
    defaults = {"kind": "pairwise", "systems": ("alpha", "beta"), "prompts": 200}
    return make_study(**defaults | spec, state="draft")


def test_the_plan_of_a_draft_has_its_size_its_pairs_and_its_price():
    recruiting = {"platform": "prolific", "minutes": 12, "reward": "3.00"}
    study = draft(systems=("a", "b", "c"), prompts=20, recruiting=recruiting)
    design = plan_study(PlanRequest(win_rate=0.8), study=study).to_json()["design"]

    assert (design["max_pages"], design["comparisons"]) == (180, 3)
    cost = estimate_cost(study)
    assert (design["expected_cents"], design["max_cents"]) == (cost.base_cents, cost.total_cents)


def test_a_pair_that_few_prompts_have_is_corrected_for_too():
    outputs = outputs_frame(prompts=20)
    sparse = outputs[(outputs["system"] != "gamma") | (outputs.index < 6)]
    plan = plan_study(PlanRequest(win_rate=0.8), study=draft(frame=sparse, baseline="alpha"))

    assert plan.to_json()["design"]["comparisons"] == 2


def test_applying_a_recommendation_gives_a_study_of_that_size():
    study = draft(prompts=500, stopping={"futility": 0.1})
    plan = plan_study(PlanRequest(win_rate=0.58), study=study)
    apply_plan(study, plan.changes())
    change_state(study, "open")

    assert progress(study).slots == plan.to_json()["recommended"]["max_pages"] < 500
    assert study.spec.stopping.futility == 0.1


def test_the_pages_button_applies_the_recommended_number_of_looks():
    study = draft(prompts=500, stopping={"looks": 2})
    ada = Researcher(study=study)
    page = ada.submit(f"/studies/{study.name}/plan/", having="win_rate", win_rate="0.58")
    ada.submit(f"/studies/{study.name}/plan/", having="looks", shown=page)

    study.reload()
    assert (study.spec.judges, study.spec.stopping.looks) == (1, 5)


def test_a_draft_with_too_few_prompts_is_told_how_many_more_it_needs():
    plan = plan_study(PlanRequest(win_rate=0.56), study=draft(prompts=12))

    needed = plan.plan.recommended.design.prompts - 12
    assert (plan.fits, f"needs {needed:,} more" in " ".join(plan.notes)) == (False, True)


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"win_rate": 0.6, "sd": 1}, "one kind of study"),
        ({"win_rate": 0.5}, "must be above 0.5"),
        ({"win_rate": 0.9, "ties": 0.5}, "With 50% ties"),
        ({"agreement": 0.9, "taste": 0.3}, "together at most 0.95"),
        ({"prompts": 10**9}, "Ask about fewer"),
        ({"prompts": 5, "looks": 3}, "at least 10 prompts"),
        ({"criterion": "quality"}, "Give the pilot too"),
    ],
)
def test_assumptions_that_cannot_hold_are_refused(stated, message):
    with pytest.raises(InputError, match=message):
        plan_study(PlanRequest(**stated))


def test_the_command_plans_from_a_file(tmp_path):
    rows = [
        f"p{k},{system},{3 + (k % 3) * (system == 'a') - k % 2}"
        for k in range(30)
        for system in "ab"
    ]
    (tmp_path / "pilot.csv").write_text("\n".join(["prompt,system,score", *rows]))
    done = CliRunner().invoke(app, ["power", "--pilot", str(tmp_path / "pilot.csv"), "--json"])

    plan = json.loads(done.stdout)
    assert (plan["assumptions"]["kind"], round(plan["assumptions"]["difference"], 9)) == (
        "likert",
        1,
    )
    assert plan["design"]["power"] == 1
    assert plan["recommended"]["max_pages"] < 60


def test_the_page_and_the_api_plan_from_a_pilot_that_the_user_may_see():
    study = draft(prompts=15, judges=2)
    ada, pilot = Researcher(study=study), simulate(study)

    page = ada.submit(
        f"/studies/{study.name}/plan/", having="win_rate", pilot=pilot.name, win_rate="0.6"
    )
    assert "30 comparisons on quality by simulated raters" in text(page)
    assert pilot.events.get().detail == "plan"

    path = f"/api/plans?of={study.name}&pilot={pilot.name}"
    assert ada.send(path, {"win_rate": 0.6}).json()["design"]["prompts"] == 15
    assert Researcher("bob").send(f"/api/plans?pilot={pilot.name}").status_code == 404
