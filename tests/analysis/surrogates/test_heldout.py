from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis.surrogates import FitSettings, LosesToMean, fit_surrogate, like_minded
from tests.analysis.surrogates.crowds import joined, make_ratings, naive_rmse


def rmse(held_out):
    return {method: error.rmse for method, error in held_out.errors.items()}


def test_prompts_are_left_out_and_who_counts_is_decided_again_without_them():
    ratings = make_ratings(prompts=10, raters=9, share=0.37)
    rows = joined(ratings)
    assert rows["rater"].value_counts().between(10, 11).any()

    held_out = fit_surrogate(ratings).criteria["quality"].held_out

    assert (held_out.unit, held_out.units, held_out.folds) == ("prompt", 10, 10)
    assert rmse(held_out) == pytest.approx(naive_rmse(rows, "prompt"))


def test_ten_narrations_of_one_story_are_left_out_one_by_one():
    ratings = make_ratings(prompts=1, systems=10)

    held_out = fit_surrogate(ratings).criteria["quality"].held_out

    assert (held_out.unit, held_out.units) == ("output", 10)
    assert rmse(held_out) == pytest.approx(naive_rmse(joined(ratings), "system", min_ratings=9))


def test_a_prompts_own_scores_cannot_reach_its_predictions():
    ratings = make_ratings(prompts=250, raters=3)
    scores = ratings.scores.copy()
    scores.loc[(scores["prompt"] == "p007") & (scores["rater"] == "r00"), "score"] += 40

    before, after = (
        fit_surrogate(r).criteria["quality"].held_out
        for r in (ratings, replace(ratings, scores=scores))
    )

    own = before.points["prompt"] == "p007"
    methods = [*before.errors]
    assert before.folds == 10
    np.testing.assert_allclose(after.points[own][methods], before.points[own][methods])
    assert not np.allclose(after.points[~own]["fused"], before.points[~own]["fused"])


def test_a_feature_that_only_the_left_out_output_has_counts_for_nothing():
    ratings = make_ratings(prompts=1, systems=10)
    outputs = ratings.outputs.assign(rare=[0.7] + [0.1] * 9)

    plain, rare = (
        fit_surrogate(r).criteria["quality"].held_out.points
        for r in (ratings, replace(ratings, outputs=outputs))
    )

    assert rare.loc[0, ["fused", "pooled"]].tolist() == pytest.approx(
        plain.loc[0, ["fused", "pooled"]].tolist()
    )


def test_knowing_only_which_prompts_are_easy_shows_no_skill_within_prompts():
    ratings = make_ratings(prompts=40, slopes=(0, 0), taste=0)
    ease = ratings.outputs.groupby("prompt")["x"].transform("first")
    ratings = replace(ratings, outputs=ratings.outputs.assign(x=ease))
    scores = ratings.scores.assign(score=ratings.scores["score"] + joined(ratings)["x"])

    error = fit_surrogate(replace(ratings, scores=scores)).criteria["quality"].error

    assert error.r2 > 0.5
    assert error.within_prompt_r < 0.2


def test_noise_is_rarely_said_to_beat_the_mean_and_standard_errors_cover_the_truth():
    probe = pd.DataFrame({"x": [1.5], "z": [-1.0]})
    fits = [
        fit_surrogate(make_ratings(prompts=8, raters=8, slopes=(0, 0), seed=s)) for s in range(40)
    ]

    wins = sum(fit.criteria["quality"].verdict == "wins" for fit in fits)
    gaps = [((fit.predict(probe) - 20) / fit.uncertainty(probe)).iat[0, 0] for fit in fits]

    # Raters' tastes differ, so a few crowds do share one by chance.
    assert wins <= 8
    assert 0.5 < np.std(gaps) < 1.3


def test_uncertainty_grows_away_from_the_rated_outputs():
    surrogate = fit_surrogate(make_ratings())
    probe = pd.DataFrame({"x": [0, 1, 10], "z": 0})

    errors = surrogate.uncertainty(probe)["quality"]

    assert errors.is_monotonic_increasing
    assert errors[2] > 3 * errors[0]
    assert surrogate.extrapolates(probe).tolist() == [False, False, True]


def lucky_raters():
    """Two careful raters share a taste. Others give few and wild scores, which fit by luck."""
    careful = make_ratings(prompts=30, raters=2, taste=0, noise=2)
    wild = make_ratings(prompts=30, raters=30, taste=0, noise=0, share=0.04).scores
    wild = wild.assign(
        rater="w" + wild["rater"], score=np.random.default_rng(3).normal(20, 4, len(wild))
    )
    return replace(careful, scores=pd.concat([careful.scores, wild]))


def test_a_fit_that_loses_is_refused_with_an_offer_unless_forced():
    surrogate = fit_surrogate(lucky_raters(), FitSettings(min_ratings=4))

    assert repr(surrogate).startswith("quality: the R²-weighted fusion loses to the plain mean")
    with pytest.raises(LosesToMean, match=r"'best'.*the (pooled|shrunk) fit on 'quality'"):
        surrogate.require_skill()
    surrogate.require_skill(force=True)
    assert surrogate.using("best").losing == []


def test_when_no_fit_wins_none_is_offered():
    surrogate = fit_surrogate(make_ratings(slopes=(0, 0), taste=0, seed=1))

    with pytest.raises(LosesToMean, match="No fit beats the mean on 'quality'") as refusal:
        surrogate.using("best").require_skill()
    assert "Choose the method" not in str(refusal.value)


def test_raters_with_opposite_tastes_fall_into_two_groups():
    ratings = make_ratings(raters=12, slopes=[(1, 0)] * 7 + [(-1, 0.5)] * 5, taste=0.05)

    groups = like_minded(ratings)

    assert groups == [tuple(f"r{r:02}" for r in members) for members in (range(7), range(7, 12))]


def test_leniency_and_use_of_the_scale_are_not_tastes():
    ratings = make_ratings(raters=12, taste=0)
    generous = ratings.scores["rater"] < "r06"
    scores = ratings.scores.assign(score=ratings.scores["score"] * np.where(generous, 3, 1))

    assert len(like_minded(replace(ratings, scores=scores))) == 1
