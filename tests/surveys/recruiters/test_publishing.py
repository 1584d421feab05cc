import logging
from datetime import timedelta

import pytest
from django.utils import timezone

from evalsuite.core.errors import InputError
from evalsuite.core.models import AuditEvent
from surveys.recruiters import audience, publishing
from surveys.recruiters.base import Claim, recruiter_for
from surveys.recruiters.credentials import check_credentials
from surveys.recruiters.models import Recruitment
from surveys.recruiters.stand_in import Fault
from surveys.recruiters.status import recruiting_status
from surveys.recruiters.sync import sync, sync_due, sync_study
from surveys.studies import change_state, delete_study
from tests.factories import make_study


def quote(study, **terms):
    return publishing.quote(study, publishing.terms_for(study, {"minutes": 10} | terms))


def listed(market):
    return market.platform.hits if market.name == "mturk" else market.platform.studies


def test_a_quote_shows_the_platforms_fee_and_publishes_nothing(market):
    study = make_study(state="draft", prompts=20)

    offer = quote(study, platform=market.name)

    fee = {"mturk": 40, "prolific": 86}[market.name]
    assert (offer.cost.reward_cents, offer.cost.fee_cents, offer.cost.raters) == (200, fee, 6)
    assert offer.budget_cents == (6 + offer.cost.reruns) * (200 + fee)
    assert dict(offer.rows())["Reward"] == "$2.00, or $12.00 an hour"
    assert "never been run" in offer.notices[0]
    with pytest.raises(InputError, match="Nothing was published"):
        publishing.publish(offer, confirmed_cents=offer.budget_cents - 1)
    study.reload()
    assert study.state == "draft" and not Recruitment.objects.exists() and not listed(market)


def test_publishing_twice_hires_once(market):
    study = make_study(state="draft")
    first, second = (quote(study, platform=market.name) for _ in range(2))
    publishing.publish(first, confirmed_cents=first.budget_cents)

    with pytest.raises(InputError, match="already published"):
        publishing.publish(second, confirmed_cents=second.budget_cents)


@pytest.mark.parametrize(
    ("endpoint", "site"),
    [("", "www"), ("https://mturk-requester-sandbox.us-east-1.amazonaws.com", "workersandbox")],
)
def test_amazons_endpoint_brings_the_closure_notice_and_its_own_host(
    db, monkeypatch, endpoint, site
):
    monkeypatch.setenv("EVALSUITE_MTURK_ENDPOINT", endpoint)
    study = make_study(state="draft")

    # A draft calls nothing.
    recruitment, _ = publishing.draft(study, publishing.terms_for(study, {"platform": "mturk"}))

    closed, untried = recruiter_for(recruitment).notices()
    assert "closed for good on 2026-09-30" in closed and "Use Prolific" in closed
    assert "never been run against a live service" in untried
    leave = recruiter_for(recruitment).exit(Claim("3AB", "A1"), "finished")
    assert leave.url == f"https://{site}.mturk.com/mturk/externalSubmit"


def test_terms_that_a_platform_cannot_take_are_refused(prolific):
    study = make_study(state="draft")
    with pytest.raises(InputError, match=r"at least \$8.00 an hour"):
        quote(study, platform="prolific", reward="1.00")
    with pytest.raises(InputError, match="reward"):
        quote(study, platform="prolific", reward="2.005")
    with pytest.raises(InputError, match="Choose a platform"):
        quote(study)
    prolific.platform.opening_cents = 500
    with pytest.raises(InputError, match=r"holds \$5.00, and the first raters cost \$8.58"):
        quote(study, platform="prolific")


def test_credentials_reach_no_log_message_or_row(market, monkeypatch, caplog):
    market.publish()
    secret = "very-secret-credential"
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "PROLIFIC_API_TOKEN"):
        monkeypatch.setenv(name, secret)

    with caplog.at_level(logging.DEBUG):
        [problem] = market.sync()

    assert "Check " in problem
    stored = [list(Recruitment.objects.values()), list(AuditEvent.objects.values())]
    assert secret not in f"{caplog.text} {stored} {recruiting_status(market.study)}"


