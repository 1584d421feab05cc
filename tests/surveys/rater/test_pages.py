import re
import wave

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError

from benchmarks._crowd import Page
from surveys import raters, sql
from surveys.models import Judgment, Rater
from surveys.outputs_file import read_outputs
from surveys.rater import drawing, pages
from surveys.spec import StudySpec
from surveys.status import progress
from surveys.studies import State, change_state, create_study
from tests.factories import SYSTEMS, Person, fill_study, make_study

pytestmark = pytest.mark.django_db
FORM = "application/x-www-form-urlencoded"


class Visitor:
    """A browser with no cookies and no scripts."""

    def __init__(self, client, path, **environ):
        self.client, self.environ = client, environ
        self.get(path)

    def _read(self, response):
        assert not response.cookies
        self.response, self.page = response, Page(response.text)
        return self

    def get(self, path):
        return self._read(self.client.get(path, **self.environ))

    def send(self, answers=None):
        self.path = self.page.action
        body = self.page.body(answers or {})
        return self._read(self.client.post(self.path, body, content_type=FORM, **self.environ))

    def rate(self, **changes):
        return self.send({name: values[0] for name, values in self.page.options.items()} | changes)

    def says(self, text):
        return text in self.page.source


def test_a_get_stores_nothing_and_the_last_page_has_no_form(client):
    study = make_study(pages_per_rater=2)

    visitor = Visitor(client, study.entry_path)
    assert (Rater.objects.count(), progress(study).leased) == (0, 0)
    assert "X-Frame-Options" not in visitor.response

    visitor.send().rate().rate()
    assert visitor.says("You have finished")
    assert not visitor.says("<form")
    assert progress(study).valid == 2


def test_pressing_start_twice_makes_one_rater(client):
    study = make_study()
    first = Visitor(client, study.entry_path).page

    for _ in range(2):
        client.post(first.action, first.body({}), content_type=FORM)

    assert (Rater.objects.count(), progress(study).leased) == (1, 1)


@pytest.mark.parametrize("kind", ["likert", "pairwise"])
def test_pages_differ_only_in_their_texts_so_nothing_gives_a_system_or_key_away(client, kind):
    study = make_study(kind=kind, checks=True, name="alpha-vs-beta")
    skeletons = set()
    for _ in range(6):
        visitor = Visitor(client, study.entry_path).send()
        assert not any(name in visitor.page.source for name in SYSTEMS)
        skeletons.add(re.sub(r"/r/[^/]+/|(Story|Prompt|Statement) [\d.]+", "", visitor.page.source))

    # One with the check before the outputs and one with it after.
    assert len(skeletons) == 2


@pytest.mark.parametrize("value", ["", "0", "6", "99", "3.0", "٣", " 3", "three"])
def test_a_value_that_was_not_offered_is_refused_and_the_rest_is_kept(client, value):
    visitor = Visitor(client, make_study().entry_path).send()

    visitor.send({"score-0-0": "4", "score-1-0": value, "score-2-0": "2", "comment": "<hm>"})

    assert Judgment.objects.count() == 0
    assert re.findall(r'name="(\S+)" value="(\d)" required checked', visitor.page.source) == [
        ("score-0-0", "4"),
        ("score-2-0", "2"),
    ]
    assert visitor.page.source.count('class="complaint"') == 1
    assert visitor.says("&lt;hm&gt;</textarea>")


def test_forced_choice_offers_and_accepts_no_tie(client):
    visitor = Visitor(client, make_study(kind="pairwise", ties=False).entry_path).send()

    assert visitor.page.options == {"choice-0": ["left", "right"], "confidence-0": list("12345")}
    assert visitor.says("does not affect your pay")
    visitor.rate(**{"choice-0": "tie"})
    assert Judgment.objects.count() == 0


def test_a_rater_resumes_on_the_same_page_and_passes_over_one_that_has_gone(client, clock):
    study = make_study(prompts=2, judges=1)
    visitor = Visitor(client, study.entry_path).send()
    texts = visitor.page.texts
    assert visitor.get(visitor.path).page.texts == texts

    clock.advance(minutes=31)
    other = Person(study)
    other.rate()
    assert visitor.get(visitor.path).says("Welcome back")
    assert visitor.send().says("nothing left to rate")


