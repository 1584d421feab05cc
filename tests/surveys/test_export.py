import csv
import json

import pandas as pd
import pytest

from analysis.stored import study_ratings
from surveys.exclusions import exclude_rater
from surveys.export import export_frame, export_study, split_answers
from tests.factories import Person, fill_study, make_study, outputs_frame

pytestmark = pytest.mark.django_db
SCORES = {"alpha": 5, "beta": 2, "gamma": 2}


def exported(study, tmp_path):
    export_study(study, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_scores_go_to_the_systems_that_earned_them_in_any_display_order(tmp_path):
    study = fill_study(make_study(criteria=["quality", "fit"]), scores=SCORES)

    rows = exported(study, tmp_path)

    assert len(rows) == 4 * 3 * 3 * 2
    assert {(row["system"], int(row["score"])) for row in rows} == set(SCORES.items())
    assert {row["position"] for row in rows if row["system"] == "alpha"} == {"1", "2", "3"}
    assert {row["excluded"] for row in rows} == {"false"}


def test_winners_are_named_on_either_side(tmp_path):
    rows = exported(fill_study(make_study(kind="pairwise"), scores=SCORES), tmp_path)

    assert {(row["winner"], row["side"], row["confidence"]) for row in rows} == {
        ("alpha", "left", "4"),
        ("alpha", "right", "4"),
        ("tie", "tie", "4"),
    }


def test_skipped_answers_keep_the_others_in_their_places():
    study = make_study(criteria=["quality", "fit", "unasked"])
    ids = dict(study.prompts.first().outputs.values_list("system", "pk"))
    shown = json.dumps([ids["gamma"], ids["alpha"], ids["beta"]])
    answers = [{"fit": [1, None, 2.5], "quality": [None] * 3}, {}, {"fit": None, "quality": [4, 5]}]
    pages = pd.DataFrame({"shown": shown, "answers": map(json.dumps, answers)})

    scores, choices = split_answers(study, pages)

    assert scores.to_numpy().tolist() == [
        [0, "fit", "gamma", 1, 1],
        [0, "fit", "beta", 2.5, 3],
        [2, "quality", "gamma", 4, 1],
        [2, "quality", "alpha", 5, 2],
    ]
    assert choices.empty


def test_times_are_exported_in_utc():
    study = fill_study(make_study(prompts=1, judges=1))

    stamp = study.judgments.get().created_at.strftime("%Y-%m-%dT%H:%M:%SZ")
    assert set(export_frame(study)["submitted"]) == {stamp}


def test_excluded_answers_are_exported_with_their_reason():
    study = make_study(checks=True, systems=["alpha"])
    kept, removed = Person(study), Person(study)
    kept.rate()
    kept.rate(passes=False)
    removed.rate()
    exclude_rater(removed.rater, note="a colleague")

    rows = export_frame(study)[["excluded", "exclusion", "check"]].to_numpy().tolist()

    assert rows == [
        [False, "", "passed"],
        [True, "failed_check", "failed"],
        [True, "researcher", "passed"],
    ]


@pytest.mark.parametrize("kind", ["likert", "pairwise"])
def test_a_study_without_answers_exports_its_header(kind, tmp_path):
    study = make_study(kind=kind)

    assert exported(study, tmp_path) == []
    assert "criterion" in (tmp_path / "out.csv").read_text()
    assert study_ratings(study).source.interim


def test_ratings_carry_what_raters_saw_and_the_outputs_features():
    frame = outputs_frame().assign(bleu=lambda rows: rows.index / 7)
    study = fill_study(make_study(frame=frame, truncate_words=2, reference="beta"))

    ratings = study_ratings(study)

    assert ratings.outputs.iloc[1].to_dict() == {
        "prompt": "Prompt 0",
        "system": "beta",
        "text": "Story 0.1 …",
        "bleu": 1 / 7,
    }
    assert (ratings.source.interim, ratings.source.reference) == (False, "beta")
    assert len(ratings.scores) == 36
