"""Bradley-Terry, Dawid-Skene, the mixed model and slopes, against independent solutions."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats
from scipy.special import expit

from analysis.stats.bradley_terry import Games, Uncertainty, fit_strengths
from analysis.stats.dawid_skene import fit_dawid_skene
from analysis.stats.effects import slope, spearman
from analysis.stats.mixed import fit_mixed


@pytest.mark.parametrize(
    "wins", [[[0, 2, 0, 1], [3, 0, 5, 0], [0, 3, 0, 1], [4, 0, 3, 0.0]], [[0, 1e6], [0.5, 0]]]
)
def test_strengths_match_zermelos_iteration(wins):
    wins = np.array(wins)
    strength = np.ones(len(wins))
    for _ in range(500):
        strength = wins.sum(axis=1) / ((wins + wins.T) / (strength[:, None] + strength)).sum(axis=1)
        strength[0] = wins[0].sum() / ((wins + wins.T)[0] / (strength[0] + strength)).sum()
        strength /= strength.sum()

    found = fit_strengths(wins)

    assert found.obstacle is None
    assert found.shares == approx(strength, abs=1e-6)


def test_an_unbeaten_system_and_a_split_graph_are_named():
    unbeaten = fit_strengths(np.array([[0, 1, 0], [1, 0, 0], [4, 4, 0.0]]))
    split = fit_strengths(np.kron(np.eye(2), [[0, 1], [2, 0.0]]))

    assert (unbeaten.obstacle, unbeaten.unbeaten.tolist()) == ("unbeaten", [False, False, True])
    assert np.isfinite(unbeaten.log).all() and unbeaten.log.argmax() == 2
    assert (split.obstacle, split.group.tolist()) == ("split", [0, 0, 2, 2])


def test_the_strengths_standard_error_is_the_logits_and_ignores_repeated_votes():
    points = np.array([1.0] * 140 + [0.0] * 60)

    def lead(repeats):
        first = np.zeros(200 * repeats, dtype=int)
        games = Games(first, first + 1, np.tile(points, repeats), np.tile(np.arange(200), repeats))
        return Uncertainty(games, fit_strengths(games.wins(2)).log).estimate(0, 1)

    assert expit(lead(1).value) == approx(0.7)
    assert lead(1).se == approx((1 / 140 + 1 / 60) ** 0.5, rel=0.005)
    assert lead(5).se == approx(lead(1).se)


def test_dawid_skene_sees_through_raters_who_always_pick_the_left():
    rng = np.random.default_rng(0)
    truth, item, rater = rng.integers(2, size=400), np.repeat(range(400), 7), np.tile(range(7), 400)
    mirrored = rng.random(2800) < 0.5
    meant = np.where(rng.random(2800) < 0.92, truth[item], 1 - truth[item])
    shown = np.where(rater < 3, meant ^ mirrored, 1)

    found = fit_dawid_skene(item, rater, shown, labels=2, mirrored=mirrored)

    majority = (shown ^ mirrored).reshape(400, 7).mean(axis=1) > 0.5
    assert (majority == truth).mean() < 0.92
    assert (found.posterior.argmax(axis=1) == truth).mean() > 0.97
    assert found.confusion[0].diagonal() == approx([0.92, 0.92], abs=0.05)
    assert found.confusion[6, 1] == approx([1, 1], abs=0.01)


def crossed_scores(seed=0):
    rng = np.random.default_rng(seed)
    prompt, rater, system = np.indices((10, 5, 2)).reshape(3, -1)
    score = system + rng.normal(size=10)[prompt] + rng.normal(size=5)[rater] + rng.normal(size=100)
    return score, system, prompt, rater


def test_a_balanced_mixed_model_gives_the_anova_estimates():
    score, system, prompt, rater = crossed_scores()
    cube = score.reshape(10, 5, 2) - score.mean()
    margins = [cube.mean(axis=axes, keepdims=True) for axes in ((1, 2), (0, 2), (0, 1))]
    residual = ((cube - sum(margins)) ** 2).sum() / 85

    found = fit_mixed(score, system, {"rater": rater, "prompt": prompt})

    assert found.variances == approx(
        {
            "prompt": margins[0].var(ddof=1) - residual / 10,
            "rater": margins[1].var(ddof=1) - residual / 20,
            "residual": residual,
        },
        rel=1e-4,
    )
    gap = found.fixed[1]
    assert (gap.value, gap.se, gap.df) == approx(
        (np.ptp(margins[2]), (residual / 25) ** 0.5, 85), rel=1e-4
    )


def test_an_unbalanced_mixed_model_maximises_the_dense_likelihood():
    kept = np.random.default_rng(1).random(100) < 0.6
    score, system, prompt, rater = (column[kept] for column in crossed_scores())
    design = np.eye(2)[system]
    parts = [prompt[:, None] == prompt, rater[:, None] == rater, np.eye(len(score))]

    def criterion(logs):
        covariance = sum(np.exp(log) * part for log, part in zip(logs, parts, strict=True))
        weight = np.linalg.inv(covariance)
        information = design.T @ weight @ design
        left = score - design @ np.linalg.solve(information, design.T @ weight @ score)
        volume = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(information)[1]
        return volume + left @ weight @ left + (len(score) - 2) * np.log(2 * np.pi)

    best = optimize.minimize(criterion, np.zeros(3))
    found = fit_mixed(score, system, {"prompt": prompt, "rater": rater})

    assert found.reml_criterion == approx(best.fun)
    assert list(found.variances.values()) == approx(np.exp(best.x), rel=1e-3)


def test_a_perfect_fit_is_no_model():
    _, system, prompt, rater = crossed_scores()

    for score in (system * 1.0, system + prompt * 1.0, np.ones(100)):
        assert fit_mixed(score, system, {"prompt": prompt, "rater": rater}) is None


def test_a_slope_is_that_of_a_regression_with_dummies_unless_confounded():
    score, system, prompt, rater = crossed_scores()
    x = np.random.default_rng(5).normal(size=100) + system
    design = np.column_stack([x, system, np.eye(10)[prompt]])

    found = slope(x, score, within=[system, prompt], prompt=prompt, rater=rater)

    assert found.value == approx(np.linalg.lstsq(design, score)[0][0])
    assert slope(system * 2.0, score, within=[system], prompt=prompt, rater=rater) is None


def test_spearman_skips_unknown_rows():
    first, second = np.random.default_rng(6).integers(0, 5, (2, 30)).astype(float)
    first[3] = np.nan

    assert spearman(first, second) == approx(stats.spearmanr(first, second, nan_policy="omit")[0])
    assert spearman(first, np.ones(30)) is None
