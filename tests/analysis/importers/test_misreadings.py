"""Files whose plain reading would give a wrong result with no sign of it."""

import pytest

from analysis.importers import read_ratings, tidy_frame
from evalsuite.core.errors import InputError

LIKERT = [1, 2, 3, 3, 4, 4, 5, 5] * 4
RANKS = "prompt,system,rater,rank\np,A,ann,1\np,B,ann,2\np,C,ann,4\n"
ONE_PROMPT = "system,rater,score\nA,ann,1\nB,ann,2\nA,bob,3\nB,bob,5\n"


def scored(values):
    return "prompt,system,score\n" + "".join(f"p{n},A,{v}\n" for n, v in enumerate(values))


@pytest.mark.parametrize(
    ("strays", "rest"),
    [
        ([-99], LIKERT),
        ([-9], LIKERT),
        ([44], LIKERT),
        ([99] * 20, LIKERT),
        ([-99, -98, 999], LIKERT),
        ([999], range(101)),
        ([-999], range(-50, 50)),
        ([9], LIKERT),
        ([8, 9, 9], LIKERT),
        ([9], [1] * 20 + [2] * 9 + [3, 3, 4, 5]),
        ([9], [*range(1, 8)] * 20),
        ([9], [*range(5)] * 5),
        ([-1], LIKERT),
        ([-9], [*range(1, 8)] * 2),
        ([-1] * 3, range(11)),
        ([-99], range(101)),
    ],
)
def test_a_score_apart_from_the_rest_stops_until_it_is_settled(read, strays, rest):
    text = scored([*strays, *rest])

    with pytest.raises(InputError, match=f"row 2, column 'score'.*--label={strays[0]}=.*--scale"):
        read(text)
    assert len(read(text, label=[f"{code}=" for code in set(strays)]).scores) == len(rest)
    assert len(read(text, scale="-999,999").scores) == len(strays) + len(rest)


@pytest.mark.parametrize(
    "values",
    [
        [0] * 20 + [1] * 8 + [2, 2, 3, 40],
        [10, 20, 50, 50, 80, 100, 100, 150, 5000],
        [0, *range(85, 101)],
        [0, 0, 5, 10, 15, 20, 99],
        [0] * 30 + [100],
        [-3, 2, 2, 3, 3, 3, -1, 0],
        [1, *[5] * 30],
        [0] * 20 + [1] * 8 + [2, 2, 3, 3, 9],
        [1, 3, 5, 7, 9] * 30,
        [*range(1, 8)] * 3 + [9],
        [1, 2, 3, 5, 9],
        [-1, *[1, 2, 3] * 9],
        [-1, *range(6), *range(6)],
    ],
)
def test_skewed_scores_are_read(read, values):
    assert len(read(scored(values)).scores) == len(values)


@pytest.mark.parametrize("more", [{}, {"criterion_name": "quality"}])
def test_ranks_need_a_direction(read, more):
    with pytest.raises(InputError, match=r"--lower-is-better.*--higher-is-better"):
        read(RANKS, score="rank", **more)


def test_lower_is_better_reverses_and_renames(read):
    result = read(RANKS, score="rank", lower_is_better="Rank")

    assert result.ratings.scores["score"].tolist() == [4, 3, 1]
    assert set(result.ratings.scores["criterion"]) == {"rank (reversed)"}
    assert "5 minus the file's" in result.notes
    assert read_ratings(tidy_frame(result.ratings)).scores["score"].tolist() == [4, 3, 1]
    assert read(RANKS, score="rank", higher_is_better="rank").scores[0] == "rank p ann A 1"


def test_reversal_uses_the_scale_reaches_models_and_spares_other_criteria(read):
    text = "prompt,system,rater,errors,wit\np,A,ann,1,2\np,A,llm,3,4"

    ratings = read(text, lower_is_better="errors", scale="0,10", model_rater="llm").ratings

    assert ratings.scores["score"].tolist() == [9, 2]
    assert ratings.models.scores["score"].tolist() == [7, 4]
    assert ratings.source.scales == {"errors (reversed)": (0, 10), "wit": (0, 10)}


@pytest.mark.parametrize("name", ["annotator_name", "turker", "Assessor", "labeler", "judge_no"])
def test_numbered_raters_are_not_scores(read, name):
    assert read(f"prompt,system,{name},wit\np,A,17,4").scores == ["wit p 17 A 4"]


@pytest.mark.parametrize(("outputs", "criteria"), [(10, {"wit"}), (9, {"wit", "sentences"})])
def test_a_column_on_which_raters_never_differ_is_a_feature(read, outputs, criteria):
    rows = (f"p{n},A,r{r},{r + 1},{n % 3}\n" for n in range(outputs) for r in range(3))

    ratings = read("prompt,system,rater,wit,sentences\n" + "".join(rows)).ratings

    assert set(ratings.scores["criterion"]) == criteria
    assert "sentences" in criteria or "sentences" in ratings.outputs


def test_one_prompt_is_assumed_where_each_rater_scores_each_system_once(read):
    result = read(ONE_PROMPT)

    assert result.ratings.scores["prompt"].nunique() == 1
    assert "taken to be for one prompt" in result.notes


@pytest.mark.parametrize(
    "files",
    [
        ONE_PROMPT + "A,ann,2",
        "system,rater,topic,score\nA,ann,x,1\nB,ann,y,2\nA,bob,y,3\nB,bob,x,5",
        {f"{n}.csv": f"system,rater,wit\nA,ann,{n}\nB,ann,3" for n in (1, 2)},
    ],
)
def test_one_prompt_is_not_assumed_where_there_may_be_more(read, files):
    with pytest.raises(InputError, match="no column is recognised as the prompt"):
        read(files)


@pytest.mark.parametrize(
    "names", [("chrF", "chrF++"), ("Q1.1", "Q11"), ("कि", "की"), ("a_b", "a-b")]
)
def test_columns_with_like_names_stay_two_criteria(read, names):
    result = read(f"prompt,system,{','.join(names)}\np,A,1,2")

    assert result.scores == sorted([f"{names[0]} p A 1", f"{names[1]} p A 2"])


def test_only_case_and_spacing_join_the_headers_of_two_files(read):
    files = {"a.csv": "prompt,system,Word choice,Q1.1\np,A,1,2"}
    files["b.csv"] = "prompt,system,word_choice,Q11\nq,A,3,4"

    assert set(read(files).ratings.scores["criterion"]) == {"Word choice", "Q1.1", "Q11"}


def test_worded_columns_that_are_passed_over_are_named(read):
    notes = read("prompt,system,wit,correct\np,A,4,yes\np,B,3,no").notes

    assert "Not taken as answers: 'correct'" in notes


def test_converting_keeps_the_warning_about_a_stopping_rule(read):
    ratings = read("prompt,system,score,stopping_rule\np,A,1,true").ratings

    assert "stopping rule" in str(read_ratings(tidy_frame(ratings)).source.design)


def test_the_winner_none_may_be_a_tie_or_no_answer(read):
    text = "prompt,left,right,winner\np,x,y,left\nq,x,y,None"

    with pytest.raises(InputError, match=r"row 3.*--choices left,right,None"):
        read(text)
    assert read(text, choices="left,right,none").choices == ["winner p x y 1", "winner q x y 0"]
    assert read(text, label="none=").choices == ["winner p x y 1"]
