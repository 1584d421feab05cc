import json
import time
from datetime import timedelta

import pandas as pd
import pytest
from django.contrib.auth.models import User
from django.db import connection

from analysis import import_rows, staging
from analysis.importers import ReadOptions, read_features, read_ratings
from analysis.importers.pages import answer_rows
from analysis.imports import import_ratings
from analysis.reports import build_report
from analysis.stored import study_ratings
from evalsuite.core.errors import InputError
from surveys import removal
from surveys.exclusions import exclude_rater, restore_page
from surveys.export import export_study
from surveys.models import Exclusion, Item, Judgment, Output, Prompt, Rater, Study
from surveys.status import progress
from tests.factories import Person, fill_study, make_study

pytestmark = pytest.mark.django_db

SCORES = pd.DataFrame(
    [
        ["001", "NA", "ann", 4, 0.5, "Once."],
        ["001", "NA", "ann", 4, None, "Once."],
        ["001", "NA", "bob", 2, 7, "Once."],
        ["001", "b", "bob", 1, 3, "Twice."],
        ["002", "b", "ann", 5, -1, "Thrice."],
    ],
    columns=["prompt", "system", "rater", "fluency", "wit", "text"],
)
CHOICES = pd.DataFrame(
    [
        ["p", "y", "x", "ann", "y", 4, False],
        ["p", "x", "y", "ann", "tie", None, False],
        ["p", "x", "y", "bob", "y", 1, True],
    ],
    columns=["prompt", "left", "right", "rater", "winner", "confidence", "excluded"],
)


def store(*frames, name="old", **arguments):
    return import_ratings(read_ratings(frames), name=name, **arguments)


def answers(ratings):
    rows = answer_rows(ratings)
    return sorted(rows.astype(str).fillna("").to_numpy().tolist())


@pytest.mark.parametrize(
    "frames", [[SCORES], [CHOICES], [SCORES, CHOICES], [SCORES.drop(columns="rater")]]
)
def test_a_stored_import_holds_the_same_answers_and_a_repeat_adds_nothing(frames):
    ratings = read_ratings(frames)

    first, again = store(*frames), store(*(frame[::-1] for frame in frames))

    assert answers(study_ratings(again.study)) == answers(ratings)
    assert (first.added, again.added, again.already_stored) == (
        len(answers(ratings)),
        0,
        first.added,
    )
    assert first.study.state == Study.State.CLOSED


def test_a_grown_file_adds_only_what_is_new():
    store(SCORES[:1])

    imported = store(SCORES)

    assert (imported.added, imported.already_stored) == (7, 2)
    assert answers(study_ratings(imported.study)) == answers(read_ratings(SCORES))
    assert [criterion.scale for criterion in imported.study.spec.criteria] == [(1, 5), (-1, 7)]
    assert dict(imported.study.raters.values_list("name", "pages_done")) == {"ann": 3, "bob": 2}


def test_without_rater_ids_equal_answers_in_another_file_are_new():
    anonymous = SCORES.drop(columns="rater")
    store(anonymous[:1])

    assert store(anonymous[:2]).added == 3


def test_texts_and_features_are_stored():
    features = read_features(pd.DataFrame({"prompt": ["001", "009"], "system": "b", "bleu": 0.25}))

    study = store(SCORES, features=features).study

    assert list(
        study.outputs.filter(system="b").order_by("text").values_list("text", "features")
    ) == [("Thrice.", {}), ("Twice.", {"bleu": 0.25})]


def test_attributes_are_stored():
    frame = pd.DataFrame({"prompt": [*"abcd"], "genre": [*"xxyy"]}).merge(
        pd.DataFrame({"rater": [*"efgh"], "language": [*"uvuv"]}), how="cross"
    )

    study = store(frame.assign(system="A", score=3)).study

    assert study.prompts.get(key="c").attributes == {"genre": "y"}
    assert study.raters.get(name="f").background == {"language": "v"}


def test_a_model_is_stored_as_a_judge_and_never_as_a_rater():
    ratings = read_ratings(SCORES, ReadOptions(model_rater="bob"))

    stored = study_ratings(import_ratings(ratings, name="old").study)

    assert set(stored.scores["rater"]) == {"ann"}
    assert answers(stored.models) == answers(ratings.models)