def test_a_stopped_rater_is_told_the_truth(client):
    study = make_study(checks=True)
    visitor = Visitor(client, study.entry_path).send()

    while visitor.page.action:
        visitor.rate(check=str(not study.checks.get(statement=visitor.page.check).answer).lower())

    assert visitor.says("too many attention checks incorrectly")


def test_the_whole_journey_in_order(client):
    study = make_study(
        consent="We store your answers.",
        practice=[{"prompt": "Try", "outputs": ["A trial"], "feedback": "Most say 2."}],
        comprehension=[{"question": "Rate what?", "options": ["cats", "texts"], "answer": "texts"}],
        questionnaire=[
            {"name": "native", "question": "Native speaker?", "options": ["yes", "no"]},
            {"question": "Job"},
        ],
        pages_per_rater=1,
        final_comment=True,
    )
    visitor = Visitor(client, study.entry_path)

    assert visitor.says("We store your answers.")
    assert visitor.send().says("What you will do")
    assert not visitor.send().says("Most say 2.")
    assert visitor.rate().says("Most say 2.")
    assert visitor.send().send({"question-0": "0"}).says("one more try")
    assert visitor.send({"question-0": "1"}).says("Native speaker?")
    assert visitor.send({"question-0": "1"}).says("Page 1 of 1")
    assert visitor.rate().send({"comment": "Fun\x00"}).says("You have finished")

    rater = Rater.objects.get()
    assert (rater.consent_text, rater.background) == ("We store your answers.", {"native": "no"})
    assert (rater.comment, Judgment.objects.count()) == ("Fun", 1)


def test_declining_or_failing_comprehension_twice_takes_no_slot(client):
    asked = [{"question": "Rate what?", "options": ["cats", "texts"], "answer": "texts"}]
    study = make_study(consent="May we?", comprehension=asked)

    declined = Visitor(client, study.entry_path).send({"decline": "1"})
    unqualified = Visitor(client, study.entry_path).send().send().rate().rate()

    assert declined.says("did not consent")
    assert unqualified.says("in two tries")
    assert progress(study).open == 12


@pytest.mark.parametrize(
    ("keys", "status", "text"),
    [
        ({"state": "draft"}, 403, "not taking new raters"),
        ({"state": "closed"}, 403, "not taking new raters"),
        ({"access": "invitation"}, 403, "not taking new raters"),
        ({"state": "paused"}, 200, "paused"),
    ],
)
def test_the_link_admits_nobody_unless_the_study_is_open_to_it(client, keys, status, text):
    visitor = Visitor(client, make_study(**keys).entry_path)

    assert (visitor.response.status_code, visitor.page.action) == (status, None)
    assert visitor.says(text)


def test_a_full_study_says_so_at_the_door(client):
    assert Visitor(client, fill_study(make_study()).entry_path).says("nothing left to rate")


def test_an_invitation_works_without_the_open_link_and_cannot_be_altered(client):
    study = make_study(access="invitation")
    (rater,) = raters.invite(study, labels=["Desk 1"])
    path = raters.rater_path(rater)

    Visitor(client, path).send().rate()

    assert raters.invite(study, labels=["Desk 1"]) == [rater]
    assert rater.judgments.count() == 1
    assert client.get(path.replace(rater.key, "0" * 24)).status_code == 404


def test_erasure_removes_personal_data_and_keeps_the_scores(client):
    study = make_study(questionnaire=[{"question": "Town"}])
    (rater,) = raters.invite(study, labels=["Desk 1"])
    Visitor(client, raters.rater_path(rater)).send().send({"question-0": "Ely"}).rate(comment="Hi")

    raters.erase_rater(rater)

    assert (rater.label, rater.background, rater.judgments.get().comment) == ("", {}, "")
    assert progress(study).valid == 1


def test_one_address_can_start_only_so_many_raters_an_hour(client, settings, clock):
    settings.NEW_RATERS_PER_ADDRESS_PER_HOUR = 2
    study = make_study()

    def arrive(address):
        return Visitor(client, study.entry_path, REMOTE_ADDR=address).send().response.status_code

    assert [arrive("192.0.2.1") for _ in range(3)] == [200, 200, 429]
    assert arrive("192.0.2.2") == 200
    clock.advance(minutes=61)
    assert arrive("192.0.2.1") == 200


