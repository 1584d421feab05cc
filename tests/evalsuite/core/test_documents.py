import pytest
from pydantic import BaseModel, Field

from evalsuite.core.documents import load_document, parse_document, validate
from evalsuite.core.errors import InputError


class Criterion(BaseModel, extra="forbid"):
    name: str
    points: int = 5
    anchors: dict[int, str] = Field(default_factory=dict)


class Spec(BaseModel, extra="forbid"):
    name: str = "x"
    ties: bool = True
    criteria: list[Criterion] = Field(default_factory=list)


def parse(text):
    return parse_document(text, Spec, source="s.yaml")


WORDS = ["no", "on", "True", "true", "2024-01-02", "12:30"]
NUMBERS = ["001", "1.10", "2024", "2.5", "1e3", "0x1F", "1_000", "-0"]


@pytest.mark.parametrize("typed", WORDS + NUMBERS)
def test_text_stays_as_it_was_typed(typed):
    spec = parse(f"name: {typed}\ncriteria:\n  - name: c\n    anchors: {{1: {typed}}}")

    assert spec.name == typed
    assert spec.criteria[0].anchors == {1: typed}


def test_the_model_converts_what_it_wants_converted():
    spec = parse("ties: No\ncriteria: [{name: c, points: 010}]")

    assert (spec.ties, spec.criteria[0].points) == (False, 10)


def test_aliases_and_merged_defaults():
    spec = parse("criteria:\n- &first {name: a, points: 7}\n- {<<: *first, name: b}")

    assert [(one.name, one.points) for one in spec.criteria] == [("a", 7), ("b", 7)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    (tmp_path / "s.yaml").write_bytes("---\r\nname:\xa0café  # ours\r\n".encode(encoding))

    assert load_document(tmp_path / "s.yaml", Spec).name == "café"


def test_every_fault_is_named_with_its_line_and_key():
    with pytest.raises(InputError) as error:
        parse("name: x\ncriteria:\n  - nme: a\n  - name: b\n    points: many\nties:\n")

    assert sorted(str(error.value).splitlines()) == [
        "s.yaml, line 3, criteria[0].nme: This key is not known. Did you mean 'name'?",
        "s.yaml, line 3, criteria[0]: Add the key 'name'.",
        "s.yaml, line 5, criteria[1].points: The value should be a valid integer, "
        "unable to parse string as an integer, but it is 'many'.",
        "s.yaml, line 6, ties: The value is empty. Fill it in, or remove the key.",
    ]


DOUBLING = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(28))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\nties: no\nname: b", "line 3: the key 'name' is already on line 1"),
        ("name: a\n\tties: no", "line 2: this is not valid YAML"),
        ("name: Which: one?", "line 1: this is not valid YAML"),
        ("name: *bold*", "not valid YAML|refers to no earlier"),
        ("name: &loop [*loop]", "refers to no earlier"),
        ("name: a\n---\nname: b", "several documents"),
        ("name: \x07", "control characters"),
        ("- a\n- b", "`key: value` pairs"),
        ("# nothing", "`key: value` pairs"),
        ("name: " + "[" * 100_000, "nested more than 32 deep"),
        (DOUBLING, "more than 500,000 values"),
    ],
    ids=lambda value: value[:25],
)
def test_bad_yaml_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"name": "a", "name": "b"}', "'name' occurs twice"),
        ('{\n"name": "a",\n}', "line [23]: this is not valid JSON"),
        ("[" * 100_000, "nested more than 32 deep"),
    ],
    ids=["twice", "comma", "deep"],
)
def test_bad_json_is_refused(tmp_path, text, message):
    (tmp_path / "s.json").write_text(text)

    with pytest.raises(InputError, match=message):
        load_document(tmp_path / "s.json", Spec)


def test_plain_data_is_checked_alike():
    assert validate({"name": 2024}, Spec, source="form").name == "2024"
    with pytest.raises(InputError, match=r"form, criteria\[0\]: Add the key 'name'"):
        validate({"criteria": [{}]}, Spec, source="form")
