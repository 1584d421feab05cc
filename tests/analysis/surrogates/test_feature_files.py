import pytest

import evalsuite
from tests.analysis.surrogates.crowds import joined, make_ratings, naive_fits


def test_names_that_a_spreadsheet_respelled_still_find_their_ratings():
    ratings = make_ratings()
    scores = ratings.scores.assign(prompt=ratings.scores["prompt"].str[2:])
    features = ratings.outputs.assign(
        prompt=ratings.outputs["prompt"].str[1:].astype(int),
        system=ratings.outputs["system"].replace("s1", "S1 "),
    )

    fit = evalsuite.fit_surrogate(scores, features).criteria["quality"]

    assert fit.n == len(scores)
    assert [*fit.coefficients.values()] == pytest.approx(naive_fits(joined(ratings))["fused"])


def test_features_may_be_named_columns_of_the_ratings():
    rows = joined(make_ratings()).rename(columns={"rater": "who"})

    surrogate = evalsuite.fit_surrogate(rows, ["z"], rater="who", raters="r01")

    assert surrogate.features == ["z"]
    assert surrogate.criteria["quality"].raters.index.tolist() == ["r01"]
