import pytest

from evalsuite.core.errors import InputError

HEADER = "prompt,system,rater,score\n"
TWICE = "prompt,system,rater,question,score\n" + "".join(
    f"p{n},A,ann,{question},3\n" for n in range(5) for question in ("fluent", "true")
)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            HEADER + "p,GPT-2,a,1\nq,GPT-2,a,1\nr,gpt-2,a,1",
            {},
            "row 4, column 'system': the system 'gpt-2' differs from 'GPT-2'.*--similar-names",
        ),
        (HEADER + "p,my model,a,1\nq,my  model,a,1", {}, "differs from 'my model'"),
        (HEADER + "p,A,Ann,1\nq,A,ann,1", {}, "the rater 'ann' differs"),
        (HEADER + "p,A,7,1\nq,A,7.0,1", {}, r"the rater '7\.0' differs"),
        (HEADER + "p1,A,a,1\nP1,B,a,1", {}, "the prompt 'P1' differs"),
        (
            HEADER + "p,A,a,1\nq,,a,1",
            {},
            "row 3, column 'system': this row has an answer but no system",
        ),
        (HEADER + "p,A,a,1\nq,A,,1", {}, "row 3, column 'rater'"),
        (
            HEADER + "p,A,a,1\nq,A,a,2\nr,A,a,4?",
            {},
            r"row 4, column 'score': '4\?' is not a number",
        ),
        (
            HEADER + "p,A,a,1\nq,A,a,44",
            {"scale": "1,5"},
            "row 3, column 'score': the score 44 is outside the scale of 1 to 5",
        ),
        (HEADER + "p,A,a,1", {"scale": "5"}, "needs the lowest and the highest"),
        (HEADER + "p,A,a,1", {"label": "Good"}, "needs an answer and what it counts as"),
        (HEADER + "p,A,a,1", {"label": ["Good=1", "good=2"]}, "two meanings"),
        (
            HEADER + "p,A,a,1",
            {"score": "scor"},
            r"no column 'scor' \(--score\). Did you mean 'score'",
        ),
        (HEADER + "p,A,a,1", {"criterion": "fluency"}, "use --criterion-name"),
        ("prompt,system,a,b\np,A,1,2", {"criterion_name": "x"}, "would pool them"),
        (
            "prompt,model,method,score\np,A,x,1\np,A,y,2",
            {},
            "the system may be in 'model' or in 'method'",
        ),
        (
            "item,question,system,score\n1,fluent,A,1\n1,true,A,2",
            {},
            "the prompt may be in 'question' or in 'item'",
        ),
        ("id,system,score\n1,A,1\n2,B,2", {}, "no column is recognised as the prompt"),
        ("prompt,system,score1,score2\np,A,1,2", {}, r"--score 'score\{i\}'"),
        ("prompt,system,story_id\np,A,1", {}, "no column is recognised as the score"),
        (TWICE, {}, "with another 'question'.*--criterion 'question'"),
    ],
)
def test_what_could_mean_two_things_stops_with_the_place_and_the_option(
    read, text, options, message
):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_the_options_settle_it(read):
    text = HEADER + "p,GPT,a,1\nq,GPT ,a,2\nr,gpt,a,3"

    assert set(read(text, similar_names="merge").ratings.scores["system"]) == {"GPT"}
    assert set(read(text, similar_names="keep").ratings.scores["system"]) == {"GPT", "gpt"}
    assert set(read(TWICE, criterion="question").ratings.scores["criterion"]) == {"fluent", "true"}
    assert len(read(TWICE, pool=True).scores) == 10


def test_prompts_given_as_text_may_differ_only_in_case(read):
    result = read(HEADER + "No.,A,a,1\nno,A,a,2")

    assert result.scores == ["score No. a A 1", "score no a A 2"]
    assert "--similar-names merge joins them" in result.notes


def test_a_model_may_leave_the_scale_and_a_code_can_be_skipped(read):
    text = HEADER + "p,A,ann,5\np,A,llm,7.5\nq,A,ann,-99"

    result = read(text, scale=(1, 5), model_rater="llm", label="-99=")

    assert result.scores == ["score p ann A 5"]
    assert result.ratings.models.scores["score"].tolist() == [7.5]
    assert result.ratings.source.scales == {"score": (1, 5)}


def two_files(names, raters):
    return {
        name: HEADER + "".join(f"p,A,{rater},{score}\n" for rater in who)
        for score, (name, who) in enumerate(zip(names, raters, strict=True))
    }


@pytest.mark.parametrize(
    ("names", "raters"),
    [(["fluency.csv", "meaning.csv"], ["ab", "cd"]), (["q1.csv", "q2.csv"], ["ab", "ab"])],
)
def test_files_that_rate_the_same_outputs_may_be_different_criteria(read, names, raters):
    files = two_files(names, raters)

    with pytest.raises(InputError, match=r"may be different criteria\. Give --criterion-from"):
        read(files)
    assert read(files, criterion_from="file").ratings.scores["criterion"].nunique() == 2
    assert read(files, pool=True).ratings.scores["criterion"].nunique() == 1


@pytest.mark.parametrize(
    ("names", "raters"),
    [(["ann.csv", "bob.csv"], ["a", "b"]), (["batch1.csv", "batch2.csv"], ["ab", "cd"])],
)
def test_a_file_for_each_rater_or_batch_is_pooled_with_a_note(read, names, raters):
    assert "pooled as one criterion" in read(two_files(names, raters)).notes


def test_a_criterion_is_either_scored_or_chosen(read):
    files = {"a.csv": "prompt,system,fluency\np,A,1", "b.csv": "prompt,left,right,fluency\np,x,y,x"}

    with pytest.raises(InputError, match="'fluency' has both scores and choices"):
        read(files)


def test_simulated_and_real_answers_never_mix(read):
    text = "prompt,system,score,simulated\np,A,1,true\nq,A,1,false"

    with pytest.raises(InputError, match="never mix"):
        read(text)
    assert read(text, only="simulated=true").ratings.source.simulated
