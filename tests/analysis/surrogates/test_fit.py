from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis.ratings import Ratings
from analysis.surrogates import FitSettings, fit_raters, fit_surrogate
from evalsuite.core.errors import InputError
from tests.analysis.surrogates.crowds import FEATURES, joined, make_ratings, naive_fits, ols


def fit(ratings, **settings):
    return fit_surrogate(ratings, FitSettings(**{"hold_out": "none"} | settings)).criteria[
        "quality"
    ]


def with_scores(ratings, where, score):
    scores = ratings.scores.copy()
    scores.loc[scores.eval(where), "score"] = score
    return replace(ratings, scores=scores)


def values(coefficients):
    return list(coefficients.values())


def least_norm(rows, names):
    centred = rows[[*names, "score"]] - rows[[*names, "score"]].mean()
    return np.linalg.pinv(centred[names], rtol=1e-9) @ centred["score"]


def test_a_fusion_worked_by_hand():
    # Slopes 1, 0.8 and 0.6 with R² of 1, 0.64 and 0.36 give the weights 1, 0.4375 and 0.
    scores = {"a": [1, 2, 3, 4], "b": [1, 3, 2, 4], "c": [2, 1, 4, 3]}
    rows = [
        ("quality", "p", str(x), r, y) for r, own in scores.items() for x, y in enumerate(own, 1)
    ]
    ratings = Ratings(
        scores=pd.DataFrame(rows, columns=["criterion", "prompt", "system", "rater", "score"]),
        outputs=pd.DataFrame({"prompt": "p", "system": [*"1234"], "x": [1, 2, 3, 4]}),
    )

    found = fit(ratings, min_ratings=4)

    assert found.raters["weight"].tolist() == pytest.approx([1, 0.4375, 0])
    assert found.coefficients == pytest.approx({"intercept": 0.21875 / 1.4375, "x": 1.35 / 1.4375})
    assert found.spread["x"] == pytest.approx(0.2)


def test_every_method_equals_its_naive_version():
    ratings = make_ratings(raters=12, share=0.25)

    found = fit(ratings)

    assert set(found.skipped.values()) == {"fewer than 10 ratings"}
    for method, expected in naive_fits(joined(ratings)).items():
        assert values(found.fits[method]) == pytest.approx(expected, abs=1e-10)


def test_when_all_rate_the_same_outputs_fusion_is_one_regression_on_weighted_means():
    ratings = make_ratings()
    found = fit(ratings)
    weights = found.raters["weight"] / found.raters["weight"].sum()
    table = ratings.scores.pivot(index=["prompt", "system"], columns="rater", values="score")
    means = (table @ weights).rename("score").reset_index().merge(ratings.outputs)

    assert values(found.coefficients) == pytest.approx(ols(means)[0])


def test_row_order_changes_nothing():
    ratings = make_ratings(prompts=210, raters=3)
    shuffled = replace(ratings, scores=ratings.scores.sample(frac=1, random_state=1))
    first, second = fit_surrogate(ratings), fit_surrogate(shuffled)

    assert first.origin.digest == second.origin.digest
    assert first.origin.digest != fit_surrogate(with_scores(ratings, "index == 0", 1)).origin.digest
    assert first.criteria["quality"].error.rmse == pytest.approx(
        second.criteria["quality"].error.rmse
    )


def test_a_constant_rater_is_skipped_even_where_their_mean_is_inexact():
    found = fit(with_scores(make_ratings(), "rater == 'r01'", 0.1))

    assert found.skipped == {"r01": "constant scores"}
    assert (found.raters["weight"].min(), found.raters["weight"].max()) == (0, 1)


def test_one_rater_or_equal_r2_gives_equal_weights():
    assert fit(make_ratings(raters=1)).raters["weight"].tolist() == [1]
    assert fit(make_ratings(raters=3, noise=0)).raters["weight"].tolist() == [1, 1, 1]


def test_a_perfect_fit_for_free_earns_no_weight():
    ratings = make_ratings()
    few = ratings.scores.query("rater != 'r00' or index < 3")

    found = fit(replace(ratings, scores=few), min_ratings=1)

    assert found.skipped == {"r00": "no more ratings than coefficients"}


def test_the_default_minimum_grows_with_the_coefficients():
    ratings = make_ratings(prompts=3)
    outputs = ratings.outputs.assign(w=np.arange(12.0))

    with pytest.raises(InputError, match=r"6 with fewer than 14 ratings.*'pooled' or 'shrunk'"):
        fit(replace(ratings, outputs=outputs), quadratic=True)
    assert fit(replace(ratings, outputs=outputs), quadratic=True, method="shrunk").n == 72


