import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.importers import read_ratings, tidy_frame
from analysis.ratings import Ratings, Source
from evalsuite.core.tables import write_table

NAMES = [
    "NA",
    "None",
    "001",
    "1",
    "tie",
    "left",
    "B",
    "=cmd",
    "-1",
    "'+x",
    'é, "表";',
    "a\nb",
    "true",
]
names = st.sampled_from(NAMES)
shared = {"prompt": names, "rater": names, "excluded": st.booleans(), "sequence": st.integers(1, 9)}
scores = st.fixed_dictionaries(
    {
        "criterion": st.sampled_from(["@fluency", "score"]),
        "system": names,
        "score": st.integers(-4000, 4000).map(lambda n: n / 8),
        **shared,
    }
)
choices = st.fixed_dictionaries(
    {
        "criterion": st.just("2"),
        "left": names,
        "right": names,
        "preference": st.integers(-1, 1),
        "confidence": st.integers(1, 5),
        **shared,
    }
).filter(lambda choice: choice["left"] != choice["right"])


def records(frame):
    if frame.empty:
        return []
    return frame.assign(excluded=frame.get("excluded", False)).to_dict("records")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".parquet"])
@settings(max_examples=15)
@given(
    scores=st.lists(scores, max_size=6),
    choices=st.lists(choices, max_size=6),
    simulated=st.booleans(),
)
def test_exported_ratings_read_back_the_same(tmp_path_factory, suffix, scores, choices, simulated):
    scores = [
        {
            "criterion": "score",
            "prompt": "p",
            "system": "s",
            "rater": "r",
            "score": 1,
            "excluded": False,
            "sequence": 1,
        },
        *scores,
    ]
    path = tmp_path_factory.getbasetemp() / f"export{suffix}"
    ratings = Ratings(
        pd.DataFrame(scores),
        pd.DataFrame(choices),
        source=Source(simulated=simulated, scales={"score": (-500, 500)}),
    )

    write_table(tidy_frame(ratings), path)

    again = read_ratings(path)
    assert records(again.scores) == scores
    assert records(again.choices) == choices
    assert again.source.simulated == simulated
    assert again.source.scales == {"score": (-500, 500)}
