import pytest
from django.contrib.auth.models import User

from evalsuite.core.errors import InputError
from evalsuite.core.jobs import run_job
from evalsuite.core.models import Job
from generation import rounds
from generation.rounds import Finding, Kind, NoGain, Proposal
from surveys.models import Study
from surveys.payments.cost import estimate_cost
from surveys.studies import change_state, delete_study
from tests.factories import Person, fill_study, make_study

pytestmark = pytest.mark.django_db

#: What the toy kind does next.
SCRIPT = {}


def small_study(**options):
    return make_study(prompts=2, judges=1, **options)


def propose(run, current):
    if hook := SCRIPT.pop("while_proposing", None):
        hook()
    return Proposal(draft=lambda: small_study(state="draft"), notes=["A note."])


TOY = Kind("toys", assess=lambda current: Finding(SCRIPT.get("gain"), "Seen."), propose=propose)


@pytest.fixture(autouse=True)
def script():
    SCRIPT.clear()


def start(**limits):
    owner = User.objects.create_user("ada")
    study = small_study(owner=owner)
    return rounds.start_campaign(study, kind=f"{__name__}.TOY", params={}, owner=owner, **limits)


def finish_round(campaign):
    study = campaign.rounds.last().study
    change_state(study, Study.State.OPEN)
    fill_study(study)
    rounds.advance_here(campaign)
    return rounds.campaign_status(campaign)


def raising(error):
    def hook():
        raise error

    return hook


def test_a_full_study_starts_one_job_which_drafts_the_next_and_opens_nothing():
    campaign = start()
    person = Person(campaign.study)
    person.rate()
    rounds.advance_rounds()
    assert not Job.objects.exists()
    assert "1 of 2 pages" in rounds.campaign_status(campaign)["next"]

    person.rate()
    rounds.advance_rounds()
    rounds.advance_rounds()
    job = run_job(Job.objects.get().pk)
    rounds.advance_rounds()

    second = campaign.rounds.get(number=2).study
    assert (job.result["study"], second.state, Job.objects.count()) == (second.name, "draft", 1)
    assert second.memberships.get().user == campaign.owner
    assert "awaits your approval" in rounds.campaign_status(campaign)["next"]


def test_it_stops_at_the_round_limit():
    campaign = start(max_rounds=2)
    assert finish_round(campaign)["stopped"] is None
    SCRIPT["gain"] = True
    assert finish_round(campaign)["stopped"] == "It has reached its limit of 2 rounds."


def test_it_stops_when_raters_confirm_no_gain():
    campaign = start()
    finish_round(campaign)
    SCRIPT["gain"] = False
    status = finish_round(campaign)
    assert (status["stopped"][:7], len(status["rounds"])) == ("No gain", 2)


def test_it_stops_when_the_kind_sees_no_way_on():
    SCRIPT["while_proposing"] = raising(NoGain("nothing is left."))
    assert finish_round(start())["stopped"] == "No gain: nothing is left."


def test_a_round_that_would_pass_the_budget_is_not_kept():
    campaign = start(budget_pages=5)
    finish_round(campaign)
    assert "1 pages left, and the next round would take 2" in finish_round(campaign)["stopped"]
    assert Study.objects.count() == 2


def test_nor_is_one_that_could_cost_more_than_is_left():
    cost = estimate_cost(small_study())
    campaign = start(budget_cents=cost.base_cents + cost.total_cents)
    assert finish_round(campaign)["stopped"] is None
    assert "the next round could cost $" in finish_round(campaign)["stopped"]
    assert campaign.rounds.count() == 2


def test_a_failed_job_is_resumed_and_a_repeated_one_drafts_nothing_more():
    campaign = start()
    SCRIPT["while_proposing"] = raising(InputError("Out of ink."))
    with pytest.raises(InputError, match="Out of ink"):
        finish_round(campaign)
    assert "retry it to go on. Out of ink." in rounds.campaign_status(campaign)["next"]

    rounds.advance_here(campaign)
    Job.objects.update(state="queued")  # As after a crash just before the job was marked done.
    assert run_job(Job.objects.get().pk).state == "done"
    assert (campaign.rounds.count(), Study.objects.count()) == (2, 2)


def test_a_round_closed_with_no_judgments_finds_nothing():
    campaign = start()
    change_state(campaign.study, Study.State.CLOSED)

    with pytest.raises(InputError, match="no valid judgment"):
        rounds.advance_here(campaign)
    assert finish_round(campaign)["rounds"][0]["finding"] == "Seen."


def test_stopping_during_the_job_drafts_nothing():
    campaign = start()
    SCRIPT["while_proposing"] = lambda: rounds.stop_campaign(campaign)
    assert finish_round(campaign)["stopped"] == "The researcher stopped it."
    assert Study.objects.count() == 1


def test_deleting_the_draft_ends_the_rounds():
    campaign = start()
    finish_round(campaign)
    delete_study(campaign.rounds.last().study)
    rounds.advance_rounds()
    assert rounds.find_campaign(campaign.study.name).stopped == "The draft of round 2 was deleted."


@pytest.mark.parametrize("limits", [{"max_rounds": 1}, {"budget_pages": 2}, {"budget_cents": 1}])
def test_limits_that_allow_no_second_round_are_refused(limits):
    with pytest.raises(InputError, match="first study"):
        start(**limits)
