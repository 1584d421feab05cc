import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from evalsuite.accounts.tokens import issue_token
from evalsuite.core.jobs import run_job
from evalsuite.core.models import Job
from generation.models import Campaign, StoredEvolution, StoredStory
from generation.narration import kernels
from generation.narration_loop.editing import add_story, read_story
from generation.narration_loop.simulated import readers
from generation.narration_loop.studies import create_sample_study
from generation.rounds import advance_here
from surveys.models import Study
from surveys.simulate import fill
from surveys.studies import change_state

pytestmark = pytest.mark.django_db

MARKUP = "<script>alert(1)</script>"
SOURCE = f"""\
title: {MARKUP}
participants: [{{id: a, name: {MARKUP}}}, {{id: b, name: Bo, role: foe}}, {{id: c, name: Cy}}]
events:
""" + "".join(
    f'  - {{id: {n}, text: "{{a}} met {{b}}.", time: On day {n}, parents: {[n // 2] * (n > 0)}}}\n'
    for n in range(9)
)
SEARCH = {
    "method": "pooled",
    "force": "on",
    "objectives": ["coherence", "novelty", "interestingness"],
    "min_distance": 0,
    "population": 30,
    "generations": 20,
    "runs": 2,
    "seed": 0,
}


@pytest.fixture
def user(client, monkeypatch):
    monkeypatch.setattr(kernels, "WORTH_COMPILING", 0)
    user = User.objects.create_user("ada")
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return user


def filled(study):
    change_state(study, Study.State.OPEN)
    fill(study, readers(study.pk))
    return study


@pytest.fixture
def study(user):
    story = read_story(SOURCE)
    return filled(create_sample_study(story, name="tale", raters=6, owner=user, mode="simulated"))


def shown(response):
    html = response.content.decode()
    assert response.status_code == 200
    assert MARKUP not in html
    return html


def test_the_editor_draws_the_network_and_keeps_a_faulty_edit_unsaved(client, user):
    upload = SimpleUploadedFile("tale.yaml", SOURCE.encode())
    path = client.post("/stories/new/", {"file": upload}).url
    html = shown(client.get(path))
    assert (html.count("<rect"), html.count("<path")) == (9, 8)
    assert "&lt;script&gt;" in shown(client.get("/stories/"))

    faulty = SOURCE.replace("parents: [4]", "parents: [44]")
    html = shown(client.post(path, {"source": faulty, "revision": 1}))
    assert "event 8: its parent 44 is not an event" in html
    assert "parents: [44]" in html
    assert StoredStory.objects.get().source == SOURCE


def test_an_edit_does_not_overwrite_one_made_meanwhile(client, user):
    path = f"/stories/{add_story(SOURCE, owner=user).pk}/"
    assert client.post(path, {"source": SOURCE + "# First\n", "revision": 1}).status_code == 302
    assert "another window" in shown(client.post(path, {"source": SOURCE, "revision": 1}))
    assert client.get(path + "story.yaml").content.decode().endswith("# First\n")


@pytest.mark.usefixtures("english")
def test_pasted_english_becomes_a_story_and_then_a_study(client, user):
    client.post("/stories/new/", {"text": "Anna found a key. She gave it to Peter. He ran home."})
    path = run_job(Job.objects.get().pk).result["path"]
    assert "{anna:they} gave {key:them} to {peter}" in shown(client.get(path))

    client.post(path + "sample/", {"name": "keys", "raters": 5, "seed": 0})
    assert user.memberships.get().study.name == "keys"


def test_a_text_too_long_to_parse_stays_in_the_form(client, user):
    html = shown(client.post("/stories/new/", {"text": "Anna ran. " * 10_001}))
    assert "one story or chapter at a time" in html
    assert (html.count("Anna ran."), Job.objects.count()) == (10_001, 0)


def test_from_an_evolution_to_its_verification(client, study):
    assert "population" in shown(
        client.post("/studies/tale/evolutions/", SEARCH | {"population": 1})
    )
    assert not Job.objects.exists()
    client.post("/studies/tale/evolutions/", SEARCH)
    path = run_job(Job.objects.get().pk).result["path"]

    assert shown(client.get(path)).count('class="chart"') == 4
    second = client.get(path + "front.json").json()["front"][1]["text"]
    assert client.get(path, {"point": 2}).context["text"] == second
    assert f"Evolution {StoredEvolution.objects.get().pk}" in shown(
        client.get("/studies/tale/evolutions/")
    )

    client.post(path + "verify/")
    report = "/studies/tale-verification/verification/"
    assert "Nothing to report yet" in shown(client.get(report))
    filled(Study.objects.get(name="tale-verification"))
    assert "Against the best random ones" in shown(client.get(report))


def test_rounds_are_started_followed_and_stopped(client, study):
    assert "Start rounds" in shown(client.get("/studies/tale/rounds/"))
    client.post("/studies/tale/rounds/", SEARCH | {"max_rounds": 3, "explore": 1})
    advance_here(Campaign.objects.get())

    assert "Review and open" in shown(client.get("/studies/tale-round-2/rounds/"))
    client.post("/studies/tale-round-2/rounds/stop/")
    assert "The researcher stopped it." in shown(client.get("/studies/tale/rounds/"))


def test_the_api_goes_from_a_story_to_its_front_and_rounds(user, study):
    api = Client(headers={"Authorization": f"Bearer {issue_token(user, label='script')}"})

    def post(path, body):
        return api.post(f"/api/{path}", body, content_type="application/json").json()

    story = read_story(SOURCE).model_dump(mode="json")
    assert post("narration/samples?name=other&raters=5", story)["slots"] == 50
    story["events"][3]["parents"] = [99]
    assert "event 3: its parent 99" in str(post("narration/samples", story))

    settings = {"population": 20, "generations": 10}
    job = post("studies/tale/evolutions", {"taste": {"force": True}, "settings": settings})
    number = run_job(job["id"]).result["evolution"]
    assert api.get(f"/api/studies/tale/evolutions/{number}").json()["front"][0]["text"]
    assert post("studies/other/rounds?max_rounds=4", {"evolution": settings})["max_rounds"] == 4
    assert post("studies/other/rounds/stop", {})["stopped"] == "The researcher stopped it."
