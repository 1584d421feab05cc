"""Users' text stays text on every page. A new page that the crawl does not reach fails here."""

import inspect
import json

import pandas as pd

from analysis.fitting import fit_study
from analysis.reporting import store_report
from benchmarks._pages import FILES, crawl
from evalsuite.core.jobs import run_job
from evalsuite.core.models import Job
from generation.narration_loop.editing import add_story, read_story
from generation.narration_loop.simulated import readers
from generation.narration_loop.studies import create_sample_study
from surveys.exclusions import exclude_rater
from surveys.models import Study
from surveys.panel.frame.pages import PAGES
from surveys.raters import invite
from surveys.simulate import fill
from surveys.studies import change_state, clone_study
from tests.factories import Person, fill_study, make_study, outputs_frame
from tests.generation.conftest import endpoint
from tests.researchers import Researcher, soup, upload
from tests.surveys.recruiters.hiring import only_loopback, prolific

__all__ = ["endpoint", "only_loopback", "prolific"]

HOSTILE = (
    "</script></textarea>\"'><img src=x onerror=alert(1) class=pwn>{{7*7}}{%x%}%{x}<a href=//e>"
)


def hostile_studies(ada):
    """A study, its draft copy and an import, with markup in every text that a user supplies."""
    frame = outputs_frame(prompts=2, systems=[HOSTILE, "b"], checks=True)
    for column in ("prompt", "text", "check"):
        frame[column] += HOSTILE
    study = make_study(
        name="s",
        frame=frame,
        owner=ada.user,
        title=HOSTILE,
        consent=HOSTILE,
        criteria=[{"name": HOSTILE, "question": HOSTILE, "anchors": {1: HOSTILE}}],
    )
    clone_study(study, name="draft", owner=ada.user)
    for _ in range(2):
        person = Person(study)
        person.send(person.form(scores={"b": 1}) | {"comment": HOSTILE})
    study.raters.update(background={HOSTILE: HOSTILE}, comment=HOSTILE, label=HOSTILE)
    exclude_rater(person.rater, note=HOSTILE, actor=ada.user)
    invite(study, labels=[HOSTILE])
    result = {HOSTILE: HOSTILE, "path": "javascript:alert(1)"}
    Job.objects.create(title=HOSTILE, study_id=study.pk, log=HOSTILE, error=HOSTILE, result=result)
    return store_report(study)


def result_of(response):
    """Run the job that a form started, and return the page of its result."""
    assert response.status_code == 302, soup(response).select(".error, .complaint")
    job = run_job(int(response.url.split("/")[2]))
    assert job.state == "done", job.error
    return job.result["path"]


def hostile_surrogate(ada):
    frame = outputs_frame(prompts=4, systems=[HOSTILE, "b", "c"])
    frame = frame.assign(text=frame["text"] + HOSTILE, **{f"x{HOSTILE}": [5, 3, 1] * 4})
    study = make_study(name="taste", frame=frame, owner=ada.user, criteria=[HOSTILE], judges=2)
    fill_study(study, scores={HOSTILE: 5, "c": 1}).raters.filter(pk=study.raters.first().pk).update(
        name=HOSTILE
    )
    choice = {
        "candidates": upload(frame, "<img class=pwn>.csv"),
        "criteria": HOSTILE,
        "force": "on",
    }
    picks = ada.post(f"/studies/taste/surrogates/{fit_study(study).pk}/select/", choice)
    scores = frame[["prompt", "system"]].assign(criterion=HOSTILE, score=[4, 2, 1] * 4)
    ada.post("/studies/taste/models/", {"ratings": upload(scores), "model": HOSTILE})
    assert study.model_judges.get().name == HOSTILE
    return result_of(picks)


def hostile_narrations(ada):
    # In an event's text, braces name a participant.
    plain = HOSTILE.partition("{")[0]
    people = [{"id": "a", "name": plain}, {"id": "b", "name": "Bo", "role": "foe"}]
    events = [
        {"id": n, "text": f"{{a}} met {{b}} {plain}.", "time": plain, "parents": [n // 2] * (n > 0)}
        for n in range(9)
    ]
    source = json.dumps({"title": HOSTILE, "participants": people, "events": events})
    add_story(source, owner=ada.user)

    def rated(study):
        change_state(study, Study.State.OPEN)
        fill(study, readers(study.pk))

    story = read_story(source)
    rated(create_sample_study(story, name="tale", raters=3, owner=ada.user, mode="simulated"))
    search = {"method": "pooled", "force": "on", "objectives": ["coherence", "novelty"], "seed": 0}
    search |= {"min_distance": 0, "population": 20, "generations": 2, "runs": 1}
    ada.post(result_of(ada.post("/studies/tale/evolutions/", search)) + "verify/")
    rated(Study.objects.get(name="tale-verification"))


def hostile_payments(ada, market):
    study = make_study(name="paid", state="draft", prompts=2, checks=True, title=HOSTILE)
    market.publish(study)
    careful, _ = market.worker().finish(), market.worker().finish(passes=False)
    market.sync()
    study.raters.update(comment=HOSTILE)
    bonus = {"raters": careful.rater.name, "amount": "0.50", "reason": HOSTILE}
    assert HOSTILE in soup(ada.submit("/studies/paid/payments/bonus/", **bonus)).get_text()


def hostile_generation(ada):
    form = {"name": "written", "models": ["toy"], "prompts": HOSTILE, "template": "{prompt}"}
    return result_of(ada.post("/generate/", form | {"max_tokens": 9, "temperature": 1, "seed": 0}))


def test_users_text_stays_text_on_every_page(prolific, endpoint, settings):
    settings.EVALSUITE_GENERATORS, endpoint.answer = [endpoint.model], lambda request: HOSTILE
    ada = Researcher(admin=True)
    hostile_studies(ada)
    hostile_narrations(ada)
    hostile_payments(ada, prolific)
    file = upload(outputs_frame().assign(**{HOSTILE: HOSTILE}), "<img class=pwn>{{7*7}}.csv")
    ratings = pd.DataFrame({"prompt": HOSTILE, "system": [HOSTILE, "b"], "score": [1, 2]})
    file_of_ratings = upload(ratings.assign(rater=HOSTILE), "<img class=pwn>.csv")
    ada.post("/import/", {"ratings": file_of_ratings, "name": "imported"})
    starts = [ada.post("/new/", {"outputs": file}).url, "/studies/imported/"]
    starts += [hostile_surrogate(ada), hostile_generation(ada)]

    pages = {url: response for url, response, _ in crawl(ada, "/", *starts)}
    pages["bad file"] = ada.post("/new/", {"outputs": upload(b"\0", "<img class=pwn>.csv")})
    pages["search"] = ada.get("/studies/s/items/", {"q": HOSTILE, "show": HOSTILE, "sort": HOSTILE})
    pages["form"] = ada.submit("/studies/draft/design/", name=HOSTILE[:80])

    for url, response in pages.items():
        assert response.status_code == 200, url
        assert not soup(response).select('.pwn, [href="//e"], [href^="javascript"]'), url
        policy = response["Content-Security-Policy"]
        assert "script-src 'self';" in policy or policy.startswith("sandbox"), url
    assert sum(HOSTILE in soup(response).get_text() for response in pages.values()) > 30
    reached = {response.resolver_match.url_name for response in pages.values()}
    assert reached == {name for name in PAGES if can_be_viewed(name)}


def can_be_viewed(name):
    methods = inspect.getclosurevars(PAGES[name][0].callback).nonlocals.get("methods", ())
    return "GET" in methods and not name.endswith(FILES)
