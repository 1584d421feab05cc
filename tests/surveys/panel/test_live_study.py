import io
from datetime import timedelta

import pandas as pd
import pytest
from django.utils import timezone

from analysis.savings.conduct import conduct_of
from evalsuite.core.jobs import run_job
from evalsuite.core.models import Job
from surveys.models import Check, Study
from surveys.pace import pace
from surveys.panel import downloads
from surveys.status import progress
from tests.factories import Person, fill_study, make_study, outputs_frame
from tests.researchers import Researcher, share_database, soup, text, upload


@pytest.fixture
def ada(db):
    return Researcher()


@pytest.fixture
def study(ada):
    return make_study(name="s", owner=ada.user, checks=True, judges=2)


def first_cells(response):
    return [row.select_one("a").text for row in soup(response).select("tbody tr")]


def test_the_list_shows_ones_own_studies_and_an_administrator_all(ada, study):
    make_study(name="from-the-command-line")
    Person(study).rate()
    ada.post("/studies/s/pilot/")
    ada.post("/studies/s/preview/")

    assert first_cells(ada.get("/")) == ["s", "s-pilot"]
    assert "1 of 8" in text(ada.get("/"))
    assert first_cells(Researcher("root", admin=True).get("/?q=COMMAND")) == [
        "from-the-command-line"
    ]


def test_a_study_is_opened_paused_and_closed_with_a_trail(ada):
    make_study(name="s", state="draft", owner=ada.user)
    assert "Pages to rate 12" in text(ada.get("/studies/s/"))
    early = ada.post(
        "/studies/s/state/", {"state": "paused"}, headers={"Referer": "/studies/s/"}, follow=True
    )
    assert "is a draft. Open it first." in text(early)

    for state in ("open", "paused", "open", "closed"):
        ada.post("/studies/s/state/", {"state": state})
        assert Study.objects.get().state == state
    assert "ada Study closed was open" in text(ada.get("/studies/s/activity/"))


def test_previews_and_pilots_never_count_and_take_the_roles_of_their_study(ada, study):
    entry = ada.post("/studies/s/preview/").url
    ada.post("/studies/s/pilot/")
    for copy in study.rehearsals.all():
        Person(copy).rate_all()

    assert entry == study.rehearsals.get(mode="preview").entry_path
    assert progress(study).valid == 0
    viewer = Researcher("viewer", study=study, role="viewer")
    assert "Nothing here counts towards s" in text(viewer.get("/studies/s-pilot/"))
    assert viewer.post("/studies/s-pilot/state/", {"state": "closed"}).status_code == 403
    assert Researcher("other").get("/studies/s-pilot/").status_code == 404


def test_a_simulation_is_a_job_that_can_be_cancelled_and_retried(ada, study):
    path = ada.post("/studies/s/simulate/").url
    assert "cancelled" in text(ada.post(f"{path}cancel/", follow=True))
    assert "queued" in text(ada.post(f"{path}retry/", follow=True))

    run_job(Job.objects.get().pk)

    assert soup(ada.get(path)).select_one("a.primary")["href"] == "/studies/s-simulated/"
    assert "done" in text(ada.get("/studies/s/jobs/"))
    assert ada.get("/api/jobs").json()["jobs"][0]["state"] == "done"


def test_the_overview_shows_who_holds_what_and_how_checks_do(ada, study):
    Person(study).rate_all()
    holder = Person(study)
    holder.rate(passes=False)

    said = text(ada.get("/studies/s/"))

    assert "4 of 8 pages rated" in said and "Checks passed 80%" in said
    assert f"{holder.rater.name} {holder.rater.slot.item.prompt.text}" in said
    assert first_cells(ada.get("/studies/s/raters/?show=working")) == [holder.rater.name]


