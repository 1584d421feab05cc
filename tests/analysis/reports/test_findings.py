"""What a report concludes, and how it says so."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from analysis.ratings import Source
from analysis.reports import likert
from evalsuite import InputError
from tests.analysis.reports.samples import choices, findings, report_of, scores


def test_the_json_has_the_documented_shape():
    document = report_of(scores({"b": 3.8, "Z": 2.4, "a": 3.1})).to_dict()["criteria"]["quality"]

    assert (document["kind"], document["n"], document["scope"]) == (
        "likert",
        270,
        "raters in general",
    )
    assert [(pair["a"], pair["b"]) for pair in document["pairs"]] == [
        ("Z", "a"),
        ("Z", "b"),
        ("a", "b"),
    ]
    assert {"n", "w_plus", "p", "p_holm", "significant"} <= document["pairs"][0].keys()
    assert list(document["systems"]) == ["b", "a", "Z"]
    assert sum(system["strength"] for system in document["systems"].values()) == approx(1)
    assert document["alpha"]["low"] < document["alpha"]["value"] < document["alpha"]["high"]


def test_pairwise_systems_have_counts_in_place_of_a_mean():
    frame = choices()
    system = report_of(frame).to_dict()["criteria"]["quality"]["systems"]["good"]

    assert "mean" not in system
    own = frame["preference"].where(frame["left"] == "good", -frame["preference"])
    assert [system[key] for key in ("wins", "losses", "ties")] == [
        (own == v).sum() for v in (1, -1, 0)
    ]


def test_the_answer_names_the_leader_the_gap_and_how_sure():
    frame = scores()
    gap = frame.groupby("system")["score"].mean().diff().abs().iloc[-1]

    report = report_of(frame)

    assert report.headline == "good is ahead on quality."
    assert report.criteria["quality"].headline.startswith(
        f"good is ahead of poor. The gap from good to poor is {gap:.2f} points (95% interval"
    )


def test_close_rivals_share_a_rank_interval_and_no_one_is_called_first():
    report = report_of(scores({"a": 3.8, "b": 3.8, "c": 2}))
    found = report.criteria["quality"]

    ranks = {name: (s.rank_low, s.rank_high) for name, s in found.systems.items()}
    assert ranks == {"a": (1, 2), "b": (1, 2), "c": (3, 3)}
    assert "none is shown to be ahead of all the rest" in report.headline
    assert "is ahead of c, but is not shown to be ahead of" in found.headline
    assert any("Not significant does not mean equal" in limit for limit in found.limits)


@pytest.mark.parametrize("make", [scores, choices])
def test_few_or_unknown_raters_narrow_the_claim(make):
    for frame, narrow in (
        (make(raters=4), True),
        (make().drop(columns="rater"), True),
        (make(raters=5), False),
    ):
        report = report_of(frame)
        found = report.criteria["quality"]

        assert found.scope == ("these raters" if narrow else "raters in general")
        assert ("these raters only" in report.headline) == narrow
        assert ("these raters only" in found.headline) == narrow


def test_a_pair_that_only_wilcoxon_passes_is_explained():
    frame = scores({"a": 3, "b": 3}, prompts=80, raters=5)
    frame.loc[(frame["rater"] == "person-0") & (frame["system"] == "a"), "score"] = 5

    found = findings(frame)

    assert found.pairs[0].p_holm < 0.01 and found.pairs[0].significant is False
    assert found.headline.endswith("does not survive an allowance for raters' differing tastes.")


@pytest.mark.parametrize("make", [scores, choices])
def test_one_prompt_is_paired_by_rater(make):
    found = findings(make(prompts=1, raters=20, judges=20))

    assert (found.unit, found.scope, found.pairs[0].n) == ("rater", "raters in general", 20)
    assert (found.pairs[0].test, found.pairs[0].winner) == ("Wilcoxon signed-rank", "good")


def test_raters_who_each_saw_one_telling_are_compared_unpaired():
    frame = scores(prompts=1, raters=20, judges=20)
    frame["rater"] += frame["system"]

    report = report_of(frame)

    pair = report.criteria["quality"].pairs[0]
    assert (pair.test, pair.w_plus, pair.u_plus + pair.u_minus) == ("Mann-Whitney U", None, 400)
    assert "Mann-Whitney" in report.methods and "Wilcoxon" not in report.methods


def test_missing_cells_do_not_crown_a_system_that_only_had_easy_prompts():
    easy = scores({"a": 4.8, "b": 3.6}, prompts=20)
    hard = scores({"a": 1}, prompts=40).assign(prompt=lambda frame: "hard " + frame["prompt"])

    found = findings(pd.concat([easy, hard]))

    assert found.systems["b"].mean > found.systems["a"].mean
    assert found.headline.startswith("a is ahead of b.")
    assert found.pairs[0].n == 20


def test_systems_that_met_only_a_baseline_are_ranked_through_it():
    found = findings(choices({("a", "base"): 1.2, ("b", "base"): -1.0}, prompts=60))

    assert found.ranks_from == "strengths"
    assert {name: (s.rank_low, s.rank_high) for name, s in found.systems.items()} == {
        "a": (1, 1),
        "base": (2, 2),
        "b": (3, 3),
    }


def test_interim_results_have_no_verdict_and_simulated_ones_say_so():
    report = report_of(
        scores(), source=Source(interim=True, simulated=True), settings={"margin": 3}
    )
    found = report.criteria["quality"]

    assert report.headline.startswith("Simulated ratings, not people's. Interim")
    assert (found.pairs[0].significant, found.pairs[0].equivalent) == (None, None)
    assert found.systems["good"].rank_high is None
    assert "ahead" not in report.headline + found.headline
    assert "simulated raters" in report.methods
    assert all(table.title.endswith("(simulated, interim)") for table in report.tables().values())


def test_a_rule_gives_verdicts_while_collecting_but_only_for_the_raters_it_had():
    spec = {"name": "s", "kind": "pairwise", "criteria": ["quality"], "judges": 1, "stopping": {}}
    conduct = {"planned": [[["good", "poor"], 200]], "closed": False}
    design = {"spec": spec | {"pages_per_rater": 100}, "conduct": conduct}
    frame = choices({("good", "poor"): 2}, prompts=120, judges=1)
    frame["rater"] = ["early"] * 110 + [f"late {at}" for at in range(10)]

    report = report_of(frame, source=Source(interim=True, design=design))

    found = report.criteria["quality"]
    assert (found.pairs[0].status, found.pairs[0].winner) == ("settled", "good")
    assert (found.raters, found.scope) == (11, "these raters")
    assert report.stopping["rule"] == "stopping" and "descriptive" in report.cautions[-1]


def test_equivalence_needs_a_stated_margin_that_the_data_can_support():
    frame = scores({"a": 3, "b": 3}, prompts=100)

    verdicts = [
        findings(frame, settings={"margin": m}).pairs[0].equivalent for m in (None, 0.05, 0.5)
    ]

    assert verdicts == [None, False, True]


def test_the_detectable_gap_is_the_textbook_one():
    frame = scores({"a": 3, "b": 3}, prompts=200).drop(columns="rater")
    gaps = frame.pivot_table("score", "prompt", "system").diff(axis="columns")["b"]

    assert findings(frame).pairs[0].detectable == approx(2.8 * gaps.sem() / 0.955**0.5, rel=0.01)


def test_votes_are_counted_by_majority_and_by_confidence():
    frame = choices(prompts=3).assign(left="a", right="b")
    frame["preference"] = [1, 1, -1, 0, 0, 1, -1, -1, -1]
    frame["confidence"] = [5, 5, 4, 1, 2, 3, 3, 3, 3]

    found = findings(frame)

    votes = found.pairs[0].votes
    assert (votes.majority_wins, votes.majority_losses, votes.majority_ties) == (1, 1, 1)
    assert votes.confidence_weighted_rate == approx((13 + 1.5) / 29)
    assert [
        [item.prompt for item in end] for end in (found.confidence.low, found.confidence.high)
    ] == [["p1"], ["p0"]]


def test_a_shared_liking_for_the_left_is_a_position_effect_and_not_agreement():
    found = findings(choices({("a", "b"): 0}, prompts=150, left_bias=1.5))

    (effect,) = found.effects
    assert effect.name == "position" and 0.35 < effect.low < effect.high < 0.5
    assert abs(found.alpha.value) < 0.1
    assert found.pairs[0].significant is False


def test_a_fixed_display_order_is_said_to_be_confounded():
    found = findings(choices().assign(left="a", right="b"))

    assert found.effects[0].value is None
    assert any("always shown in one order" in limit for limit in found.limits)


def test_planted_position_length_and_order_effects_are_found():
    rng, frame = np.random.default_rng(0), scores(prompts=120)
    outputs = frame[["prompt", "system"]].drop_duplicates()
    outputs["text"] = ["word " * count for count in rng.integers(10, 160, len(outputs))]
    words = frame.merge(outputs)["text"].str.len() / 5
    frame["position"] = np.argsort(rng.random((360, 2))).ravel() + 1
    frame["sequence"] = frame.groupby("rater").cumcount() // 2 + 1
    frame["seconds"] = words / 3
    frame["score"] += (
        0.2 * np.log(words) / np.log(1.1) - 0.4 * frame["position"] + 0.03 * frame["sequence"]
    )

    report = report_of(frame, outputs=outputs)

    planted = {"position": -0.4, "length": 0.2, "reading order": 0.3}
    for effect, (name, size) in zip(
        report.criteria["quality"].effects, planted.items(), strict=True
    ):
        assert effect.name == name and effect.p < 0.001
        assert effect.low < size < effect.high
    (correlations,) = report.correlations
    assert correlations.names == ["quality", "words", "seconds on the page"]
    assert correlations.rho[1][2] == approx(1)


def test_excluded_answers_count_only_in_the_comparison_with_them():
    kept = scores(prompts=20).assign(excluded=False)
    careless = scores({"good": 2.4, "poor": 3.8}, prompts=20, seed=1).assign(excluded=True)

    found = findings(pd.concat([kept, careless]))

    assert found.pairs == findings(kept).pairs
    assert (found.with_excluded.excluded, found.with_excluded.systems["good"].n) == (120, 120)
    (change,) = found.with_excluded.changes
    assert (change.winner, change.winner_with_excluded) == ("good", None)


def test_results_are_broken_down_by_attributes_with_few_values():
    frame = scores()
    prompts = pd.DataFrame({"prompt": frame["prompt"].unique(), "genre": ["crime", "myth"] * 15})
    raters = pd.DataFrame(
        {"rater": frame["rater"].unique(), "native": ["yes", "no"] * 3 + [None] * 2}
    )
    raters["comment"] = [f"free text {at}" for at in range(8)]

    found = findings(frame, prompts=prompts, raters=raters).breakdowns

    assert list(found) == ["genre", "native"]
    expected = frame.merge(raters).groupby(["native", "system"])["score"].mean()
    assert found["native"]["no"]["good"].value == approx(expected["no", "good"])


def test_the_mixed_model_of_a_large_study_is_fitted_on_a_seeded_sample(monkeypatch):
    monkeypatch.setattr(likert, "MAX_MIXED_LEVELS", 5)
    frame = scores()

    first, again, other = (findings(frame, settings={"seed": s}).mixed_model for s in (0, 0, 1))

    assert first == again != other
    assert first.n < len(frame)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": 5}, "between 1e-12 and 0.5"),
        ({"alpha": 1e-20}, "between 1e-12 and 0.5"),
        ({"margin": float("nan")}, "above 0"),
        ({"margin": 0.5}, "distance from one half"),
        ({"margins": {"qualty": 0.1}}, "Did you mean 'quality'"),
        ({"by": ("genre",)}, "no prompt attribute or background answer 'genre'"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        report_of(choices(), settings=settings)


def test_ids_taken_for_systems_are_refused():
    frame = scores(prompts=40)

    with pytest.raises(InputError, match="240 systems"):
        report_of(frame.assign(system=frame.index.astype(str)))


def test_two_raters_who_each_scored_one_system_give_no_verdict():
    found = findings(scores(judges=1).assign(rater=lambda frame: frame["system"]))

    assert (found.pairs[0].p < 0.001, found.pairs[0].significant) == (True, False)
    assert "may be a gap between raters" in found.headline


def test_standardised_scores_keep_their_ties():
    frame = scores({"a": 3.2, "b": 3, "c": 3})

    plain, scaled = findings(frame), findings(frame.assign(score=(frame["score"] - 3.1) / np.pi))

    assert [(p.w_plus, p.p) for p in scaled.pairs] == [(p.w_plus, p.p) for p in plain.pairs]
    assert scaled.friedman == plain.friedman


def test_a_few_shared_prompts_do_not_discard_the_rest_and_repeats_are_named():
    frame = scores(prompts=60)
    frame.loc[frame.index >= 36, "prompt"] += frame["system"]

    found = findings(pd.concat([frame, frame.head(2)]))

    assert (found.pairs[0].test, found.repeats) == ("Mann-Whitney U", 2)


def test_ids_that_only_number_each_outputs_ratings_are_not_taken_for_people():
    frame = scores(raters=5, judges=5)
    numbered = report_of(frame.assign(rater=frame["rater"].str.replace("person-", "Slot ")))
    found = numbered.criteria["quality"]

    assert (found.raters, found.slots, found.scope) == (None, 5, "these raters")
    assert found.pairs == findings(frame.drop(columns="rater")).pairs
    assert found.mixed_model == findings(frame).mixed_model
    assert "not to name people" in found.limits[0]
    assert "an unrecorded number of raters" in numbered.methods