def test_missing_credentials_are_named(market, monkeypatch):
    title = {"mturk": "MTurk", "prolific": "Prolific"}[market.name]
    other = {"mturk": "PROLIFIC_API_TOKEN", "prolific": "EVALSUITE_MTURK_ENDPOINT"}[market.name]
    monkeypatch.delenv(other, raising=False)
    assert {name: ok for name, ok, _ in check_credentials() if ok is not None} == {title: True}

    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.delenv("PROLIFIC_PROJECT_ID")
    with pytest.raises(InputError, match=r"Set (AWS_SECRET_ACCESS_KEY|PROLIFIC_PROJECT_ID)"):
        market.publish()


@pytest.mark.parametrize("fault", list(Fault))
def test_a_troubled_creation_makes_one_listing(market, fault):
    market.publish(syncs=False)
    market.fail_next("create", fault)

    market.sync()

    assert market.sync() == []
    assert len(listed(market)) == 1 and market.vacant == 2


def test_a_hit_that_reads_do_not_show_yet_is_known_by_its_token(mturk, clock):
    mturk.platform.lag_seconds = 60
    mturk.publish(syncs=False)
    mturk.fail_next("create", Fault.LOSE_REPLY)
    mturk.sync()

    assert mturk.sync() == []
    assert list(mturk.platform.hits) == [mturk.recruitment.listings.get().remote_id]


def test_a_hit_whose_creation_went_unheard_is_still_stopped(mturk):
    mturk.publish(syncs=False)
    mturk.fail_next("create", Fault.LOSE_REPLY)
    mturk.sync()
    assert mturk.vacant == 2

    publishing.change_recruiting(mturk.recruitment, "stopped")

    assert mturk.sync() == [] and mturk.vacant == 0


def test_pausing_and_closing_a_study_do_the_same_on_its_platform(market, clock):
    market.publish()
    for state, vacant in ("paused", 0), ("open", 2), ("paused", 0), ("open", 2), ("closed", 0):
        clock.advance(seconds=2)
        change_state(market.study, state)
        sync_due()
        assert market.vacant == vacant, state

    change_state(market.study, "open")
    assert sync_study(market.study) == [] and market.vacant == 0


def test_raters_at_work_finish_and_are_paid_after_a_stop(market, clock):
    market.publish()
    worker = market.worker()
    publishing.change_recruiting(market.recruitment, "stopped")
    market.sync()
    assert market.vacant == 0

    worker.finish()
    market.sync()
    assert market.paid("reward") == [200] and market.recruitment.due_at

    clock.advance(hours=2)
    market.sync()
    assert market.recruitment.due_at is None
    assert market.name == "mturk" or not market.platform.hooks
    with pytest.raises(InputError, match="ledger is never deleted"):
        market.study.recruitments.all().delete()


def test_a_study_that_has_paid_for_no_judgment_still_cannot_be_deleted(market):
    market.publish()
    change_state(market.study, "closed")
    with pytest.raises(InputError, match="may still have raters"):
        delete_study(market.study)

    market.worker().hand_in()
    market.sync()
    assert market.paid("reward") == [200] and not market.study.judgments.exists()
    with pytest.raises(InputError, match="ledger is never deleted"):
        delete_study(market.study)


def test_a_pause_on_the_platforms_own_site_is_respected(prolific):
    prolific.publish()
    [there] = prolific.platform.studies.values()
    there.switch = "PAUSED"

    prolific.sync()
    assert (prolific.recruitment.state, prolific.vacant) == ("paused", 0)

    publishing.change_recruiting(prolific.recruitment, "live")
    prolific.sync()
    assert prolific.vacant == 2


def test_hits_are_deleted_only_once_their_work_is_decided(mturk, clock):
    mturk.publish()
    mturk.worker().finish(passes=False)
    publishing.remove_listings(mturk.recruitment)
    clock.advance(hours=2)
    assert mturk.sync() == [] and len(mturk.platform.hits) == 1

    clock.advance(hours=25)
    assert mturk.sync() == [] and mturk.sync() == []
    assert not mturk.platform.hits and mturk.paid("reward") == [200]
    assert mturk.recruitment.due_at is None


def test_one_sync_runs_at_a_time_and_a_crashed_one_is_taken_over(market, clock):
    recruitment = market.publish()
    clock.advance(minutes=4)
    Recruitment.objects.update(busy_until=timezone.now() + timedelta(minutes=1))

    assert not sync(recruitment)
    clock.advance(minutes=2)
    assert sync(recruitment)


