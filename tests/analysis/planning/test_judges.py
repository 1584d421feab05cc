from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress, spearmanr

from analysis.importers import ReadOptions, read_ratings
from analysis.planning import ppi
from analysis.planning.judges import assess_judges
from analysis.planning.model_ratings import read_model_ratings, with_model_ratings
from analysis.planning.questions import read_choice, read_scores
from analysis.ratings import Ratings
from analysis.reports import build_report
from analysis.stats.compare import Sample
from evalsuite.core.errors import InputError


def target(rng, *, skill, labelled=40, prompts=400):
    truth = rng.normal(3, 1, prompts)
    model = 7 + 2 * (skill * (truth - 3) + np.sqrt(1 - skill**2) * rng.normal(size=prompts))
    return ppi.Target([Sample(truth[:labelled], np.arange(labelled))], model)


def test_the_estimate_is_the_regression_estimator():
    one = target(np.random.default_rng(0), skill=0.8)
    line = linregress(one.model[:40], one.sides[0].score)

    found = ppi.corrected(one, ppi.tune([one]))
    assert found.value == pytest.approx(line.intercept + line.slope * one.model.mean())


@pytest.mark.parametrize(("skill", "narrowest", "widest"), [(0.8, 0.6, 0.7), (0, 0.98, 1.03)])
def test_intervals_cover_whatever_the_models_skill_and_bias(skill, narrowest, widest):
    rng, rows = np.random.default_rng(1), []
    for one in (target(rng, skill=skill) for _ in range(1000)):
        found = ppi.corrected(one, ppi.tune([one]))
        rows.append(
            (abs(found.value - 3) < found.margin(), found.margin() / one.people_alone.margin())
        )

    coverage, width = np.mean(rows, axis=0)
    assert 0.93 < coverage < 0.97
    assert narrowest < width < widest


def scored(chosen):
    rng = np.random.default_rng(2)
    rows = pd.DataFrame(
        [(f"p{k}", system) for k in range(200) for system in "ab"], columns=["prompt", "system"]
    ).assign(criterion="quality")
    truth = np.repeat(np.linspace(1.5, 4, 200), 2) + (rows["system"] == "a") / 2
    human = rows.assign(score=np.clip(np.rint(truth + rng.normal(0, 0.4, 400)), 1, 5))
    model = rows.assign(score=truth + 1 + rng.normal(0, 0.2, 400), rater="<b>judge</b>")
    people = Ratings(scores=human[human["prompt"].isin([f"p{k}" for k in chosen])])
    return replace(people, models=Ratings(scores=model))


def test_a_biased_model_is_corrected_and_counted_apart():
    ratings = scored(range(2, 200, 5))
    [judge] = assess_judges(ratings)

    both = ratings.scores.merge(ratings.models.scores, on=["prompt", "system"])
    assert judge.correlation == pytest.approx(spearmanr(both["score_x"], both["score_y"])[0])
    assert judge.outside_scale == (ratings.models.scores["score"] > 5).sum() > 0
    assert (judge.shared, judge.warnings) == (80, [])
    a, _, gap = judge.estimates
    assert a.low < 3.25 < a.high < a.model
    assert (gap.b, gap.low < 0.5 < gap.high) == ("b", True)
    assert judge.saving > 0.4

    report, without = build_report(ratings), build_report(replace(ratings, models=None))
    assert report.criteria == without.criteria
    page = report.to_html()
    assert "people combined with the model &lt;b&gt;judge" in page
    assert "<b>judge" not in page


def test_a_sample_that_was_picked_is_noticed():
    [judge] = assess_judges(scored(range(40)))
    assert "do not look like a random sample" in judge.warnings[0]


def test_a_model_that_always_picks_the_left_text_has_no_say():
    rng, prompts = np.random.default_rng(0), [f"p{k}" for k in range(60)]
    page = pd.DataFrame({"criterion": "c", "prompt": prompts, "left": "a", "right": "b"})
    model = pd.concat([page, page.assign(left="b", right="a")]).assign(preference=1, rater="m")
    human = page[:20].assign(preference=rng.choice([1, -1], 20))

    [judge] = assess_judges(Ratings(choices=human, models=Ratings(choices=model)))
    [pair] = judge.estimates
    assert (judge.order_consistency, judge.weight, pair.model) == (0, 0, 0)
    assert (pair.low, pair.high) == (pair.human_low, pair.human_high)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"criterion": "style"}, "rated the criteria 'style'"),
        ({"system": "z"}, "rated the systems 'z'"),
        ({"prompt": "other"}, "none of its prompts"),
    ],
)
def test_model_ratings_of_something_else_are_refused(change, message):
    ratings = scored(range(10))
    models = Ratings(scores=ratings.models.scores.assign(**change))
    with pytest.raises(InputError, match=message):
        with_model_ratings(ratings, models)


def test_hannas_model_ratings_outside_the_scale_are_counted(reference_data):
    people = read_ratings([reference_data / "hanna" / "ratings.csv"], ReadOptions(scale=(1, 5)))
    people = replace(people, scores=people.scores[people.scores["system"] == "Human"])
    models = read_model_ratings([reference_data / "hanna" / "llm_ratings.csv"])

    judges = assess_judges(replace(people, models=models))
    assert sum(j.outside_scale for j in judges if not j.model.startswith("Average")) == 346


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("A", 1),
        ("**b**.", -1),
        ("Text B is better.", -1),
        ("A is better", 1),
        ("B\nText A rambles.", -1),
        ("<think>A or B?</think> Tie", 0),
        ("A good story needs a plot.", None),
        ("A, B or tie", None),
        ("<think>A", None),
        ("Text A:\nThe keeper found a letter.", None),
    ],
)
def test_choices_are_read_only_when_clear(reply, expected):
    assert read_choice(reply, ties=True) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("4/5", [4]),
        ("On a scale of 1 to 5, I give it 3.5.", [3.5]),
        ("7", [7]),
        ("3 or 4", [None]),
        ("**B**: 2\n**A**: 5 out of 5", [5, 2]),
        ("4, 2", [4, 2]),
        ("Text B - 4\nText A - 2", [2, 4]),
        ("B 4, A -2", [-2, 4]),
        ("\N{MINUS SIGN}2", [-2]),
        ("Text A: 4/5\nText B: 2", [4, 2]),
        ("Text A:\n3 men sailed.", [None]),
        ("Text B: 2", [None, 2]),
        ("9" * 400, [None]),
    ],
)
def test_scores_are_read_only_when_clear(reply, expected):
    assert read_scores(reply, len(expected)) == expected