def test_pace_comes_from_the_last_hour(db):
    study, now = make_study(prompts=10, judges=2), timezone.now()
    study.opened_at = now - timedelta(days=1)
    Person(study).rate_all()
    ages = [300, 200, 100, 90, 50, 40, 30, 20, 10, 0]
    for minutes, judgment in zip(ages, study.judgments.order_by("pk"), strict=True):
        study.judgments.filter(pk=judgment.pk).update(created_at=now - timedelta(minutes=minutes))

    found = pace(study, progress(study))

    assert found.pages_per_hour == pytest.approx(6, rel=0.02)
    assert found.time_left / timedelta(minutes=100) == pytest.approx(1, rel=0.02)


def test_excluding_a_rater_takes_a_reason_and_reopens_their_slots(ada, study):
    path = f"/studies/s/raters/{Person(study).rate_all().rater.pk}/"

    assert "required" in text(ada.post(path, {"decision": "exclude", "reason": " "}))
    ada.post(path, {"decision": "exclude", "reason": "A bot"})
    assert (progress(study).valid, progress(study).open) == (0, 8)
    assert "A bot (ada)" in text(ada.get(path))

    ada.post(path, {"decision": "restore", "reason": "Not a bot"})
    assert (progress(study).valid, progress(study).open) == (4, 4)
    assert "Not a bot" in text(ada.get("/studies/s/activity/?q=restored"))


def test_one_page_is_left_out_and_restored(ada, study):
    Person(study).rate()
    path = f"/studies/s/judgments/{study.judgments.get().pk}/"

    shown = ada.post(path, {"decision": "exclude", "reason": "Misread"}, follow=True)
    assert "No (Misread)" in text(shown) and progress(study).valid == 0

    ada.post(path, {"decision": "restore", "reason": "It was fine"})
    assert progress(study).valid == 1


def test_erasing_a_rater_removes_their_words_and_keeps_their_scores(ada, study):
    person = Person(study)
    person.send(person.form() | {"comment": "I am Kim"})
    path = f"/studies/s/raters/{person.rater.pk}/"
    assert "I am Kim" in text(ada.get(path))

    assert "I am Kim" not in text(ada.post(f"{path}erase/", follow=True))
    assert progress(study).valid == 1


def test_correcting_a_check_twice_does_not_flip_it_back(ada, study):
    Person(study).rate(passes=False)
    check = study.judgments.get().attention_check
    listed = soup(ada.get("/studies/s/checks/")).select_one("tbody tr").text
    assert check.statement in listed and "0 of 1" in listed

    for _ in range(2):
        ada.post(f"/studies/s/checks/{check.pk}/", {"decision": str(not check.answer).lower()})

    assert Check.objects.get(pk=check.pk).answer != check.answer
    assert progress(study).valid == 1


def test_items_are_sorted_searched_and_read(ada):
    study = make_study(name="s", owner=ada.user, judges=2, prompts=3)
    Person(study).rate_all(scores={"alpha": 1})
    second = Person(study)
    while second.has_page:
        number = int(second.rater.slot.item.prompt.text[-1])
        comment = {"comment": "Odd ending"} if number == 2 else {}
        second.send(second.form(scores={"alpha": [2, 5, 1][number]}) | comment)

    def listed(query):
        return [name[-1] for name in first_cells(ada.get(f"/studies/s/items/?{query}"))]

    assert listed("sort=-disagreement") == ["1", "0", "2"]
    assert listed("q=odd") == listed("show=commented") == listed("q=prompt+2") == ["2"]
    assert listed("q=story+1.&in=outputs") == ["1"]
    assert listed("sort=nonsense&page=-4&q=%00") == ["0", "1", "2"]
    item = study.items.get(prompt__text="Prompt 1")
    said = text(ada.get(f"/studies/s/items/{item.pk}/"))
    assert "alpha quality 3.0" in said and "alpha 5 · beta 3 · gamma 3" in said


def test_a_choice_is_shown_by_system_whichever_side_it_was_on(ada):
    study = make_study(name="s", owner=ada.user, kind="pairwise", prompts=1, systems="ab", judges=2)
    fill_study(study, scores={"b": 5})

    said = text(ada.get(f"/studies/s/items/{study.items.get().pk}/"))

    assert said.count("b over a, confidence 4") == 2
    assert "a quality chosen 0 of 2" in said and "b quality chosen 2 of 2" in said


