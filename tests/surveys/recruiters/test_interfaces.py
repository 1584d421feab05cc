"""The panel, the API and the command line, each from publishing to paying."""

import json

import pytest
from django.contrib.auth.models import Permission
from typer.testing import CliRunner

from evalsuite.cli import app
from evalsuite.core.errors import InputError
from evalsuite.core.jobs import run_job
from evalsuite.core.models import Job
from surveys.recruiters import publishing
from surveys.recruiters.arrivals import arrive
from surveys.recruiters.models import Recruitment
from surveys.recruiters.stand_in import Fault
from surveys.recruiters.sync import sync_due
from tests.factories import Person, make_study
from tests.researchers import Researcher, soup, text, upload
from tests.surveys.recruiters.hiring import LONG_MESSAGE


@pytest.fixture
def study(db):
    return make_study(name="s", state="draft", prompts=2, judges=2, checks=True)


@pytest.fixture
def ada(study):
    ada = Researcher(study=study)
    ada.user.user_permissions.add(Permission.objects.get(codename="spend_money"))
    return ada


def two_raters(market, study):
    """One who is slow and careful, and one who fails the checks."""
    market.study, market.recruitment = study, publishing.latest(study)
    return market.worker().finish(seconds=900), market.worker().finish(passes=False)


def test_the_panel_publishes_reviews_and_pays(prolific, study, ada, clock):
    base = "/studies/s"
    assert "$12.00 an hour" in text(ada.get(f"{base}/recruiting/"))
    terms = {"platform": "prolific", "currency": "USD", "minutes": 10, "budget": "50"}
    shown = ada.post(f"{base}/recruiting/publish/", terms)
    assert "Publish, for up to $50.00" in text(shown) and not Recruitment.objects.exists()
    assert "Nothing was published" in text(
        ada.post(f"{base}/recruiting/publish/", terms | {"confirm": "5"})
    )
    published = ada.post(f"{base}/recruiting/publish/", terms | {"confirm": "50.00"}, follow=True)
    assert "Syncing with Prolific" in text(published)
    sync_due()
    slow, careless = two_raters(prolific, study)

    Recruitment.objects.update(due_at=None)
    ada.post(f"{base}/recruiting/steer/")
    sync_due()
    synced = text(ada.get(f"{base}/recruiting/"))
    assert "Syncing" not in synced and "Work to review: 1" in synced
    assert "waits for you" in text(ada.get(f"{base}/"))
    queue = text(ada.get(f"{base}/review/"))
    assert "2 of 2" in queue and "two failed checks" in queue and careless.turn.worker not in queue
    refuse, why = (
        f"{base}/review/{careless.submission.pk}/",
        {"decision": "reject", "category": "OTHER"},
    )
    assert "needs 100 characters" in text(ada.submit(refuse, **why, message="No."))
    ada.submit(refuse, **why, message=LONG_MESSAGE)
    ada.submit(f"{base}/payments/", having="confirm_amount")
    ada.submit(f"{base}/payments/bonus/", raters=slow.rater.name, amount="0.50", reason="<b>Thanks")
    prolific.fail_next("bonus", None, Fault.LOSE_REQUEST)
    prolific.sync()
    clock.advance(hours=2)
    prolific.sync()

    page = ada.get(f"{base}/payments/")
    assert "$4.29 paid, with fees" in text(page)
    assert "was never confirmed" in text(page) and not soup(page).select("main b")
    ada.post(f"{base}/payments/{slow.submission.payments.last().pk}/", {"resolution": "resend"})
    ada.post(f"{base}/recruiting/steer/", {"state": "stopped"})
    sync_due()
    assert (prolific.paid("reward"), prolific.paid("bonus")) == ([200], [100, 50])
    assert careless.rater.name in text(ada.get(f"{base}/review/?show=rejected"))
    assert prolific.vacant == 0
    assert slow.turn.worker not in ada.get(f"{base}/payments/ledger.csv").text


def test_declining_to_pay_timed_out_work_promises_no_message(prolific, study, ada, clock):
    prolific.publish(study)
    late = prolific.worker().rate_all()
    clock.advance(hours=1)
    prolific.sync()
    refuse = f"/studies/s/review/{late.submission.pk}/"

    assert "Message to the rater" not in text(ada.get(refuse))
    ada.submit(refuse, message="Asked them to return it by message.")

    assert late.submission.rater.barred and late.submission.pay_at is None