def test_a_failed_write_says_so_and_holds_the_answers(client, monkeypatch):
    study = make_study()
    visitor = Visitor(client, study.entry_path).send()

    def full_disk(_):
        raise OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(sql, "save_seat", full_disk)
        visitor.rate()
    assert (visitor.response.status_code, Judgment.objects.count()) == (503, 0)
    assert visitor.says("were not saved")

    assert visitor.send().says("Page 2 of 4")


def test_markdown_is_opt_in_and_can_neither_run_nor_fetch(client):
    text = "**Bold** <script>x()</script> ![i](http://a.invalid/i.png) [l](javascript:x())"
    frame = pd.DataFrame({"prompt": ["p"], "system": ["a"], "text": [text]})

    plain = Visitor(client, make_study(frame=frame).entry_path).send()
    rich = Visitor(client, make_study(frame=frame, format="markdown").entry_path).send()

    assert plain.page.texts[1] == text
    assert rich.says("<strong>Bold</strong>")
    assert not re.search(r"<script>x|<img|<a ", rich.page.source)


def test_a_study_speaks_its_own_language(client):
    wording = {"progress": "{number}/{total} {0} {words.__class__}", "submit": "إرسال"}
    study = make_study(language="ar", wording=wording)

    visitor = Visitor(client, study.entry_path).send()

    assert visitor.says('<html lang="ar" dir="rtl">')
    assert visitor.says("1/4 {0} {words.__class__}")
    assert visitor.says("إرسال")


def test_media_is_served_by_position_only_to_the_rater_who_holds_the_page(client, tmp_path):
    with wave.open(str(tmp_path / "alpha.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(b"0123456789")
    frame = pd.DataFrame({"prompt": ["p"], "system": ["alpha"], "text": ["alpha.wav"]})
    spec = StudySpec(name="sounds", kind="likert", criteria=["q"], format="audio")
    study = create_study(spec=spec, outputs=read_outputs(frame), find_media=tmp_path.joinpath)
    change_state(study, State.OPEN)
    visitor = Visitor(client, study.entry_path).send()
    address = re.search(r'<audio src="([^"]+)"', visitor.page.source)[1]

    whole, part = client.get(address), client.get(address, headers={"Range": "bytes=2-4"})

    content = b"".join(whole.streaming_content)
    assert content.endswith(b"0123456789")
    assert (part.status_code, part.content) == (206, content[2:5])
    assert part["Content-Range"] == f"bytes 2-4/{len(content)}"
    assert "alpha" not in visitor.page.source + str(whole.headers)
    visitor.rate()
    assert client.get(address).status_code == 404


def test_someone_invited_to_a_draft_is_asked_to_come_back(client):
    study = make_study(state="draft")
    visitor = Visitor(client, raters.rater_path(*raters.invite(study, labels=["Desk 1"]))).send()
    assert visitor.says("come back later")

    change_state(study, State.OPEN)

    assert visitor.get(visitor.path).send().says("Page 1 of 4")


@pytest.mark.parametrize("kind", ["likert", "pairwise"])
def test_a_page_from_a_stencil_is_the_page_drawn_afresh(client, monkeypatch, kind):
    study = make_study(kind=kind, checks=True, wording={"progress": "<{number}> & {total}"})
    study.checks.update(statement="<b>Bold</b> & {{ step }}")
    Visitor(client, study.entry_path).send()  # Leaves its own texts in no stencil.
    visitor = Visitor(client, study.entry_path).send()

    def afresh(template, plan, gaps, **shape):
        return drawing.draw(template, plan, gaps=gaps, **gaps, **shape)

    monkeypatch.setattr(pages, "from_stencil", afresh)

    assert visitor.page.source == Visitor(client, visitor.path).page.source
    assert visitor.page.check == "<b>Bold</b> & {{ step }}"


def test_a_file_sent_to_a_raters_address_counts_towards_the_limit_on_size(client, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1000
    path = Visitor(client, make_study().entry_path).page.action

    response = client.post(path, {"step": "0", "file": SimpleUploadedFile("big", b"x" * 2000)})

    assert (response.status_code, Rater.objects.count()) == (400, 0)
