import numpy as np
import pandas as pd
import pytest
from pytest import approx

import evalsuite
from tests.analysis.reports.samples import choices, findings, scores


def with_winners(frame):
    return frame.assign(winner=frame["preference"].map({1: "left", 0: "tie", -1: "right"}))


def test_alpha_is_the_reports_and_skips_missing_scores():
    frame = scores()
    blank = frame.head(5).assign(score=np.nan)

    found = evalsuite.krippendorff_alpha(pd.concat([frame, blank]), prompt="prompt", rater="rater")

    assert vars(found) == approx(vars(findings(frame).alpha))


def test_nominal_alpha_takes_words():
    frame = scores()
    worded = frame.assign(score="level " + frame["score"].astype(str))

    assert evalsuite.krippendorff_alpha(worded, level="nominal").value == approx(
        findings(frame).alpha_nominal
    )


def test_strengths_are_the_reports():
    frame = choices({("a", "b"): -1, ("b", "c"): 0.3, ("a", "c"): -0.5})

    table = evalsuite.bradley_terry(with_winners(frame), prompt="prompt", rater="rater")

    reported = findings(frame).systems
    assert list(table.index) == list(reported)
    assert table["strength"].tolist() == approx([s.strength for s in reported.values()])
    assert table["low"].tolist() == approx([s.log_strength_low for s in reported.values()])


def test_dawid_skene_learns_whom_to_trust():
    rng = np.random.default_rng(0)
    truth = rng.choice(["cat", "dog", "owl"], 200)
    frame = pd.DataFrame(
        {"item": item, "rater": rater, "label": label if rng.random() < care else rng.choice(truth)}
        for item, label in enumerate(truth)
        for rater, care in {"a": 0.9, "b": 0.9, "c": 0.9, "x": 0, "y": 0}.items()
    )

    found = evalsuite.dawid_skene(frame)

    assert (found.labels == truth).mean() > 0.97
    assert found.accuracy[["a", "x"]].tolist() == approx([0.93, 0.33], abs=0.08)


@pytest.mark.parametrize(
    ("function", "frame", "message"),
    [
        (
            "krippendorff_alpha",
            scores().rename(columns={"score": "scores"}),
            "Did you mean 'scores'",
        ),
        ("krippendorff_alpha", scores().assign(score="good"), "Row 0 has 'good'"),
        ("krippendorff_alpha", scores().assign(prompt=None), "Row 0 has nothing"),
        ("bradley_terry", choices().assign(winner="A"), "Use left, right or tie"),
        ("bradley_terry", with_winners(choices()).assign(left="good"), "with itself"),
        ("bradley_terry", with_winners(choices({("a", "b"): 9})), "'a' never lost"),
        ("dawid_skene", pd.DataFrame(), "at least one row"),
    ],
)
def test_bad_frames_are_refused(function, frame, message):
    with pytest.raises(evalsuite.InputError, match=message):
        getattr(evalsuite, function)(frame)