def test_a_raters_page_is_blind_and_a_rated_items_page_is_a_look(ada, study):
    Person(study).rate(scores={"alpha": 1})
    judgment = study.judgments.get()
    unrated = study.items.exclude(pk=judgment.item_id).first()

    said = text(
        ada.post(f"/studies/s/judgments/{judgment.pk}/", {"reason": "Misread"}, follow=True)
    )
    ada.get("/studies/s/items/")
    ada.get(f"/studies/s/items/{unrated.pk}/")

    assert " · ".join(map(str, judgment.answers["quality"])) in said and "alpha" not in said
    assert "No (Misread)" in said and not study.events.exists()

    ada.get(f"/studies/s/items/{judgment.item_id}/")
    ada.submit("/studies/s/settings/", having="judges", judges="", count="1")
    assert "after its results were seen" in conduct_of(study)["exploratory"][0]


def test_a_search_ignores_case_in_any_script_and_keeps_odd_parameters(ada):
    frame = outputs_frame(prompts=2).replace({"Prompt 1": "Über (Москва)"})
    make_study(name="läufe", owner=ada.user, frame=frame)

    found = ada.get("/studies/läufe/items/", {"q": "über (МОСК", "items": "x"})

    assert first_cells(found) == ["Über (Москва)"]
    assert soup(found).select_one(".side [aria-current]").text == "Items"


def test_a_study_is_extended_cloned_and_deleted(ada, study):
    path = "/studies/s/settings/"

    ada.submit(path, having="judges", judges="", count="2")
    again = ada.submit(path, having="prompts", prompts="", outputs=upload(outputs_frame()))
    ada.submit(path, having="prompts", prompts="", outputs=upload(outputs_frame(first=4)))
    ada.submit(path, having="clone", clone="")

    assert "already has the prompt" in text(again)
    assert progress(study).slots == progress(Study.objects.get(name="s-copy")).slots == 32
    assert ada.post("/studies/s/delete/").status_code == 400
    ada.post("/studies/s-copy/delete/")
    assert Study.objects.get() == study


def test_invitations_are_listed_and_downloaded_as_inert_cells(ada, study, client):
    ada.submit("/studies/s/invitations/", people="=Kim\r\nNoor")

    links = pd.read_csv(io.BytesIO(ada.get("/studies/s/invitations/links.csv").content))

    assert list(links["for"]) == ["'=Kim", "Noor"]
    assert client.get(links["link"][0]).status_code == 200


def test_a_study_is_shared_and_always_keeps_an_owner(ada, study):
    noor, path = Researcher("noor"), "/studies/s/team/"

    assert "only owner" in text(ada.post(path, {"name": "ada", "role": "viewer"}))
    assert "no account called" in text(ada.post(path, {"name": "nor", "role": "viewer"}))
    ada.post(path, {"name": "noor", "role": "owner"})
    noor.post(path, {"name": "ada"})

    assert (ada.get(path).status_code, noor.get(path).status_code) == (404, 200)
    assert "ada: removed" in text(noor.get("/studies/s/activity/"))


def test_a_large_export_is_made_in_another_process_and_is_a_look(transactional_db, monkeypatch):
    share_database(monkeypatch)
    ada = Researcher()
    study = make_study(name="s", owner=ada.user)
    Person(study).rate()
    monkeypatch.setitem(downloads.ON_THE_SPOT, "csv", 0)
    monkeypatch.setattr("surveys.export.pages_frame", lambda _: pytest.fail("Read in this process"))

    rows = pd.read_csv(io.BytesIO(ada.get("/studies/s/export.csv").content))

    assert sorted(rows["system"]) == ["alpha", "beta", "gamma"]
    assert list(study.events.values_list("detail", "actor__username")) == [("export", "ada")]
