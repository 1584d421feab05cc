import json

import pandas as pd
import pytest

from evalsuite.core.errors import InputError

BATCH = (
    "HITId,Title,Reward,AssignmentId,WorkerId,AssignmentStatus,WorkTimeInSeconds,"
    "Input.prompt,Input.system"
)


def batch(answer_columns, *answers, status="Submitted"):
    """A batch of one worker's answers about the systems A and B, with MTurk's short rows."""
    rows = (
        f"H{system},Rate,$0.05,S{system},W1,{status},30,p,{system},{cells}"
        for system, cells in zip("AB", answers, strict=False)
    )
    return "\n".join([f"{BATCH},{answer_columns},Approve,Reject", *rows])


def form(chosen):
    answers = [{"fluency": {str(option): option == chosen for option in (1, 2, 3)}, "note": "ok"}]
    return '"' + json.dumps(answers).replace('"', '""') + '"'


RADIOS = "Answer.fluency.1,Answer.fluency.2,Answer.fluency.3"
LABELS = ["Bad, really=1", "Good=3"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (batch("Answer.fluency,Answer.comment", "3,fine", "1,"), {}),
        (batch(RADIOS, "false,false,true", "True,FALSE,"), {}),
        (batch(RADIOS, "0,0,1", "1,0,0"), {"score": "Answer.fluency"}),
        (batch(RADIOS, "0,0,1", "1,0,0"), {"score": "Answer.fluency.{i}"}),
        (batch("Answer.fluency_1.on,Answer.fluency_3.on", "false,true", "true,false"), {}),
        (
            batch('"Answer.fluency.Bad, really",Answer.fluency.Good', "no,yes", "yes,no"),
            {"label": LABELS},
        ),
        (batch("Answer.taskAnswers", form(3), form(1)), {"score": "fluency"}),
        (batch("Answer.fluency.label", "Good", '"Bad, really"'), {"label": LABELS}),
        (batch("Answer.fluency.label", "3", "1"), {"score": "Answer.fluency"}),
    ],
)
def test_mturk_answers_however_the_form_stored_them(read, text, options):
    assert read(text, **options).scores == ["fluency p W1 A 3", "fluency p W1 B 1"]


def test_several_items_in_a_row_and_no_worker_id(read):
    result = read(
        """
        Input.prompt1,Input.system1,Input.prompt10,Input.system10,Answer.q1.1,Answer.q1.2,Answer.q10.1,Answer.q10.2
        p,A,r,B,true,false,false,true
        """
    )

    assert result.scores == ["q p A 1", "q r B 2"]
    assert "No column of raters" in result.notes


