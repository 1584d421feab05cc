import io
import zipfile

import pytest
from django.core.files.storage import default_storage
from PIL import Image

from evalsuite.core.errors import InputError
from surveys import material
from surveys.check_writing import read_pasted
from surveys.models import Study
from surveys.panel import intake, uploads
from surveys.presets import PRESETS
from surveys.studies import create_from_file
from tests.factories import SYSTEMS, make_study, outputs_frame
from tests.researchers import Researcher, soup, text, upload

DESIGN = "/studies/s/design/"


@pytest.fixture
def ada(db):
    return Researcher()


def send_file(client, content, **more):
    return client.post("/new/", {"outputs": upload(content, "My run.csv"), **more}, follow=True)


def draft(client, content, *, media=None, **choices):
    columns = send_file(client, content, **({"archive": media} if media else {}))
    return client.submit(columns.wsgi_request.path, **choices)


def picture(colour):
    content = io.BytesIO()
    Image.new("RGB", (2, 2), colour).save(content, "PNG")
    return content.getvalue()


def packed(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return upload(content.getvalue(), "media.zip")


@pytest.mark.parametrize("preset", PRESETS)
def test_an_upload_and_a_preset_make_a_draft_that_its_forms_leave_unchanged(ada, preset):
    assert "12 outputs of 3 systems, for 4 prompts" in text(send_file(ada, outputs_frame()))
    draft(ada, outputs_frame(), preset=preset)
    before = Study.objects.get()

    for step in ("design", "instructions", "write-checks", "spec"):
        having = "statement0" if step == "write-checks" else None
        assert "Saved." in text(ada.submit(f"/studies/my-run/{step}/", having=having))

    assert Study.objects.get().spec == before.spec
    assert before.spec.kind == PRESETS[preset].spec["kind"]
    assert before.memberships.get().user == ada.user


def test_columns_that_are_not_recognised_are_chosen_on_the_page(ada):
    columns = send_file(ada, outputs_frame().rename(columns={"system": "Wer"}))
    assert "has no system column" in text(columns) and "study.yaml" not in text(columns)
    assert soup(columns).select_one("[name=text] [selected]")["value"] == "text"

    ada.submit(columns.wsgi_request.path, system="Wer", name="two words")

    assert Study.objects.get(name="two-words").spec.columns == {"system": "Wer"}


def test_a_refused_draft_keeps_the_upload_and_the_choices(ada):
    make_study(name="taken")
    path = send_file(ada, outputs_frame()).wsgi_request.path

    refused = ada.submit(path, name="taken", preset="pairwise")

    assert "already exists" in text(refused)
    assert soup(refused).select_one("[name=preset][checked]")["value"] == "pairwise"
    assert ada.submit(path, name="free").resolver_match.url_name == "design"
    assert not default_storage.exists(f"held-uploads/{path.split('/')[2]}")


def test_an_upload_is_its_senders_alone_and_is_dropped_after_a_day(ada, monkeypatch):
    path = send_file(ada, outputs_frame()).wsgi_request.path
    assert "has expired" in text(Researcher("eve").get(path, follow=True))

    monkeypatch.setattr(uploads, "KEEP_SECONDS", -5)
    send_file(ada, outputs_frame())

    assert "has expired" in text(ada.post(path, follow=True))


def test_a_study_yaml_or_the_sample_stories_also_start_a_study(ada):
    spec = upload("name: mine\nkind: pairwise\ncriteria: [wit]", "study.yaml")
    assert "Choose between two" in text(send_file(ada, outputs_frame(), spec=spec))

    ada.submit(ada.post("/new/sample/").url)

    assert Study.objects.get(name="sample-stories").checks.exists()


def test_a_bad_file_is_named_as_the_user_knows_it(ada):
    said = text(send_file(ada, b"\x00\x01\x02"))

    assert "My run.csv is not a text file" in said and "evalsuite-upload" not in said


def test_the_design_form_turns_a_likert_draft_into_a_pairwise_one(ada):
    study = make_study(name="s", state="draft", owner=ada.user, per_page=2)

    ada.submit(
        "/studies/s/design/",
        name="renamed",
        kind="pairwise",
        ties=None,
        pairs=['["alpha", "gamma"]'],
        criteria__0__DELETE="on",
        criteria__1__name="wit",
        criteria__1__question="Which is wittier?",
    )

    study.reload()
    assert (study.name, study.spec.ties, study.spec.per_page) == ("renamed", False, None)
    assert [(c.name, c.scale) for c in study.spec.criteria] == [("wit", None)]
    assert study.items.count() == 4 and study.spec.pairs == [("alpha", "gamma")]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"criteria__0__anchors": "9 = Superb"}, "outside the scale"),
        ({"criteria__0__anchors": "Superb"}, "needs a point of its own"),
        ({"criteria__0__highest": ""}, "the highest point"),
        ({"criteria__0__DELETE": "on"}, "criteria"),
        ({"pages_per_rater": "lots"}, "pages_per_rater"),
        ({"name": "taken"}, "already exists"),
    ],
)
def test_a_refused_design_keeps_what_was_typed(ada, change, complaint):
    make_study(name="taken")
    study = make_study(name="s", state="draft", owner=ada.user)

    refused = ada.submit("/studies/s/design/", judges="7", criteria__1__name="", **change)

    assert complaint in text(refused)
    assert soup(refused).select_one("[name=judges]")["value"] == "7"
    assert soup(refused).select_one(".side-name").text == "s"
    assert Study.objects.get(pk=study.pk).spec == study.spec


