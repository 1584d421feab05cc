import pytest

from evalsuite.core.documents import parse_document
from evalsuite.core.errors import InputError
from surveys.spec import StudySpec


def spec(kind, more):
    text = f"name: s\nkind: {kind}\ncriteria: [quality]\n{more}"
    return parse_document(text, StudySpec, source="study.yaml")


def test_true_means_the_default_rule():
    assert spec("likert", "stopping: true").stopping.looks == 5
    assert spec("pairwise", "find_best: true").find_best.confidence == 0.95
    assert spec("likert", "stopping: false").stopping is None


@pytest.mark.parametrize(
    ("kind", "more", "message"),
    [
        ("pairwise", "stopping: true\nfind_best: true", "not both"),
        ("likert", "stopping: true\npages_per_rater: all", "give a number"),
        ("likert", "find_best: true", "kind: pairwise"),
        ("pairwise", "stopping: {pairs: [[a, b]]}", "move `pairs` out"),
        ("likert", "stopping: {pairs: [[a, a]]}", "with itself"),
        ("likert", "stopping: {criteria: [qualty]}", "Did you mean 'quality'"),
        ("pairwise", "find_best: {confidence: 95}", "confidence"),
    ],
)
def test_a_rule_that_does_not_fit_the_study_is_refused(kind, more, message):
    with pytest.raises(InputError, match=message):
        spec(kind, more)