def test_imported_exclusions_can_be_undone():
    study = store(CHOICES).study
    assert progress(study).excluded == 1

    restore_page(study.judgments.get(counted=False), note="Looked fine")

    assert progress(study).valid == 3


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (SCORES.assign(fluency=3), "already has another answer by 'ann' on 'fluency'"),
        (SCORES.replace("b", "B"), "'B' differs from the study's 'b'"),
        (SCORES.assign(excluded=SCORES["rater"] == "bob"), "exclude answers by 'bob'"),
        (SCORES.drop(columns="rater"), "have rater ids, but not both"),
        (SCORES.assign(simulated=True), "holds real ratings, and these are simulated"),
        (CHOICES.rename(columns={"winner": "wit"}), "both scores and choices"),
    ],
)
def test_what_does_not_fit_an_earlier_import_is_refused(frame, message):
    before = answers(study_ratings(store(SCORES).study))

    with pytest.raises(InputError, match=message):
        store(frame)
    assert answers(study_ratings(Study.objects.get())) == before


def test_ratings_go_only_into_an_import_that_one_may_edit():
    ann, bob = User.objects.create(username="ann"), User.objects.create(username="bob")
    make_study(name="live", owner=bob)
    store(SCORES, owner=ann)

    for name in ("live", "old"):
        with pytest.raises(InputError, match="already exists"):
            store(CHOICES, name=name, owner=bob)
    assert store(CHOICES, owner=ann).added == 3


def test_an_import_that_fails_at_the_end_stores_nothing():
    steps = []
    strangers = read_features(pd.DataFrame({"prompt": ["x"], "system": "y", "bleu": 1.5}))

    with pytest.raises(InputError, match="No row of the features"):
        store(SCORES, features=strangers, progress=lambda done, total: steps.append(done / total))

    assert steps == sorted(steps)
    assert steps[-1] == 1
    assert not Study.objects.exists()
    assert not Judgment.objects.exists()


def stored_rows():
    models = (Study, Prompt, Output, Item, Rater, Judgment, Exclusion)
    return [list(model.objects.order_by("pk").values()) for model in models]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(import_rows, "batch_rows", lambda: 2)
    monkeypatch.setattr(removal, "batch_rows", lambda: 2)


@pytest.mark.django_db(transaction=True)
def test_between_its_batches_an_import_holds_no_lock_and_shows_nothing(small_batches):
    seen = []

    def look(done, total):
        shown = Study.objects.exclude(mode="preview")
        seen.append((connection.in_atomic_block, [study.judgments.count() for study in shown]))

    store(SCORES[:1], progress=look)
    first = len(seen)
    store(SCORES, CHOICES, progress=look)

    assert len(seen) > first + 5
    assert seen == [(False, [])] * first + [(False, [1])] * (len(seen) - first)
    assert Study.objects.get().judgments.count() == 8


def test_an_interrupted_addition_leaves_the_study_as_it_was(small_batches):
    store(SCORES[:1])
    before = stored_rows()
    strangers = read_features(pd.DataFrame({"prompt": ["x"], "system": "y", "bleu": 1.5}))

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store(SCORES, CHOICES, progress=interrupt)
    with pytest.raises(InputError, match="No row of the features"):
        store(SCORES, CHOICES, features=strangers)
    assert stored_rows() == before


def test_an_import_waits_for_another_and_takes_over_once_that_is_silent(clock, small_batches):
    store(SCORES[:1])
    added = []

    def stand_still(done, total):
        if done and not added:
            added.append(store(SCORES, progress=lambda *_: clock.advance(seconds=61)).added)

    with pytest.raises(InputError, match="given up"):
        store(SCORES, progress=stand_still)

    assert added == [7]
    assert answers(study_ratings(Study.objects.get())) == answers(read_ratings(SCORES))


@pytest.mark.django_db(transaction=True)
def test_an_import_shows_life_while_it_writes_nothing(monkeypatch):
    monkeypatch.setattr(staging, "_PATIENCE", timedelta(milliseconds=40))
    signs = set()

    with staging.staging_for(Study(name="old", stored_spec={}), waiting=pytest.fail):
        for _ in range(3000):
            signs.add(Study.objects.get().opened_at)
            if len(signs) > 1:
                break
            time.sleep(0.01)

    assert len(signs) > 1