def test_the_instructions_form_adds_practice_and_questions(ada):
    study = make_study(name="s", state="draft", owner=ada.user)

    ada.submit(
        "/studies/s/instructions/",
        consent="We store\r\nyour scores.",
        practice__0__outputs="Good.\r\n---\r\nBad.",
        practice__0__feedback="The first is better.",
        comprehension__0__question="What do you rate?",
        comprehension__0__options="Texts\r\nCats",
        comprehension__0__answer="Texts",
        questionnaire__0__question="Your age?",
    )

    study.reload()
    assert study.spec.consent == "We store\nyour scores."
    assert study.spec.practice[0].outputs == ["Good.", "Bad."]
    assert study.spec.comprehension[0].options == ["Texts", "Cats"]
    assert study.spec.questionnaire[0].key == "Your age?"


def test_what_a_design_leaves_out_comes_back_with_the_next_design(ada):
    frame = outputs_frame(checks=True).assign(length=range(12))
    frame = frame[(frame["prompt"] != "Prompt 3") | (frame["system"] == "gamma")]
    study, path = make_study(name="s", state="draft", owner=ada.user, frame=frame), DESIGN
    first = material.from_study(study)

    shown = ada.submit(path, systems=["alpha", "beta"])
    assert (study.outputs.count(), study.prompts.count()) == (6, 3)
    boxes = soup(shown).select("[name=systems]")
    assert [box.has_attr("checked") for box in boxes] == [True, True, False]

    ada.submit("/studies/s/write-checks/", having="answer0", statement0="Edited")
    more = upload(outputs_frame(first=4, prompts=1))
    ada.submit("/studies/s/settings/", having="prompts", prompts="", outputs=more)
    ada.submit(path, kind="pairwise", systems=list(SYSTEMS))
    ada.submit(path, kind="likert")

    first[0].check = ("Edited", True)
    *old, added, returned = material.from_study(study)
    assert [*old, returned] == first
    assert [output.system for output in added.outputs] == list(SYSTEMS)


def test_new_wording_leaves_the_pages_as_they_are(ada):
    study = make_study(name="s", state="draft", owner=ada.user)
    slots = list(study.slots.values())

    ada.submit("/studies/s/instructions/", title="A title")
    ada.submit("/studies/s/write-checks/", having="answer0", statement0="A cat.", answer0="true")

    assert Study.objects.get().spec.title == "A title" and study.checks.count() == 1
    assert list(study.slots.values()) == slots


@pytest.mark.parametrize("step", ["design", "spec"])
def test_a_page_that_was_left_open_does_not_undo_a_colleagues_edit(ada, step):
    make_study(name="s", state="draft", owner=ada.user)
    path = f"/studies/s/{step}/"
    left_open = ada.get(path)
    ada.submit(DESIGN, judges="7")

    refused = ada.submit(path, shown=left_open)
    assert "changed after you opened" in text(refused) and Study.objects.get().spec.judges == 7

    ada.submit(path, shown=refused)
    assert Study.objects.get().spec.judges == 3


