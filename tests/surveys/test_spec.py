import pytest

from evalsuite.core.documents import parse_document
from evalsuite.core.errors import InputError
from surveys.spec import StudySpec


def read(text):
    return parse_document("name: s\n" + text, StudySpec, source="study.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind: pairwise\ncriteria: [{name: q, scale: [1, 5]}]", "take no `scale`"),
        ("kind: likert\ncriteria: [{name: q, scale: [5, 1]}]", "lowest, highest"),
        ("kind: likert\ncriteria: [{name: q, anchors: {7: Top}}]", "outside the scale"),
        ("kind: likert\ncriteria: [q, Q]", "twice"),
        ("kind: likert\ncriteria: [q]\nbaseline: a", "only for pairwise"),
        ("kind: likert\ncriteria: [q]\njudgs: 3", "judges"),
        ("kind: likert\ncriteria: [q]\njudges: 0", "judges"),
        ("kind: pairwise\ncriteria: [q]\npairs: [[a, a]]", "with itself"),
        ("kind: likert\ncriteria: [q]\ncomprehension: [{question: Why}]", "needs `options`"),
    ],
)
def test_a_faulty_spec_names_the_file_and_the_cause(text, message):
    with pytest.raises(InputError, match=f"(?s)study.yaml.*{message}"):
        read(text)


def test_a_rule_is_turned_on_or_off_as_people_type_it():
    spec = read("kind: pairwise\ncriteria: [q]\nfind_best: yes\nstopping: Off")

    assert (spec.find_best.top, spec.stopping) == (1, None)
    with pytest.raises(InputError, match="stopping"):
        read("kind: pairwise\ncriteria: [q]\nstopping: soon")


def test_words_that_yaml_would_convert_stay_as_typed():
    spec = read("kind: Likert\ncriteria: [{name: no, scale: [-1, 1], anchors: {-1: No, 1: Yes}}]")

    assert spec.criteria[0].name == "no"
    assert spec.criteria[0].anchors == {-1: "No", 1: "Yes"}