def test_check_boxes_are_scores_of_nothing_or_one(read):
    text = batch("Answer.faults.typo,Answer.faults.lie", "true,true", "false,true")

    assert read(text, score="faults.typo").scores == [
        "faults.typo p W1 A 1",
        "faults.typo p W1 B 0",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            batch("Answer.fluency.label", "Good", "Bad"),
            "row 2.*--label 'Good=SCORE'.*goes for 'Bad'",
        ),
        (
            batch(RADIOS, "true,true,false", "true,false,false"),
            r"several answers are ticked \(1\|2\)",
        ),
        (
            batch("Answer.taskAnswers", "{oops"),
            "row 2, column 'Answer.taskAnswers'.*not valid JSON",
        ),
        (
            batch("Answer.fluency", "3", status="Rejected"),
            "no answers are left.*1 row: rejected work",
        ),
    ],
)
def test_mturk_answers_that_say_no_score(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_batch_downloaded_again_counts_once_and_its_rejections_stand(read):
    early = batch("Answer.rating", "3", "1")
    late = early.replace("Submitted", "Approved", 1).replace("Submitted", "Rejected")

    result = read({"early.csv": early, "late.csv": late, "late (1).csv": late})

    assert result.scores == ["rating p W1 A 3"]
    assert "Read 6 rows" in result.notes
    assert "Left out 2 rows: rejected work." in result.notes
    assert "Left out 1 row: the same submission is in an earlier file." in result.notes
    assert "is a copy of" in result.notes


def test_a_task_posted_again_is_one_criterion_unless_its_title_or_file_name_differs(read):
    first = batch("Answer.rating", "3", "1")
    again = batch("Answer.rating", "2", "2").replace(",S", ",T").replace(",Tubmitted", ",Submitted")

    assert len(read({"Batch_1.csv": first, "Batch_2.csv": again}).scores) == 4
    for files in (
        {"Batch_1.csv": first, "Batch_2.csv": again.replace("Rate", "Wit")},
        {"flow.csv": first, "wit.csv": again},
    ):
        with pytest.raises(InputError, match="may be different criteria"):
            read(files)


def test_toloka_control_tasks_and_rejections_are_left_out(read):
    rows = [
        "INPUT:prompt,INPUT:system,OUTPUT:grade,GOLDEN:grade,ASSIGNMENT:worker_id,ASSIGNMENT:status"
    ]
    rows += ["p,A,4,,w,APPROVED", "g,A,1,1,w,APPROVED", "p,A,2,,v,REJECTED"]

    assert read({"pool.tsv": "\n".join(rows).replace(",", "\t")}).scores == ["grade p w A 4"]


SURVEY = [
    ["StartDate", "Status", "Finished", "ResponseId", "PROLIFIC_PID", "Q1", "Q1", "Q2"],
    ["Start Date", "Response Type", "Finished", "Response ID", "Id", "Rate\nthis", "And", "And"],
    [
        json.dumps({"ImportId": name})
        for name in ["start", "s", "f", "r", "i", "QID1", "QID2", "QID3"]
    ],
    ["Mon", "Survey Preview", "True", "R_0", "", "1", "1", "1"],
    ["Mon", "IP Address", "False", "R_1", "001", "2", "", ""],
    ["Tue", "IP Address", "True", "R_2", "001", "4", "3", ""],
    ["Tue", "IP Address", "True", "R_3", "002", "", "-99", "5"],
    ["Wed", "IP Address", "True", "R_4", "001", "1", "1", "1"],
    ["Wed", "Spam", "True", "R_5", "003", "1", "1", "1"],
]
FIRST_RESPONSES = ["score p 001 A 4", "score p 001 B 3", "score q 002 A 5"]


def survey(rows=SURVEY):
    return pd.DataFrame(rows).to_csv(header=False, index=False)


@pytest.fixture
def items(write):
    def items(first="Q1", second="Q1", third="Q2"):
        return write(f"question,system,prompt\n{first},A,p\n{second},B,p\n{third},A,q", "items.csv")

    return items


@pytest.mark.parametrize(
    "names",
    [("Q1", "Q1", "Q2"), ("Q1", "Q1 (2)", "q2"), ("Q1", "Q1.1", "Q2"), ("QID1", "QID2", "QID3")],
)
def test_qualtrics_with_an_item_table(read, items, names):
    result = read(survey(), items=items(*names), first_per="PROLIFIC_PID")

    assert result.scores == FIRST_RESPONSES
    assert "used 2 (3 answers), left out 4" in result.notes
    for reason in ("previews", "marked as spam", "unfinished", "repeats"):
        assert f"1 row: {reason}" in result.notes


def test_qualtrics_with_two_header_rows_or_the_legacy_ones(read, items):
    legacy = [
        ["V1", "V2", "V3", "V4", *SURVEY[0][4:]],
        ["ResponseID", *SURVEY[0][1:3], "Name", *SURVEY[1][4:]],
        *SURVEY[3:],
    ]

    for rows in (SURVEY[:2] + SURVEY[3:], legacy):
        assert read(survey(rows), items=items(), first_per="rater").scores == FIRST_RESPONSES


def test_unfinished_responses_can_be_kept_and_a_response_can_be_the_rater(read, items):
    anonymous = [row[:4] + row[5:] for row in SURVEY]

    assert "score p R_1 A 2" in read(survey(anonymous), items=items(), keep_unfinished=True).scores


def test_qualtrics_needs_to_be_told_what_was_rated(read, items):
    with pytest.raises(InputError, match="Give --items"):
        read(survey())
    with pytest.raises(InputError, match="has 2 columns called 'Q1', but the item table lists 1"):
        read(survey(), items=items(second="Q9"))


def test_qualtrics_choices(read, write):
    table = write("column,left,right,prompt,criterion\nQ2,A,B,p,fluency", "items.csv")

    assert read(survey(), items=table, choices="1,5").choices == [
        "fluency p 001 A B 1",
        "fluency p 002 A B -1",
    ]


PROLIFIC = """
    Submission id,Participant id,Status,Time taken
    s1,5AA,APPROVED,60
    s2,5bb,RETURNED,
    s3,5cc,TIMED-OUT,
    s4,5cc,AWAITING REVIEW,70
    s5,5dd,REJECTED,5
"""


def test_prolific_says_whose_work_stands(read, write):
    people = ["5aa", "5bb@email.prolific.com", "5cc", "5dd", "tester"]
    text = "\n".join(
        ["prompt,system,rater,code,score", *(f"p,A,r{n},{who},3" for n, who in enumerate(people))]
    )

    result = read(text, prolific=write(PROLIFIC, "people.csv"))

    assert sorted(result.ratings.scores["rater"]) == ["r0", "r2", "r4"]
    assert "Left out 2 rows: returned, rejected or timed out on Prolific." in result.notes
    assert "kept 1 id that the export lacks" in result.notes
    assert read({"ratings.csv": text, "people.csv": PROLIFIC}).scores == result.scores
    with pytest.raises(InputError, match="no column with the participant ids"):
        read("prompt,system,rater,score\np,A,r,3", prolific=write(PROLIFIC, "people.csv"))
