"""The entry address and the webhook, as a browser and Prolific reach them."""

from urllib.parse import urlsplit

import pytest

from evalsuite.core.errors import InputError
from surveys.export import export_frame
from surveys.payments import ledger
from surveys.payments.export import ledger_frame
from surveys.raters import erase_rater
from surveys.recruiters import calls
from surveys.recruiters.models import Recruitment, Submission
from surveys.recruiters.stand_in import Fault
from surveys.recruiters.sync import sync_due
from surveys.status import progress
from tests.researchers import soup
from tests.surveys.recruiters.hiring import Worker


def enter(client, turn, **edits):
    return client.get(urlsplit(turn.url).path, turn.params | edits, follow=True)


def ending(response):
    return soup(response).select_one("[data-ending]")["data-ending"]


def take(market):
    return market.platform.take_place(market.platform.new_worker())


def test_arriving_takes_no_slot_and_sets_no_cookie(market, client):
    market.publish()

    response = enter(client, take(market))

    assert response.status_code == 200 and soup(response).select_one("form")["action"][:3] == "/r/"
    assert not client.cookies and "X-Frame-Options" not in response
    assert progress(market.study).leased == 0


def test_a_preview_leaves_no_trace(mturk, client):
    mturk.publish()

    response = enter(client, take(mturk), assignmentId="ASSIGNMENT_ID_NOT_AVAILABLE")

    assert ending(response) == "preview" and not soup(response).select("form")
    assert "X-Frame-Options" not in response
    assert not mturk.study.raters.exists() and not Submission.objects.exists()


def test_the_open_link_is_shut_while_a_platform_recruits(market, client):
    market.publish()

    assert client.get(market.study.entry_path).status_code == 403
    assert client.get("/c/nothing/").status_code == 404


@pytest.mark.parametrize(
    "edit",
    [
        {"PROLIFIC_PID": "f" * 24},
        {"SESSION_ID": "f" * 24},
        {"STUDY_ID": "f" * 24},
        {"SESSION_ID": "../studies"},
        {"PROLIFIC_PID": "{{%PROLIFIC_PID%}}"},
    ],
)
def test_prolific_is_asked_before_anyone_is_let_in(prolific, client, edit):
    prolific.publish()

    response = enter(client, take(prolific), **edit)

    assert (response.status_code, ending(response)) == (403, "not_recognised")
    assert not prolific.study.raters.exists()


def test_a_submission_to_another_prolific_study_is_not_let_in(prolific, client):
    prolific.publish()
    elsewhere = take(prolific)
    take(prolific)
    prolific.publish()
    here = take(prolific)

    response = enter(client, here, SESSION_ID=elsewhere.id, PROLIFIC_PID=elsewhere.worker)

    assert ending(response) == "not_recognised"


def test_while_prolific_is_down_work_counts_only_once_a_sync_agrees(prolific):
    prolific.publish()
    prolific.platform.fail_next("get_submission", Fault.ERROR_BEFORE)
    worker = prolific.worker().finish()
    assert progress(prolific.study).valid == 0

    prolific.sync()

    assert progress(prolific.study).valid == 2 and worker.submission.state == "approved"


@pytest.mark.parametrize("edit", ["workerId", "assignmentId"])
def test_edited_mturk_ids_yield_no_counted_judgment_and_no_payment(mturk, clock, edit):
    mturk.publish()
    Worker(mturk, take(mturk), **{edit: "AINVENTED"}).finish()
    mturk.sync()
    assert progress(mturk.study).valid == 0

    clock.advance(days=2)
    mturk.sync()

    pages = progress(mturk.study)
    assert (pages.valid, pages.open) == (0, 4) and not mturk.platform.transfers
    assert export_frame(mturk.study)["excluded"].all()


def test_work_that_mturk_shows_late_counts_after_all(mturk, clock):
    mturk.publish()
    clock.advance(days=1)
    mturk.worker().finish()
    mturk.platform.lag_seconds = 3 * 3600
    clock.advance(hours=2)
    mturk.sync()
    assert progress(mturk.study).open == 4

    clock.advance(hours=2)
    mturk.sync()
    assert progress(mturk.study).valid == 2 and mturk.paid("reward") == [200]


def test_the_hit_is_submitted_to_our_endpoints_site_whatever_the_address_says(mturk, client):
    mturk.publish()
    worker = Worker(mturk, take(mturk), turkSubmitTo="https://elsewhere.invalid").rate_all()

    response = enter(client, worker.turn, turkSubmitTo="https://elsewhere.invalid")

    assert (
        soup(response).select_one("form")["action"] == f"{mturk.platform.url}/mturk/externalSubmit"
    )
    assert response["Content-Security-Policy"].endswith(f"form-action 'self' {mturk.platform.url}")


def test_one_worker_cannot_rate_in_two_hits(mturk, client):
    mturk.publish(spec={"prompts": 1, "judges": 12})
    worker = mturk.worker().finish()
    second = mturk.platform.take_place(worker.turn.worker)

    response = enter(client, second)

    assert ending(response) == "not_eligible" and "return this task" in response.text
    mturk.platform.give_back(second)
    mturk.sync()
    assert mturk.platform.take_place(worker.turn.worker) is None


def test_a_signed_webhook_brings_the_sync_forward_and_repeats_change_nothing(prolific, client):
    prolific.publish()
    prolific.worker().finish()
    prolific.platform.fail_next("list_submissions", *[Fault.THROTTLE] * calls.ATTEMPTS)
    prolific.sync()
    delivery = list(prolific.platform.deliveries())[-1]

    def post(body=delivery.body, headers=delivery.headers):
        path = urlsplit(delivery.url).path
        return client.post(path, body, content_type="application/json", headers=headers).status_code

    assert post(body=b"{}") == post(headers={}) == 404
    sync_due()
    assert prolific.paid("reward") == []
    for _ in range(3):
        assert post() == 204
        sync_due()
    assert prolific.paid("reward") == [200]


def test_polling_finds_what_no_webhook_told(prolific, clock):
    prolific.platform.hook_secret = "the workspace's own"
    prolific.publish()
    worker = prolific.worker()
    sync_due()
    worker.finish()

    clock.advance(seconds=61)
    sync_due()

    assert prolific.paid("reward") == [200]
    assert prolific.platform.hook_secret == "the workspace's own"


def test_exports_have_pseudonyms_unless_ids_are_asked_for(market):
    market.publish()
    worker = market.worker().finish()
    market.sync()

    plain = export_frame(market.study).to_csv() + ledger_frame(market.study).to_csv()
    assert worker.turn.worker not in plain and worker.turn.id not in plain
    assert list(ledger_frame(market.study, platform_ids=True)["worker_id"]) == [worker.turn.worker]


def test_erasure_waits_for_pay_then_removes_ids_for_good_and_keeps_the_ledger(market):
    market.publish()
    worker = market.worker().finish()
    with pytest.raises(InputError, match="may still be owed money"):
        erase_rater(worker.rater)
    market.sync()

    erase_rater(worker.rater)
    market.sync()

    stored = str([list(Submission.objects.values()), list(Recruitment.objects.values())])
    assert worker.turn.worker not in stored and worker.turn.id not in stored
    assert ledger.spent_cents(market.recruitment) == market.platform.spent_cents > 0
    assert progress(market.study).valid == 2