def test_features_that_move_together_get_the_slopes_of_least_norm():
    ratings = make_ratings()
    outputs = ratings.outputs.assign(twice=2 * ratings.outputs["x"] + 1, constant=0.1)
    ratings = replace(ratings, outputs=outputs)
    names = [*FEATURES, "twice", "constant"]
    own = joined(ratings).query("rater == 'r02'")

    found = fit(ratings)

    expected = least_norm(own, names)
    assert found.rater_coefficients.loc["r02", names].tolist() == pytest.approx(expected, abs=1e-9)
    assert (found.rank, found.unidentified, found.skipped) == (3, ("x", "twice", "constant"), {})
    assert found.predict(outputs) == pytest.approx(fit(make_ratings()).predict(outputs))


@pytest.mark.parametrize("elsewhere", [0.3, "x"])
def test_a_rater_for_whom_a_feature_is_not_identified_is_kept_and_marked(elsewhere):
    ratings = make_ratings()
    outputs = ratings.outputs.assign(rare=ratings.outputs.get(elsewhere, elsewhere))
    outputs.loc[outputs["system"] == "s0", "rare"] = 2
    ratings = replace(
        ratings, outputs=outputs, scores=ratings.scores.query("rater != 'r03' or system != 's0'")
    )
    names = [*FEATURES, "rare"]
    own = joined(ratings).query("rater == 'r03'")

    found = fit(ratings)

    assert found.rater_coefficients.loc["r03", names].tolist() == pytest.approx(
        least_norm(own, names), abs=1e-9
    )
    assert found.raters["rank"].tolist() == [4, 4, 4, 3, 4, 4]
    assert "For 1 of 6 fitted raters, 'rare' was constant" in found.notes[-1]


def test_large_features_that_move_together_predict_as_one():
    ratings = make_ratings()
    outputs = ratings.outputs[["prompt", "system"]].assign(
        x=ratings.outputs["x"] * 1e8, copy=ratings.outputs["x"] * 3e8, z=ratings.outputs["z"] * 1e8
    )

    found = fit(replace(ratings, outputs=outputs))

    assert found.unidentified == ("x", "copy")
    assert found.predict(outputs) == pytest.approx(fit(ratings).predict(ratings.outputs))


def test_huge_offsets_and_tiny_units_lose_no_accuracy():
    ratings = make_ratings()
    outputs = ratings.outputs.assign(x=ratings.outputs["x"] + 1e7, z=ratings.outputs["z"] * 1e-9)

    moved, plain = fit(replace(ratings, outputs=outputs)), fit(ratings)

    assert moved.predict(outputs) == pytest.approx(plain.predict(ratings.outputs), abs=1e-6)


def test_quadratic_terms_find_a_peak():
    ratings = make_ratings()
    rows = joined(ratings)
    ratings = replace(ratings, scores=ratings.scores.assign(score=5 - (rows["x"] - 1) ** 2))

    intercept, slopes, squares = fit(ratings, quadratic=True).polynomial(["z", "x", "unused"])

    assert [intercept, *slopes, *squares] == pytest.approx([4, 0, 2, 0, 0, -1, 0], abs=1e-9)


def test_one_raters_fit_is_their_own_and_its_shrunk_version_leans_to_the_pool():
    ratings = make_ratings(slopes=[(-1, 0)] + [(1, 0)] * 5, taste=0)

    found = fit(ratings, raters=("r00",))

    assert values(found.coefficients) == pytest.approx(
        ols(joined(ratings).query("rater == 'r00'"))[0]
    )
    assert found.coefficients["x"] + 0.1 < found.fits["shrunk"]["x"] < 0
    assert (found.n, found.skipped) == (48, {})


def test_without_rater_ids_the_ratings_are_pooled():
    ratings = make_ratings()
    anonymous = replace(ratings, scores=ratings.scores.drop(columns="rater"))

    found = fit(anonymous, hold_out="auto")

    assert (found.method, found.verdict) == ("pooled", "wins")
    assert values(found.coefficients) == pytest.approx(ols(joined(ratings))[0])
    with pytest.raises(InputError, match="no rater ids"):
        fit(anonymous, method="fused")


def test_excluded_ratings_do_not_count():
    ratings = make_ratings()
    scores = ratings.scores.assign(excluded=ratings.scores["rater"] == "r00")

    assert "r00" not in fit(replace(ratings, scores=scores)).raters.index


def test_ratings_without_features_are_left_out_and_counted():
    ratings = make_ratings()
    outputs = ratings.outputs.iloc[1:].copy()
    outputs.loc[5, "z"] = np.inf

    found = fit(replace(ratings, outputs=outputs))

    assert found.n == 276
    assert "12 of 288 ratings are left out" in found.notes[0]
    assert "'x' for 's0' on prompt 'p000'" in found.notes[0]


