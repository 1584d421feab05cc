import pytest

from evalsuite.core.errors import InputError
from surveys.outputs_file import read_line_files, read_outputs


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "o.csv").write_bytes(text.encode())
        return read_outputs(tmp_path / "o.csv", **options)

    return read


def test_roles_features_and_attributes_are_recognised(read):
    outputs = read(
        ",story_id,Prompt,Model,Story,bleu,genre,remark\n"
        '0,10,A door,NA,"  Once.\r\n\r\nTwice. ",0.5,tale,x\n'
        "1,11,A  door ,001,=2+2,,,y\n"
    )

    assert outputs.frame.to_numpy().tolist() == [
        ["1", "A door", "NA", "  Once.\n\nTwice. ", "", None],
        ["1", "A door", "001", "=2+2", "", None],
    ]
    assert outputs.columns == {"prompt": "Prompt", "system": "Model", "text": "Story"}
    assert outputs.features.fillna(-1).to_dict("list") == {"bleu": [0.5, -1]}
    assert outputs.attributes.to_dict("list") == {"genre": ["tale", "tale"]}
    assert outputs.notes[-1] == "Columns not used: '(column 1)', 'story_id', 'remark'."


def test_named_columns_come_before_usual_ones(read):
    outputs = read(
        "Task,Who,text,Tale\np,a,notes,Once.\n",
        columns={"prompt": "task", "system": "Who", "text": "Tale"},
    )

    assert outputs.frame["text"].tolist() == ["Once."]


def test_a_prompt_and_its_check_may_be_typed_on_one_row(read):
    outputs = read(
        "prompt_id,prompt,system,text,check,check_answer\n"
        "007,A door,a,x,,\n007,,b,y,It has a door,TRUE\n008,A door,a,x,It has a "
        "cat,no\n009,Rain,a,x,,\n"
    )

    assert outputs.frame[["prompt_id", "prompt", "check", "check_answer"]].to_numpy().tolist() == [
        ["007", "A door", "It has a door", True],
        ["007", "A door", "It has a door", True],
        ["008", "A door", "It has a cat", False],
        ["009", "Rain", "", None],
    ]


CHECKED = "prompt,system,text,check,check_answer\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "prompt,system,text\np,a,x\np,a,y\n",
            "row 3: the system 'a' already has an output.*row 2",
        ),
        ("prompt,system,text\np,GPT,x\nq,gpt,y\n", "'GPT' and 'gpt' differ only in letter case"),
        (
            "prompt,system,text\np,a,x\np,b, \n",
            "row 3, column 'text': the output's text is missing",
        ),
        ("prompt,system,text\np,a,x\n,b,y\n", "row 3, column 'prompt': the prompt is missing"),
        ("prompt,who,text\np,a,x\n", r"no system column.*columns: \{system: COLUMN\}"),
        ("prompt_id,prompt,system,text\n1,p,a,x\n1,q,b,y\n", "row 3.*another text in row 2"),
        (CHECKED + "p,a,x,One,true\np,b,y,Two,true\n", "row 3.*another check in row 2"),
        (CHECKED + "p,a,x,One,true\np,b,y,One,false\n", "another check answer"),
        (CHECKED + "p,a,x,One,true\nq,a,y,Two,\n", "row 3: this prompt has a check or its answer"),
        (CHECKED + "p,a,x,One,perhaps\n", "neither true nor false"),
        ("prompt,system,text,check\np,a,x,One\n", "only one of the columns"),
    ],
)
def test_what_a_study_cannot_use_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_candidates_may_repeat_and_need_no_system(read):
    outputs = read("prompt,text\np,x\np,y\np,\n", candidates=True)

    assert outputs.frame[["system", "text"]].to_numpy().tolist() == [
        ["candidate", "x"],
        ["candidate", "y"],
    ]
    assert "left out for having no text: 1" in outputs.notes[0]


def line_files(folder, **texts):
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode())
    return read_line_files(folder / "prompts", {name: folder / name for name in list(texts)[1:]})


def test_one_file_for_each_system(tmp_path):
    outputs = line_files(
        tmp_path, prompts="Same\r\nSame\r\n", a='"Hi", x\x0cy\n007 \n\n', b="\ufeff1\n2"
    )

    assert outputs.frame[["prompt_id", "system", "text"]].to_numpy().tolist() == [
        ["1", "a", '"Hi", x\x0cy'],
        ["2", "a", "007 "],
        ["1", "b", "1"],
        ["2", "b", "2"],
    ]
    # Whoever stores these must tell the two prompts apart by their ids.
    assert "prompt_id" in outputs.columns


def test_line_files_must_line_up(tmp_path):
    with pytest.raises(InputError, match=r"has 3 lines, but .* has 2"):
        line_files(tmp_path, prompts="p\nq\n", a="x\ny\nz\n")
    with pytest.raises(InputError, match="a, line 1 is empty"):
        line_files(tmp_path, prompts="p\nq\n", a="\ny\n")
