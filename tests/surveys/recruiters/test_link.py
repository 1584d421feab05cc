import pytest

from analysis.stored import study_ratings
from evalsuite.core.errors import InputError
from surveys.rater.exits import exit_for
from surveys.recruiters import publishing
from surveys.recruiters.arrivals import TurnedAway, arrive
from surveys.recruiters.base import NotRecognised
from surveys.recruiters.roster import confirm_ids
from surveys.recruiters.status import recruiting_status
from surveys.recruiters.sync import sync
from surveys.status import progress
from tests.factories import Person, make_study

SONA = (
    "https://school.sona-systems.com/webstudy_credit.aspx?experiment_id=1&credit_token=t"
    "&survey_code=XXXX"
)


def publish(platform="link", spec=None, **link):
    recruiting = {"platform": platform, "link": link or {"completion_code": "DONE"}}
    study = make_study(state="draft", prompts=2, judges=3, recruiting=recruiting, **spec or {})
    offer = publishing.quote(study, publishing.terms_for(study))
    return publishing.publish(offer, confirmed_cents=offer.budget_cents)


def visitor(recruitment, *, start=True, **params):
    return Person(recruitment.study, rater=arrive(recruitment, params), start=start)


def test_connect_and_sona_have_their_own_parameters_and_ways_back(db):
    connect = publish("connect", redirect="https://connect.example/project/ABC/complete")
    leave = exit_for(visitor(connect, participantId="A1B2").rate_all().visit)
    assert leave.url == "https://connect.example/project/ABC/complete"
    assert recruiting_status(connect.study)["address"] == connect.entry_url

    sona = publish("sona", redirect=SONA)
    assert recruiting_status(sona.study)["address"] == f"{sona.entry_url}?id=%SURVEY_CODE%"
    assert exit_for(visitor(sona, id="20411").rate_all().visit).url == SONA.replace("XXXX", "20411")
    with pytest.raises(NotRecognised):
        arrive(sona, {"id": "%SURVEY_CODE%"})


def test_an_id_stays_text_in_a_redirect_and_early_exits_get_no_code(db):
    recruitment = publish(
        spec={"consent": "Agree?"},
        parameter="pid",
        completion_code="DONE",
        redirect="https://panel.example/done?who={id}",
        early_redirect="https://panel.example/out?who={id}",
    )
    leave = exit_for(visitor(recruitment, pid="a+b=c").rate_all().visit)
    assert (leave.code, leave.url) == ("DONE", "https://panel.example/done?who=a%2Bb%3Dc")

    leave = exit_for(visitor(recruitment, start=False, pid="x").send({"decline": "1"}))
    assert (leave.code, leave.url) == ("", "https://panel.example/out?who=x")
    assert arrive(recruitment, {"pid": " X "}) == arrive(recruitment, {"pid": "x"})


def test_a_way_back_is_required(db):
    with pytest.raises(InputError, match="completion_code"):
        publish(parameter="pid")
    with pytest.raises(InputError, match="survey_code=XXXX"):
        publish("sona", completion_code="DONE")


@pytest.mark.parametrize(
    "roster", ["Name,Participant ID\nx,ANN\ny,bob \nz,never-came\n", "ann\nbob\n", "bob\r\nann"]
)
def test_only_ids_that_the_panel_lists_count(db, tmp_path, clock, roster):
    recruitment = publish()
    for given in ("ann", "bob", "invented"):
        visitor(recruitment, id=given).rate_all()
    assert progress(recruitment.study).valid == 0
    (tmp_path / "roster.csv").write_text(roster)

    done = confirm_ids(recruitment.study, tmp_path / "roster.csv")

    assert (done.confirmed, done.unlisted, progress(recruitment.study).valid) == (2, 1, 4)
    clock.advance(days=8)
    sync(recruitment)
    assert progress(recruitment.study).open == 2


def test_a_roster_can_come_late_and_must_be_clear(db, tmp_path, clock):
    recruitment, path = publish(), tmp_path / "roster.csv"
    for given in ("1", "2"):
        visitor(recruitment, id=given).rate_all()
    clock.advance(days=8)
    sync(recruitment)

    for content, fault in ("who\nsomeone\n", "no column holds"), ("n,code\n1,2\n", "--column"):
        path.write_text(content)
        with pytest.raises(InputError, match=fault):
            confirm_ids(recruitment.study, path)
    path.write_text("n,code\n1,2.0\n")
    confirm_ids(recruitment.study, path, column="code")
    assert progress(recruitment.study).valid == 2


def test_trusted_ids_count_at_once_and_latecomers_get_their_code(db):
    recruitment = publish(completion_code="DONE", trust_ids=True)
    visitor(recruitment, id="ann").rate_all()
    assert progress(recruitment.study).valid == 2

    publishing.change_recruiting(recruitment, "stopped")
    with pytest.raises(TurnedAway) as refusal:
        arrive(recruitment, {"id": "late"})
    assert refusal.value.leave.code == "DONE"


def test_a_dropouts_pages_reopen_long_before_the_roster_comes(db, clock):
    recruitment = publish()
    visitor(recruitment, id="ann").rate_all()
    visitor(recruitment, id="bob").rate()
    clock.advance(hours=1)

    sync(recruitment)

    pages = progress(recruitment.study)
    assert (pages.unconfirmed, pages.open) == (2, 4)


def test_a_report_does_not_give_away_the_completion_code(db):
    recruitment = publish(completion_code="SECRET", trust_ids=True)
    visitor(recruitment, id="ann").rate_all()

    assert "SECRET" not in str(study_ratings(recruitment.study).source)


def test_a_roster_does_not_count_one_person_twice_across_two_publications(db, tmp_path):
    first = publish()
    visitor(first, id="ann").rate_all()
    publishing.change_recruiting(first, "stopped")
    offer = publishing.quote(first.study, publishing.terms_for(first.study))
    second = publishing.publish(offer, confirmed_cents=offer.budget_cents)
    for given in ("ann", "bob"):
        visitor(second, id=given).rate_all()
    (tmp_path / "roster.csv").write_text("id\nann\nbob\n")

    confirm_ids(first.study, tmp_path / "roster.csv")

    assert progress(first.study).valid == 4