def test_an_excluded_raters_later_work_is_excluded_too():
    study = store(SCORES[:3]).study
    exclude_rater(study.raters.get(name="bob"), note="Careless")

    scores = study_ratings(store(SCORES).study).scores

    assert set(scores["rater"][~scores["excluded"]]) == {"ann"}


def test_features_are_added_to_stored_outputs():
    keys = {"prompt": ["001", "002"], "system": "b"}
    store(SCORES[:4], features=read_features(pd.DataFrame({**keys, "bleu": 0.25})))

    study = store(SCORES, features=read_features(pd.DataFrame({**keys, "chrf": [1, 2]}))).study

    found = study.outputs.filter(system="b").order_by("pk").values_list("features", flat=True)
    assert list(found) == [{"bleu": 0.25, "chrf": 1}, {"chrf": 2}]


def test_choices_added_to_slider_scores_leave_a_study_of_scores():
    store(SCORES[["prompt", "system", "rater"]].assign(slider=[0, 150, 300, 450, 600]))

    assert store(CHOICES).study.spec.kind == "likert"


def test_a_file_whose_rows_are_its_prompts_is_known_again_in_another_folder(tmp_path):
    added = []
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "votes.csv").write_text("left,right,winner\nx,y,x\ny,x,x\n")
        added.append(store(tmp_path / folder / "votes.csv").added)

    assert added == [2, 0]
    assert sorted(Prompt.objects.values_list("key", flat=True)) == [
        "1 / votes.csv",
        "2 / votes.csv",
    ]


@pytest.mark.parametrize("kind", ["likert", "pairwise"])
def test_a_studys_export_reads_back_to_its_report_in_every_format(tmp_path, kind):
    study = make_study(
        kind=kind, prompts=3, systems=["=sum", "NA", "tie"], judges=2, pages_per_rater=9
    )
    exclude_rater(Person(study).rate_all(scores={"NA": 1}).rater, note="Careless")
    Person(study).rate_all(scores={"tie": 5, "NA": 4})
    fill_study(study, scores={"=sum": 2, "tie": 4})
    expected = build_report(study_ratings(study)).to_dict()["criteria"]["quality"]

    for suffix in (".csv", ".xlsx", ".jsonl", ".parquet"):
        export_study(study, tmp_path / f"export{suffix}")
        ratings = read_ratings(tmp_path / f"export{suffix}")

        assert answers(ratings) == answers(study_ratings(study))
        found = build_report(ratings).to_dict()["criteria"]["quality"]
        for key in ("n", "systems", "pairs", "alpha"):
            assert found[key] == expected[key]
        assert import_ratings(ratings, name="copy").added == (suffix == ".csv") * len(
            answers(ratings)
        )


def test_an_imports_export_makes_up_no_raters_positions_or_scales(tmp_path):
    ratings = read_ratings(SCORES.drop(columns="rater"), ReadOptions(scale="fluency=0,9"))
    study = import_ratings(ratings, name="old").study

    export_study(study, tmp_path / "export.csv")

    again = read_ratings(tmp_path / "export.csv")
    assert not {"rater", "position"} & set(again.scores)
    assert again.source.scales == study_ratings(study).source.scales == {"fluency": (0, 9)}


def test_the_commands_import_and_convert(cli, tmp_path):
    SCORES.rename(columns={"rater": "who"}).to_csv(tmp_path / "r.csv", index=False)
    options = ["--rater", "who", "--score", "fluency", "--score", "wit"]

    cli("convert", "r.csv", "--out", "tidy.xlsx", *options)
    imported = cli("import", "tidy.xlsx", "--name", "old", "--json")

    assert json.loads(imported.stdout)["added"] == 9
    assert "Read 9 rows from tidy.xlsx" in imported.stderr
    assert answers(read_ratings(tmp_path / "tidy.xlsx")) == answers(
        read_ratings(tmp_path / "r.csv", ReadOptions(rater="who"))
    )
