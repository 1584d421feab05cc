import numpy as np
import pandas as pd
import pytest
from scipy.stats import wilcoxon

from analysis.ratings import Ratings, Source
from generation.narration.display import verification_text
from generation.narration.space import METRICS
from generation.narration.verification import verify

SYSTEMS = ["original", "initial-1", "initial-2", "evolved-1", "evolved-2"]
PREDICTED = dict(zip(SYSTEMS, [10, 5, 6, 9, 12], strict=True))


def verified(tables, *, systems=SYSTEMS, normalise="divide", **source):
    """`tables` has a row per rater and a column per system, for each criterion."""
    scores = pd.DataFrame(
        {
            "criterion": name,
            "prompt": "story",
            "rater": f"r{r}",
            "system": system,
            "score": float(x),
        }
        for name, table in tables.items()
        for r, row in enumerate(table)
        for system, x in zip(systems, row, strict=True)
    )
    outputs = pd.DataFrame({"prompt": "story", "system": systems, **dict.fromkeys(METRICS, 0.5)})
    return verify(
        Ratings(scores=scores, outputs=outputs, source=Source(**source)),
        groups={system: system.split("-")[0] for system in systems},
        predicted={system: dict.fromkeys(tables, PREDICTED.get(system, 5)) for system in systems},
        normalise=normalise,
    )


def planted(means, raters=20):
    return np.random.default_rng(0).normal(means, 1, size=(raters, 5)).clip(0.5).round(3)


def test_shares_and_tests_pair_each_raters_means():
    table = planted([7, 4, 4, 6, 6])
    report = verified({"coherence": table})
    evolved = table[:, 3:].mean(axis=1)

    for contrast, rival in zip(
        report.contrasts, (table[:, 1:3].mean(axis=1), table[:, 0]), strict=True
    ):
        assert contrast.share == np.mean(evolved > rival)
        assert contrast.difference == pytest.approx(np.mean(evolved - rival))
        assert contrast.p == pytest.approx(wilcoxon(evolved, rival, method="exact").pvalue)
    assert (report.gain, report.beats_original) == (True, False)
    assert verification_text(report).startswith(
        "Raters preferred the evolved narrations to the best random ones on coherence.\n"
        "No gain over the original: raters scored the evolved narrations lower on coherence."
    )


def test_the_surrogates_error_on_normalised_and_raw_scores():
    table = planted([7, 4, 4, 6, 8])
    normalised, raw = verified({"coherence": table}).accuracy
    seen = 10 * table[:, 1:] / table[:, :1]
    error = [5, 6, 9, 12] - seen

    assert (normalised.bias, normalised.rmse) == pytest.approx(
        (error.mean(), (error**2).mean() ** 0.5)
    )
    assert normalised.r2 == pytest.approx(1 - (error**2).mean() / seen.var())
    assert normalised.r2_of_means == pytest.approx(
        1 - (error.mean(0) ** 2).mean() / seen.mean(0).var()
    )
    assert (raw.bias, raw.r2) == (pytest.approx(8.4 - table.mean()), None)


def test_raters_who_answer_at_random_rarely_yield_a_claim():
    rng = np.random.default_rng(0)
    reports = [
        verified({name: rng.integers(11, size=(42, 5)) for name in "ab"}, normalise="none")
        for _ in range(40)
    ]
    assert sum(report.gain or report.beats_original for report in reports) <= 2


def test_a_trade_against_the_last_round_is_no_gain():
    systems = [name.replace("initial", "previous") for name in SYSTEMS]
    better, worse = planted([5, 4, 4, 7, 7]), planted([5, 7, 7, 4, 4])
    assert verified({"a": better}, systems=systems).gain
    assert not verified({"a": better, "b": worse}, systems=systems).gain


def test_no_verdict_while_the_study_collects():
    report = verified({"coherence": planted([7, 2, 2, 9, 9])}, interim=True)
    assert not report.gain
    assert "no verdict yet" in report.to_json()["summary"][0]


@pytest.mark.parametrize(
    "table", [np.zeros((8, 5)), np.full((1, 5), 3)], ids=["zeros", "one rater"]
)
def test_degenerate_scores_give_a_plain_statement(table):
    report = verified({"coherence": table})
    assert "showed no clear difference" in report.headlines()[0]
    assert ("could have been significant" in report.headlines()[-1]) == (len(table) == 1)
    assert "nan" not in verification_text(report)