def test_the_api_publishes_reviews_and_pays(mturk, study, ada):
    base, terms = "/api/studies/s", {"terms": {"platform": "mturk", "minutes": 10}}
    budget = ada.send(f"{base}/recruiting/quote", terms).json()["budget_cents"]
    assert ada.send(f"{base}/recruiting", terms | {"confirm_cents": 1}).status_code in (400, 422)
    assert ada.send(f"{base}/recruiting", terms | {"confirm_cents": budget}).json()["places"] == 2
    slow, _ = two_raters(mturk, study)

    status = ada.send(f"{base}/recruiting/sync").json()
    [waiting] = ada.get(f"{base}/review").json()["submissions"]
    ada.send(f"{base}/review/{waiting['id']}", {"decision": "approve"})
    assert len(ada.send(f"{base}/top-up", {"confirm_cents": status["top_up_cents"]}).json()) == 1
    bonus = {"raters": [slow.rater.name], "amount_cents": 30, "reason": "Thanks"}
    assert [len(ada.send(f"{base}/bonuses", bonus).json()) for _ in range(2)] == [1, 0]
    status = ada.send(f"{base}/recruiting/state", {"state": "paused"}).json()

    assert (mturk.paid("reward"), mturk.paid("bonus"), mturk.vacant) == ([200, 200], [100, 30], 0)
    assert status["spent_cents"] == mturk.platform.spent_cents
    assert ada.get(f"{base}/payments").json()["count"] == 4


def test_owning_a_study_is_not_enough_to_spend_or_to_use_anothers_raters(prolific, study, ada):
    owner, terms = Researcher("bo", study=study), {"platform": "prolific"}
    assert owner.send("/api/studies/s/recruiting/quote", {"terms": terms}).status_code == 403
    assert not prolific.platform.calls

    prolific.publish(spec={"name": "theirs"})
    reply = ada.send(
        "/api/studies/s/recruiting/quote", {"terms": terms | {"only_raters_of": "theirs"}}
    )
    assert "You have no study called 'theirs'" in reply.text

    prolific.publish(study)
    bonus = {"raters": ["r1"], "amount_cents": 1, "reason": "x"}
    for path, body in ("bonuses", bonus), ("recruiting/budget", {"budget_cents": 10**6}):
        assert owner.send(f"/api/studies/s/{path}", body).status_code == 403


def test_a_panels_address_is_for_editors_and_its_roster_is_uploaded(study, ada):
    terms = {"platform": "connect", "currency": "USD", "completion_code": "DONE", "budget": "9"}
    ada.post("/studies/s/recruiting/publish/", terms | {"confirm": "9"})
    recruitment, viewer = publishing.latest(study), Researcher("vi", study=study, role="viewer")
    Person(study, rater=arrive(recruitment, {"participantId": "ANN"})).rate_all()

    for path in ("/studies/s/", "/studies/s/recruiting/", "/api/studies/s/recruiting"):
        assert (
            recruitment.key in ada.get(path).text and recruitment.key not in viewer.get(path).text
        )
    done = ada.post("/studies/s/recruiting/confirm/", {"file": upload("id\nANN\n")}, follow=True)
    assert "2 valid of 4" in text(done)


def test_the_command_line_publishes_reviews_and_pays(prolific, study, tmp_path, monkeypatch):
    monkeypatch.setattr("evalsuite.home.prepare", lambda: None)

    def crowd(*arguments):
        done = CliRunner().invoke(app, ["crowd", *map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    (tmp_path / "terms.yaml").write_text("platform: Prolific\nminutes: 10\nbudget: 40\n")
    publish = ("publish", "s", "--terms", tmp_path / "terms.yaml")
    assert json.loads(crowd("cost", *publish[1:], "--json"))["base_cents"] == 572
    with pytest.raises(InputError, match=r"add --confirm 40\.00"):
        crowd(*publish)
    assert "Places    2" in crowd(*publish, "--confirm", "40")
    slow, careless = two_raters(prolific, study)

    assert "Work to review: 1" in crowd("sync", "s")
    assert f"{careless.rater.name}: Left out" in crowd("review", "s")
    crowd("approve", "s", "--all")
    crowd("top-up", "s", "--confirm", "2.86")
    crowd("bonus", "s", slow.rater.name, "--amount", "1.5", "--reason", "Thanks")
    status = json.loads(crowd("stop", "s", "--json"))

    assert prolific.paid("bonus") == [100, 100, 150] and prolific.vacant == 0
    assert status["spent_cents"] == prolific.platform.spent_cents
    assert crowd("ledger", "s").count("paid") == 5 and "fees: $10.72." in crowd("ledger", "s")
    assert json.loads(crowd("ledger", "s", "--out", tmp_path / "paid.csv", "--json"))["rows"] == 5


@pytest.mark.parametrize(
    ("terms", "platform"), [("minutes: 5", "prolific"), ("platform: mturk", "mturk")]
)
def test_one_command_rehearses_a_paid_study(study, tmp_path, monkeypatch, terms, platform):
    monkeypatch.setattr("evalsuite.home.prepare", lambda: None)
    (tmp_path / "terms.yaml").write_text(terms)
    command = ["crowd", "rehearse", "s", "--terms", str(tmp_path / "terms.yaml"), "--json"]

    facts = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)

    assert facts["rehearsal"] and facts["full"] and facts["platform"] == platform
    assert facts["ledger_cents"] == facts["platform_cents"] > 0


def test_one_button_rehearses_a_paid_study(ada):
    assert ada.get("/studies/s/payments/").url == "/studies/s/recruiting/"
    ada.submit("/studies/s/recruiting/")

    job = run_job(Job.objects.get().pk)

    assert "No money was real" in text(ada.get(job.result["path"]))
    assert "4 valid of 4" in text(ada.get(job.result["path"]))
