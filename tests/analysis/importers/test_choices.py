import pytest

from evalsuite.core.errors import InputError


def pairs(*winners, left="gpt", right="human", header="left,right"):
    rows = (f"p{n},{left},{right},{winner}" for n, winner in enumerate(winners))
    return "\n".join([f"prompt,{header},winner", *rows])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (pairs("left", "RIGHT", "tie"), {}),
        (pairs("gpt", "Human ", "draw"), {}),
        (pairs("A", "b", "=", header="System A,System B"), {}),
        (pairs("model_a", "model_b", "tie (bothbad)", header="model_a,model_b"), {}),
        (pairs("system_1", "system_2", "same", header="system_1,system_2"), {}),
        (pairs("1.0", "2", "0"), {"choices": "1,2,0"}),
        (pairs("-1", "1", "0"), {"choices": "-1,1,0"}),
        (pairs("FALSCH", "TRUE", "tie"), {"choices": [False, True]}),
        (pairs("b", "a", "tie", left="b", right="a"), {"choices": "names"}),
        (pairs("A", "B", "tie", left="B", right="A"), {"choices": "A,B"}),
        (pairs("None", "NA", "tie", left="None", right="NA"), {}),
        (pairs("Top", "Bottom", "Eh"), {"label": ["top=left", "bottom=right", "eh=tie"]}),
        (
            "prompt,model_a,model_b,winner_model_a,winner_model_b,winner_tie\np0,x,y,1,0,0\np1,x,y,0,1,0\np2,x,y,0,0,1",
            {},
        ),
    ],
)
def test_winners_in_any_spelling(read, text, options):
    assert read(text, **options).ratings.choices["preference"].tolist() == [1, -1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            pairs("left", "gtp"),
            r"row 3, column 'winner': the winner 'gtp' matches neither side \('gpt' and 'human'\)",
        ),
        (pairs("1", "2"), "--choices"),
        (pairs("true", "false"), "--choices"),
        (pairs("A", "B", left="B", right="A"), "may be the system of that name, or a side"),
        (pairs("1", "2", left="2", right="1"), "may be the system of that name, or a side"),
        (pairs("tie", "gpt", right="tie"), "may be the system of that name, or a side"),
    ],
)
def test_a_winner_is_never_guessed(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_systems_called_a_b_and_c_are_names_when_one_can_only_be(read):
    result = read("prompt,left,right,winner\np,B,A,A\np,C,A,C\n")

    assert result.choices == ["winner p B A -1", "winner p C A 1"]


def test_a_column_for_each_criterion_and_a_confidence(read):
    result = read(
        "prompt,judge,system_a,system_b,fluency,meaning,confidence\np,ann,x,y,A,B,4\nq,ann,x,y,,tie,2"
    )

    assert result.choices == ["fluency p ann x y 1", "meaning p ann x y -1", "meaning q ann x y 0"]
    assert result.ratings.choices["confidence"].tolist() == [4, 4, 2]


def test_a_confidence_on_another_scale_is_not_taken_for_ours(read):
    text = "prompt,left,right,winner,confidence\np,x,y,x,80"

    assert "confidence" not in read(text).ratings.choices
    with pytest.raises(InputError, match="runs from 1 to 5, but this is 80"):
        read(text, confidence="confidence")


def test_bare_comparisons_are_each_a_prompt(read):
    result = read("model_a,model_b,winner\nx,y,x\nx,y,y\nx,x,x")

    assert result.ratings.choices["prompt"].nunique() == 2
    assert "Left out 1 row: a system compared with itself." in result.notes


CONTROLLED = """
    pid,a0,b0,q0,pick0,a1,b1,q1,pick1,pickex0
    ann,x,y,p,0,gold,bad,c,0,1
    bob,y,x,p,0,bad,gold,c,0,1
"""
SLOTS = {
    "rater": "pid",
    "left": "a{i}",
    "right": "b{i}",
    "prompt": "q{i}",
    "winner": "pick{i}",
    "choices": "0,1",
}


def test_raters_who_chose_the_planted_output_are_excluded_and_the_control_goes(read):
    result = read(CONTROLLED, **SLOTS, fail_if_chosen="bad")

    assert result.choices == ["pick p ann x y 1"]
    assert result.ratings.choices["excluded"].tolist() == [False, True]
    assert "Left out 2 answers, emptying 1 row: 1 rater chose 'bad'" in result.notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"fail_if_chosen": "badd"},
            "--fail-if-chosen: the ratings have no 'badd'. Did you mean 'bad'",
        ),
        ({"drop_system": "x,gold"}, "no answers are left to use. Left out 4 answers"),
        ({"fail_if_chosen": "bad", "rater": None}, "needs to know who chose"),
        ({"choices": "0"}, "needs different words"),
        ({"winner": "pick0"}, r"--left 'a\{i\}' has \{i\}, but nothing fills it"),
        ({"winner": "pik{i}"}, r"Did you mean 'pick\{i\}'"),
    ],
)
def test_options_that_cannot_work_are_refused(read, options, message):
    with pytest.raises(InputError, match=message):
        read(CONTROLLED, **SLOTS | options)


@pytest.mark.parametrize("systems", [100, 140])
def test_winners_are_matched_by_name_among_many_systems(read, systems):
    rows = "".join(f"p{n},s{n},s{n + 1},s{n}\n" for n in range(0, systems, 2))

    ratings = read("prompt,left,right,winner\n" + rows).ratings

    assert ratings.choices["preference"].tolist() == [1] * (systems // 2)