def test_edits_to_different_things_do_not_clash(ada):
    study, path = make_study(name="s", state="draft", owner=ada.user), "/studies/s/write-checks/"
    design, checks = ada.get(DESIGN), ada.get(path)
    ada.submit("/studies/s/instructions/", title="Theirs")
    ada.submit(path, having="answer0", statement0="Theirs", answer0="true")

    ada.submit(DESIGN, shown=design, judges="7")
    ada.submit(path, shown=checks, having="answer1", statement1="Mine", answer1="false")

    study.reload()
    assert (study.spec.title, study.spec.judges) == ("Theirs", 7)
    assert checks_of(study)[:2] == [("Theirs", True), ("Mine", False)]


def test_line_breaks_from_a_file_survive_the_forms(ada):
    two, frame = "One\ntwo", outputs_frame(checks=True).assign(check="One\ntwo")
    criteria, questions = [{"name": "q", "question": two, "scale": (1, 5)}], [{"question": two}]
    study = make_study(
        name="s",
        state="draft",
        owner=ada.user,
        frame=frame,
        title=two,
        criteria=criteria,
        questionnaire=questions,
    )

    for step, having in (("design", None), ("instructions", None), ("write-checks", "answer0")):
        assert "Saved." in text(ada.submit(f"/studies/s/{step}/", having=having))

    assert Study.objects.get().spec == study.spec and checks_of(study)[0] == (two, True)


def test_an_open_study_cannot_be_edited(ada):
    study = make_study(name="s", owner=ada.user)
    changed = "name: s\nkind: likert\ncriteria: [other]"

    assert "cannot be edited" in text(ada.post("/studies/s/spec/", {"text": changed}))
    assert "cannot be edited" in text(ada.post("/studies/s/design/", follow=True))
    assert Study.objects.get().spec == study.spec


def checks_of(study):
    return [prompt.check for prompt in material.from_study(study)]


def test_checks_are_typed_and_pasted(ada):
    study, path = make_study(name="s", state="draft", owner=ada.user), "/studies/s/write-checks/"

    assert "true or false" in text(ada.submit(path, having="answer1", statement1="A cat."))
    ada.submit(path, having="answer1", statement1="A cat.", answer1="false")
    assert checks_of(study) == [None, ("A cat.", False), None, None]

    ada.submit(path, having="lines", lines="Prompt 3\tA dog, too\tTRUE\r\n")
    assert checks_of(study) == [None, ("A cat.", False), None, ("A dog, too", True)]

    ada.submit(path, having="answer1", statement1="")
    assert checks_of(study)[1] is None


PROMPTS = [("p1", "First  prompt"), ("p2", "Second")]


@pytest.mark.parametrize(
    "pasted",
    [
        'He said "no", true\nIt is true; False\n\n',
        '\ufeffcheck\tcheck_answer\r\n"He said ""no"""\tTRUE\r\nIt is true\tFALSE\r\n',
        'Second\tIt is true\tno\n\nFirst prompt\tHe said "no"\tyes',
        'p1\tHe said "no"\tt\np2\tIt is true\tf\np2\tIt is true\tf',
    ],
)
def test_pasted_checks_are_read_as_people_copy_them(pasted):
    assert read_pasted(pasted, PROMPTS) == {0: ('He said "no"', True), 1: ("It is true", False)}


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        ("One, true", "1 lines for 2 prompts"),
        ("One, true\nThe story is true", "Line 2 does not end with its answer"),
        ("p1,One,true\np2,Two,false", "Put tabs between"),
        ("p1\t\ttrue\np2\t\tfalse", "no statement follows"),
        ("Third\tOne\ttrue", "not a prompt's text or id"),
        ("p1\tOne\ttrue\np1\tTwo\ttrue", "already has a check"),
    ],
)
def test_pasted_checks_that_could_be_misplaced_are_refused(pasted, cause):
    with pytest.raises(InputError, match=cause):
        read_pasted(pasted, PROMPTS)


