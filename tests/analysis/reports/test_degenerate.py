"""Data that leave a statistic undefined get a plain statement, in every form of the report."""

import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.reports import Report
from analysis.reports.files import exported_files
from tests.analysis.reports.samples import choices, findings, report_of, scores

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CASES = {
    "one system": (scores({"a": 3}), "Only a was rated"),
    "one score": (scores().head(1), "Only good was rated"),
    "equal scores": (scores().assign(score=0.1), "Every score is the same"),
    "all ties": (choices().assign(preference=0), "Every choice is a tie"),
    "one vote": (choices().head(1), "even a unanimous result cannot reach"),
    "thin pairs": (scores({"a": 4, "b": 3, "c": 2}, prompts=6), "none has enough prompts"),
    "met once": (
        pd.concat([choices({("a", "b"): 0}), choices({("b", "c"): 0}, prompts=1)]),
        "b against c: there is no interval from a single prompt",
    ),
    "no agreement": (
        scores(raters=2, judges=2).assign(score=lambda f: 2.0 + 2 * (f["rater"] == "person-1")),
        "Raters agree no more than by chance",
    ),
    "three prompts": (scores(prompts=3), "no more than 3 prompts"),
    "no overlap": (scores(judges=1), "agreement between raters is unknown"),
    "unbeaten": (choices({("a", "b"): 9, ("b", "c"): 0}), "a never lost to or tied with the rest"),
    "unanimous": (choices({("a", "b"): 9}), "the difference never varies"),
    "split": (choices({("a", "b"): 1, ("c", "d"): 1}), "2 groups that were never compared"),
    "constant rater": (
        scores().assign(score=lambda f: f["score"].mask(f["rater"] == "person-1", 3)),
        "1 rater gave the same answer every time",
    ),
    "all excluded": (scores().assign(excluded=True), "no ratings to report"),
}


def assert_sound(report):
    for name, text in exported_files(report):
        assert not re.search(r"\b(nan|inf|infinity|None)\b", text), name
    # A NaN would turn into null on the way, and so fail to come back equal.
    assert Report.from_json(report.to_json()) == report
    for found in report.criteria.values():
        for each in (*found.pairs, *found.systems.values(), found.alpha):
            assert each.low is None or each.low < each.high


@pytest.mark.parametrize("case", CASES)
def test_it_is_stated_plainly(case):
    frame, statement = CASES[case]

    report = report_of(frame)

    assert statement in " ".join(repr(report).split())
    assert_sound(report)


def test_no_strength_is_given_where_none_is_finite():
    unbeaten, split = (findings(CASES[case][0]).systems["a"] for case in ("unbeaten", "split"))

    assert (unbeaten.strength, unbeaten.rank) == (None, 1)
    assert 0.5 < unbeaten.regularised_strength < 1
    assert (split.strength, split.regularised_strength, split.rank) == (None, None, None)


ids = st.sampled_from("abcdef")
extras = (st.booleans(), st.sampled_from([1, 2, None]))


@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(ids, ids, st.sampled_from("xyz"), st.integers(1, 3), *extras),
        min_size=1,
        max_size=25,
    )
)
def test_any_handful_of_scores_gives_a_sound_report(rows):
    frame = pd.DataFrame(
        rows, columns=["prompt", "rater", "system", "score", "excluded", "position"]
    )

    assert_sound(report_of(frame.assign(criterion="quality", sequence=frame["position"])))


@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(ids, ids, st.permutations("wxyz"), st.integers(-1, 1), *extras),
        min_size=1,
        max_size=25,
    )
)
def test_any_handful_of_choices_gives_a_sound_report(rows):
    frame = pd.DataFrame(
        rows, columns=["prompt", "rater", "order", "preference", "excluded", "confidence"]
    )
    sides = {"left": frame["order"].str[0], "right": frame["order"].str[1]}

    assert_sound(report_of(frame.assign(criterion="quality", seconds=frame["confidence"], **sides)))