def test_hits_carry_their_qualifications_and_stay_under_ten_assignments(mturk):
    options = {"countries": ["us", "GB"], "masters": True, "adult": True}
    spec = {"prompts": 1, "judges": 20, "title": "R&D <stories>"}
    mturk.publish(spec=spec, min_approval_rate=98, min_approved=500, mturk=options)

    hits = list(mturk.platform.hits.values())
    assert [hit.places for hit in hits] == [9, 9, 2]
    assert {hit.fee_cents for hit in hits} == {mturk.recruitment.fee_cents} == {50}
    _, rate, approved, locale, adult, masters = hits[0].request["QualificationRequirements"]
    assert (rate["IntegerValues"], approved["IntegerValues"]) == ([98], [500])
    assert locale["LocaleValues"] == [{"Country": "US"}, {"Country": "GB"}]
    assert (adult["Comparator"], masters["Comparator"]) == ("EqualTo", "Exists")
    assert mturk.study.name not in str(hits[0].request)


def test_earlier_raters_are_kept_out_or_invited_back(market):
    market.publish(spec={"name": "first"})
    good, careless = market.worker().finish(), market.worker().finish(passes=False)
    change_state(market.study, "closed")
    market.sync()
    first, take = market.study, market.platform.take_place
    assert audience.identities(first)[good.rater.pk] == (market.name, good.turn.worker)

    market.publish(exclude_raters_of="first")
    assert not take(good.turn.worker) and not take(careless.turn.worker)
    assert not audience.may_take_part(market.recruitment, good.turn.worker)
    assert market.worker().has_page
    change_state(market.study, "closed")
    market.sync()

    follow_up = make_study(state="draft")
    follow_up.provenance["invite_back"] = [first.pk]
    follow_up.save()
    market.publish(follow_up)
    assert not take(market.platform.new_worker()) and not take(careless.turn.worker)
    assert not audience.may_take_part(market.recruitment, market.platform.new_worker())
    assert market.worker(good.turn.worker).has_page


def test_a_follow_up_on_one_raters_taste_invites_only_that_rater(market):
    market.publish(spec={"name": "first"})
    followed, other = market.worker().finish(), market.worker().finish()
    market.sync()
    follow_up = make_study(state="draft")
    follow_up.provenance |= {"invite_back": [market.study.pk], "invite_raters": [followed.rater.pk]}
    follow_up.save()

    assert dict(quote(follow_up, platform=market.name).rows())["Only"] == "1 of the raters of first"
    market.publish(follow_up)

    assert not market.platform.take_place(other.turn.worker)
    assert not audience.may_take_part(market.recruitment, other.turn.worker)
    assert market.worker(followed.turn.worker).has_page


def test_keeping_out_raters_who_cannot_be_recognised_is_refused(market):
    make_study(name="by-link")
    with pytest.raises(InputError, match="hired nobody through"):
        market.publish(exclude_raters_of=["by-link"])


def test_a_study_stopped_on_prolifics_site_says_how_to_hire_again(prolific):
    prolific.publish()
    [there] = prolific.platform.studies.values()
    there.switch = "STOPPED"
    prolific.sync()

    publishing.change_recruiting(prolific.recruitment, "live")

    [problem] = prolific.sync()
    assert "evalsuite crowd stop study" in problem and prolific.vacant == 0


def test_a_sync_on_demand_waits_its_turn_and_reports_its_progress(prolific, clock, monkeypatch):
    prolific.publish()
    prolific.worker().finish(), prolific.worker().finish()
    Recruitment.objects.update(busy_until=timezone.now() + timedelta(minutes=1))
    monkeypatch.setattr("time.sleep", lambda _: clock.advance(seconds=40))
    steps = []

    assert sync_study(prolific.study, on_progress=lambda *step: steps.append(step)) == []
    assert prolific.paid("reward") == [200, 200] and steps == [(1, 2), (2, 2)]


def test_a_pause_does_not_wait_behind_a_long_run_of_payments(prolific, monkeypatch):
    monkeypatch.setattr("surveys.recruiters.sync.SLICE", timedelta())
    prolific.publish(spec={"judges": 4})
    for _ in range(3):
        prolific.worker().finish()
    sync_due()

    change_state(prolific.study, "paused")
    sync_due()
    assert (prolific.vacant, len(prolific.paid("reward"))) == (0, 2)
    sync_due()
    assert len(prolific.paid("reward")) == 3