def test_a_criterion_that_cannot_be_fitted_does_not_stop_the_others():
    ratings = make_ratings()
    scores = pd.concat([ratings.scores, ratings.scores.assign(criterion="flat", score=3.0)])

    surrogate = fit_surrogate(replace(ratings, scores=scores))

    assert [*surrogate.criteria] == ["quality"]
    assert "Every score is the same" in surrogate.unfitted["flat"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda o: o.assign(prompt="q" + o["prompt"]), r"No rated output has features.*'qp000'"),
        (lambda o: pd.concat([o, o.head(1).assign(x=9.0)]), "two different sets of features"),
        (lambda o: o.rename(columns={"x": "intercept"}), "Rename the feature 'intercept'"),
        (lambda o: o.assign(x=1.0, z=2.0), "Every rated output has the same features"),
        (lambda o: o.assign(x=1e200), "Use its logarithm"),
        (lambda o: o.drop(columns=FEATURES), "nothing to predict scores from"),
    ],
)
def test_unusable_features_are_explained(change, message):
    ratings = make_ratings()
    with pytest.raises(InputError, match=message):
        fit(replace(ratings, outputs=change(ratings.outputs)))


def test_pairwise_ratings_are_told_what_to_do():
    choice = {"criterion": "c", "prompt": "p", "left": "a", "right": "b", "preference": 1}
    with pytest.raises(InputError, match=r"only pairwise choices.*Likert"):
        fit_surrogate(Ratings(choices=pd.DataFrame([choice])))


class TestReference:
    @pytest.mark.parametrize(
        ("how", "rule"), [("divide", lambda s, r: 10 * s / r), ("subtract", lambda s, r: s - r)]
    )
    def test_each_score_is_set_against_its_raters_score_for_that_prompts_reference(self, how, rule):
        ratings = make_ratings(reference="s1")
        rows = joined(ratings)
        anchors = rows.query("system == 's1'")[["rater", "prompt", "score"]]
        rows = rows.merge(anchors.rename(columns={"score": "anchor"}))
        rows["score"] = rule(rows["score"], rows["anchor"])

        assert values(fit(ratings, normalise=how).coefficients) == pytest.approx(
            naive_fits(rows)["fused"]
        )

    def test_nothing_is_normalised_unless_a_reference_is_named(self):
        plain = fit_surrogate(make_ratings())

        assert plain.reference is None
        assert fit_surrogate(make_ratings(reference="s1")).divides
        assert (
            fit(make_ratings(reference="s1"), normalise="none").fits
            == plain.criteria["quality"].fits
        )
        with pytest.raises(InputError, match="Name the reference"):
            fit(make_ratings(), normalise="divide")

    def test_a_rater_with_a_zero_or_missing_reference_is_dropped_and_reported(self):
        ratings = make_ratings(prompts=1, systems=10, reference="s1")
        ratings = with_scores(ratings, "rater == 'r00' and system == 's1'", 0)
        ratings = replace(ratings, scores=ratings.scores.query("rater != 'r01' or system != 's1'"))

        found = fit(ratings)

        assert found.skipped == {
            "r00": "gave the reference 0",
            "r01": "did not score the reference",
        }
        assert "r00" in fit(ratings, normalise="subtract").raters.index

    def test_a_low_reference_scales_slopes_and_leaves_r2_alone(self):
        ratings = make_ratings(prompts=1, systems=10)
        ratings = with_scores(ratings, "rater == 'r00' and system == 's1'", 1)
        plain, divided = fit(ratings), fit(ratings, reference="s1")

        assert divided.raters["r2"].tolist() == pytest.approx(plain.raters["r2"].tolist())
        assert divided.raters.loc["r00", "reference_score"] == 1
        assert divided.rater_coefficients.loc["r00", "x"] == pytest.approx(
            10 * plain.rater_coefficients.loc["r00", "x"]
        )

    def test_a_scale_with_negative_scores_is_never_divided(self):
        ratings = make_ratings(reference="s1", scales={"quality": (-30, 30)})

        assert fit_surrogate(ratings).reference.normalise == "subtract"
        with pytest.raises(InputError, match="would reverse"):
            fit(ratings, normalise="divide")


class TestFitRaters:
    def test_it_agrees_with_statsmodels(self):
        from statsmodels.regression.linear_model import OLS

        rows = joined(make_ratings(share=0.6)).assign(one=1.0)
        rows.loc[3, "x"] = np.nan

        found = fit_raters(rows, FEATURES)

        assert len(found) == 6
        for rater, own in rows.groupby("rater"):
            theirs = OLS(own["score"], own[["one", *FEATURES]], missing="drop").fit()
            ours = found.loc[rater, ["n", "r2", "intercept", *FEATURES]].tolist()
            assert ours == pytest.approx([theirs.nobs, theirs.rsquared, *theirs.params])

    def test_a_skipped_rater_has_a_reason_and_no_numbers(self):
        rows = joined(with_scores(make_ratings(), "rater == 'r01'", 3))

        row = fit_raters(rows, FEATURES).loc["r01"]

        assert row["skipped"] == "constant scores"
        assert row[["r2", "weight", "x"]].isna().all()

    def test_criteria_are_never_mixed(self):
        rows = joined(make_ratings())
        with pytest.raises(InputError, match="several criteria"):
            fit_raters(pd.concat([rows, rows.assign(criterion="other")]), FEATURES)