def test_the_downloads_make_the_same_study_on_the_command_line(ada, tmp_path):
    frame = outputs_frame(checks=True).assign(length=range(12)).rename(columns={"text": "Was"})
    frame.loc[0, "Was"] = "=SUM(A1)\n- no, she said"
    draft(ada, frame, text="Was", preset="narrations")
    ada.submit("/studies/my-run/instructions/", title="no", instructions="One: two\n\n 1.10")
    first = Study.objects.get()
    expected = first.spec.model_dump(exclude={"outputs", "columns"}), material.from_study(first)
    (tmp_path / "My run.csv").write_text(frame.to_csv(index=False))
    (tmp_path / "alone.yaml").write_bytes(ada.get("/studies/my-run/spec/study.yaml").content)
    bundle = ada.get("/studies/my-run/spec/study.zip")
    zipfile.ZipFile(io.BytesIO(b"".join(bundle.streaming_content))).extractall(tmp_path)

    for name in ("alone.yaml", "study.yaml"):
        Study.objects.all().delete()
        again = create_from_file(tmp_path / name)
        spec = again.spec.model_dump(exclude={"outputs", "columns"})
        assert (spec, material.from_study(again)) == expected


def test_media_come_from_the_zip(ada):
    frame = outputs_frame(prompts=1, systems=["a", "b"]).assign(text=["a/1.png", ".\\b\\1.png"])

    draft(ada, frame, media=packed({"run/a/1.png": picture("red"), "run/b/1.png": picture("blue")}))

    study = Study.objects.get()
    files = [ada.get(f"/studies/my-run/outputs/{o.pk}/file") for o in study.outputs.order_by("pk")]
    assert study.spec.format == "image"
    pixels = [Image.open(io.BytesIO(file.getvalue())).getpixel((0, 0))[:3] for file in files]
    assert pixels == [(255, 0, 0), (0, 0, 255)]


def test_names_in_a_zip_from_macos_are_found(ada):
    frame = outputs_frame(prompts=1, systems=["a", "b"]).assign(text="é.png")

    def named(name):
        """With no flag that says how the name is encoded."""
        content = packed({"12.png": picture("red")}).read()
        return upload(content.replace(b"12.png", name + b".png"), "media.zip")

    assert "not in UTF-8" in text(draft(ada, frame, media=named(b"\x82a")))
    draft(ada, frame, media=named("é".encode()))
    assert Study.objects.get().outputs.exclude(media="").count() == 2


@pytest.mark.parametrize("with_zip", [False, True])
def test_no_path_in_a_spec_or_a_table_is_read_from_the_server(ada, tmp_path, with_zip):
    (tmp_path / "private.png").write_bytes(picture("black"))
    (tmp_path / "private.csv").write_text(outputs_frame(systems=["private"]).to_csv())
    spec = f"name: s\nkind: likert\ncriteria: [q]\noutputs: {tmp_path}/private.csv\n"
    media = {"media": packed({"other.png": b"x"})} if with_zip else {}

    def create(spec, frame):
        files = {"spec": upload(spec, "study.yaml"), "outputs": upload(frame), **media}
        return ada.post("/api/studies", files)

    refused = create(spec + "format: image", outputs_frame().assign(text=tmp_path / "private.png"))
    assert refused.status_code == 400 and "was not found" in refused.json()["detail"]

    media.clear()
    assert create(spec, outputs_frame()).status_code == 201
    ada.submit("/studies/s/spec/", text=spec)
    assert "cannot change" in text(ada.submit("/studies/s/spec/", text=spec + "format: image"))
    assert Study.objects.get().spec.outputs == "outputs.csv"
    assert not Study.objects.get().outputs.filter(system="private").exists()


def test_a_spec_cannot_pick_raters_by_a_strangers_study(ada):
    make_study(name="theirs")
    make_study(name="s", state="draft", owner=ada.user)
    spec = "name: s\nkind: likert\ncriteria: [q]\nrecruiting: {only_raters_of: theirs}"

    assert "not one of yours" in text(ada.submit("/studies/s/spec/", text=spec))


def test_a_zip_that_is_broken_or_too_large_is_refused(ada, monkeypatch):
    frame = outputs_frame().assign(text="1.png")
    assert "cannot be read as a zip" in text(draft(ada, frame, media=upload(b"no", "media.zip")))

    monkeypatch.setattr(intake, "MAX_UNPACKED_BYTES", 10)
    assert "unpacks to over" in text(draft(ada, frame, media=packed({"1.png": bytes(11)})))


def test_large_bodies_are_refused_before_they_are_read(ada, client):
    def status(sender, megabytes):
        return sender.post("/new/", CONTENT_LENGTH=str(megabytes * 2**20)).status_code

    assert (status(client, 33), status(ada, 501)) == (413, 413)
    assert "This field is required" in text(ada.post("/new/"))
