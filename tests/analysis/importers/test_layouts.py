import json

import pandas as pd
import pytest

from analysis.importers import ReadOptions
from evalsuite.core.errors import InputError

EXPECTED = ["fluency p1 ann A 4", "fluency p1 ann B 2", "meaning p1 ann A 5", "meaning p1 ann B 1"]
LONG = """
    prompt,system,rater,criterion,score
    p1,A,ann,fluency,4
    p1,B,ann,fluency,2
    p1,A,ann,meaning,5
    p1,B,ann,meaning,1
"""
LAYOUTS = {
    "long": (LONG, {}),
    "long, with other names": (
        LONG.replace("prompt,system,rater,criterion,score", "Src,Engine,Who,On,Mark"),
        {"rater": "who", "criterion": "on", "score": "mark"},
    ),
    "a column per criterion": (
        """
        ,Story ID,Prompt ID,Model,Worker Id,fluency,meaning,seconds,comment
        0,7,p1,A,ann,4,5,31,fine
        1,8,p1,B,ann,2,1,12,
        """,
        {},
    ),
    "a column per system": ("prompt,rater,aspect,A,B\np1,ann,fluency,4,2\np1,ann,meaning,5,1", {}),
    "both in the name": (
        "prompt_id,rater,A_fluency,B_fluency,A_meaning,B_meaning\np1,ann,4,2,5,1",
        {"score": "{system}_{criterion}"},
    ),
    "slots": (
        "rater,prompt,system1,fluency1,meaning1,system2,fluency2,meaning2\nann,p1,A,4,5,B,2,1",
        {},
    ),
    "slots by option": (
        "who,p_0,s_0,fluency_0,meaning_0,p_1,s_1,fluency_1,meaning_1,p_2,s_2,fluency_2\n"
        "ann,p1,A,4,5,p1,B,2,1,,,",
        {
            "rater": "who",
            "prompt": "p_{i}",
            "system": "s_{i}",
            "score": ["fluency_{i}", "meaning_{i}"],
        },
    ),
    "lettered slots": (
        "rater,prompt,system_a,system_b,fluency_a,fluency_b,meaning_a,meaning_b\nann,p1,A,B,4,2,5,1",
        {"system": "system_{side}", "score": "fluency_{side},meaning_{side}"},
    ),
    "anchors and labels": (
        "prompt,system,rater,fluency,meaning\np1,A,ann,4 - Good,All of it.\np1,B,ann,Poor (2),NONE",
        {"label": {"all of it": 5, "none": 1}},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_scores(read, layout):
    text, options = LAYOUTS[layout]

    assert read(text, **options).scores == EXPECTED


def test_nested_json(read):
    reviews = {
        "A": {"reviews": [{"by": "ann", "fluency": 4, "meaning": 5}]},
        "B": {"reviews": [{"by": "ann", "fluency": 2, "meaning": 1}]},
    }
    files = {"r.jsonl": json.dumps({"prompt": "p1", "systems": reviews})}
    review = "systems.{system}.reviews.{i}"

    assert read(files, score=f"{review}.{{criterion}}", rater=f"{review}.by").scores == EXPECTED


def test_names_of_files_and_folders(read, tmp_path):
    scores = {"A/fluency.csv": 4, "B/fluency.csv": 2, "A/meaning.csv": 5, "B/meaning.csv": 1}
    files = {name: f"prompt,rater,score\np1,ann,{score}" for name, score in scores.items()}

    assert read(files, system_from="folder", criterion_from="file").scores == EXPECTED
    assert read([tmp_path], system_from="folder", criterion_from="file").scores == EXPECTED


def test_a_key_unblinds_item_ids(read, write):
    key = write("item,system,prompt\n01,A,p1\n02,B,p1\n", "key.csv")

    assert read("item,rater,fluency,meaning\n02,ann,2,1\n01,ann,4,5", items=key).scores == EXPECTED
    with pytest.raises(InputError, match=r"row 2, column 'item': '03' is not in .*key"):
        read("item,rater,fluency\n03,ann,2", items=key)


def test_a_column_per_system_needs_saying(read):
    text = "id,model_1,model_2\nx,4,2\n"

    with pytest.raises(InputError, match="--system-from"):
        read("prompt,A,B\np1,4,2")
    result = read(text, system_from="column", criterion_name="fluency")
    assert result.scores == ["fluency x model_1 4", "fluency x model_2 2"]
    assert "rater" not in result.ratings.scores


def test_a_column_per_rater(read):
    assert read("prompt,system,rater1,rater2\np,A,4,2").scores == [
        "score p rater1 A 4",
        "score p rater2 A 2",
    ]
    assert read("prompt,system,rater1,score1,rater2,score2\np,A,7,4,9,2").scores == [
        "score p 7 A 4",
        "score p 9 A 2",
    ]
    assert read("prompt,system,Q1,Q2\np,A,4,2").scores == ["Q1 p A 4", "Q2 p A 2"]


def test_a_prompt_of_several_columns_or_of_the_row(read):
    text = "doc_id,seg_id,system,score\n1,1,A,4\n1,2,A,2\n"
    files = {"A.csv": "score,note\n4,x\n5,y", "B.csv": "score,note\n1,x\n2,y"}

    assert read(text, prompt="doc_id,seg_id").scores == ["score 1 / 1 A 4", "score 1 / 2 A 2"]
    assert read(text, prompt=["doc_id", "seg_id"]).scores[0] == "score 1 / 1 A 4"
    assert read(files, prompt="{row}", system_from="file").scores == [
        "score 1 A 4",
        "score 1 B 1",
        "score 2 A 5",
        "score 2 B 2",
    ]


def test_ids_stay_text_in_a_european_file(read):
    result = read("Prompt;System;Rater;Score\n001;NA;01;4,5\n1;None;1;3\n")

    assert result.scores == ["Score 001 01 NA 4.5", "Score 1 1 None 3"]


def test_headers_in_another_case_are_one_criterion(read):
    files = {"a.csv": "prompt,system,Fluency\np,A,4", "b.csv": "PROMPT,SYSTEM,FLUENCY\nq,A,2"}

    assert read(files).scores == ["Fluency p A 4", "Fluency q A 2"]


def test_a_data_frame(read):
    frame = pd.DataFrame({"prompt": [1.0], "system": ["A"], "fluency": [4]})

    assert read([frame]).scores == ["fluency 1 A 4"]
    with pytest.raises(InputError, match="--system-from file needs files"):
        read([frame], system_from="file")


def test_texts_and_metrics_describe_the_outputs(read):
    rows = [
        f"p{n},A,{who},Story {n},{n / 7},{n + 90},{score},{score * 9}"
        for n in range(12)
        for who, score in (("ann", 2), ("bob", 4))
    ]

    result = read("\n".join(["prompt,system,rater,text,bleu,length,fluency,seconds", *rows]))

    assert set(result.ratings.scores["criterion"]) == {"fluency"}
    assert result.ratings.outputs.iloc[7].to_dict() == {
        "prompt": "p7",
        "system": "A",
        "text": "Story 7",
        "bleu": 1,
        "length": 97,
    }
    assert "Not taken as answers: 'bleu', 'length'." in result.notes


def test_short_texts_describe_the_prompts_or_the_raters(read):
    rows = [
        f"p{prompt},A,r{rater},3,{genre},{language},{'xy'[prompt == rater]}"
        for prompt, genre in enumerate(["news", "tale"] * 2)
        for rater, language in enumerate(["de", "en"] * 2)
    ]

    ratings = read("\n".join(["prompt,system,rater,score,genre,language,mood", *rows])).ratings

    assert ratings.prompts.to_dict("records")[1] == {"prompt": "p1", "genre": "tale"}
    assert ratings.raters.to_dict("records")[2] == {"rater": "r2", "language": "de"}


def test_every_row_is_accounted_for(read):
    result = read(
        """
        prompt,system,round,fluency,meaning
        p1,A,2,4,
        p1,B,2,n/a,
        p1,control,2,1,1
        p2,A,1,3,3
        p2,B,2,Cannot say,2
        """,
        only="round=2",
        drop_system="Control",
        label="Cannot say=",
    )

    assert result.scores == ["fluency p1 A 4", "meaning p2 B 2"]
    assert result.ratings.source.notes[0].endswith("ratings.csv: used 2 (2 answers), left out 3.")
    assert result.ratings.source.notes[1:4] == (
        "Left out 1 row: another value of 'round' (--only).",
        "Left out 1 row: no answer.",
        "Left out 2 answers, emptying 1 row: about 'control' (--drop-system).",
    )
    assert "2 cells held no answer" in result.notes


def test_first_per_keeps_each_criterion(read):
    text = LONG + "    p1,A,ann,fluency,1\n"

    assert read(text, first_per="rater,prompt,system").scores == EXPECTED
    assert "Kept 1 answer where a rater had already judged" in read(text).notes


def test_options_take_python_values():
    options = ReadOptions(score="a", label={"Good": 3}, scale={"a": (1, 5)}, system_from="File")

    assert (options.score, options.label, options.scale) == (("a",), ("Good=3",), ("a=1,5",))
    with pytest.raises(InputError, match=r"--system-from cannot be 'fold'\. Did you mean 'folder'"):
        ReadOptions(system_from="fold")
