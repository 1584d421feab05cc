"""Raw public files, read with one set of options each, against figures computed in R."""

import json

import pytest

from analysis.importers import ReadOptions, read_ratings
from analysis.reports import build_report

MEANING = {
    "no paraphrase relationship": 0,
    "approximately the same meaning, but the rewritten sentence is ungrammatical": 1,
    "approximately the same meaning and the rewritten sentence is grammatical": 2,
}
TOLOKA = {"prompt": "INPUT:content_plan_id"}
CONTROLS = {"choices": "False,True", "fail_if_chosen": "distractor", "drop_system": "golds,inputs"}
SLOTS = {
    "left": "systema{i}",
    "right": "systemb{i}",
    "winner": "meaning{i}",
    "prompt": "dataset{i},ix{i}",
}
REVIEW = "questions.{i}.{system}.reviews.{j}"
RECIPES = [
    ("hanna", "ratings.csv", "ratings", {}),
    ("squality", "ratings.jsonl", "ratings", {}),
    (
        "squality",
        "all-responses.jsonl",
        "ratings",
        {
            "score": REVIEW + ".{criterion}-rating",
            "rater": REVIEW + ".worker_id",
            "prompt": "passage-id,{i}",
        },
    ),
    ("llmfao", "crowd-comparisons.csv", "comparisons", {}),
    ("scratchplot", "ratings_round1_long.csv", "round1", {}),
    ("scratchplot", "*[se]_round1.tsv", "round1", TOLOKA | {"criterion_from": "file"}),
    ("scratchplot", "*[se]_round2.tsv", "round2", TOLOKA | {"criterion_from": "file"}),
    ("scratchplot", "ending_round1.tsv", "ending_round1", TOLOKA | {"choices": "1,2"}),
    ("scratchplot", "ending_round2.tsv", "ending_round2", {"choices": "1,2"}),
    (
        "strap-mturk",
        "*/*.csv",
        "ratings",
        {"system_from": "folder", "prompt": "Input.text1", "label": MEANING},
    ),
    ("paraphrase-prolific", "responses.csv", "comparisons", CONTROLS),
    ("paraphrase-prolific", "responses.csv", "comparisons", CONTROLS | SLOTS),
    (
        "definitions-qualtrics",
        "qualtrics_export.csv",
        "all_raters",
        {
            "items": "items.csv",
            "system": "model_type",
            "prompt": "term_id",
            "first_per": "participant_id,list_choice",
        },
    ),
]


@pytest.mark.parametrize(("folder", "files", "table", "options"), RECIPES)
def test_raw_files_give_the_reference_figures(
    reference_data, monkeypatch, folder, files, table, options
):
    monkeypatch.chdir(reference_data / folder)
    results = json.loads((reference_data / folder / "reference.json").read_text())["results"][table]

    ratings = read_ratings(sorted((reference_data / folder).glob(files)), ReadOptions(**options))

    criteria = build_report(ratings).to_dict()["criteria"]
    assert len(criteria) == len(results)
    for name, found in criteria.items():
        expected = results[name.split("_")[0] if len(results) > 1 else next(iter(results))]
        if found["kind"] == "likert":
            assert found["n"] == expected["n_ratings"]
            assert found["alpha"]["value"] == pytest.approx(expected["krippendorff"]["ordinal"])
            for system, figures in expected["summary"].items():
                assert found["systems"][system]["mean"] == pytest.approx(figures["mean"])
            assert [pair["w_plus"] for pair in found["pairs"]] == [
                pair["w_plus"] for pair in expected["wilcoxon"]
            ]
        else:
            assert found["n"] == expected["n_judgments"]
            assert found["alpha"]["value"] == pytest.approx(
                expected["agreement"]["alpha_nominal_system"]
            )
            for system, counts in expected["systems"].items():
                assert {key: found["systems"][system][key] for key in counts} == counts
