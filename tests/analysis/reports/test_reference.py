"""Every statistic that we share with R, on public data sets."""

import json

import pytest
from pytest import approx

from analysis.importers import ReadOptions, read_ratings
from analysis.reports import build_report
from tests.analysis.importers.test_reference_data import RECIPES

TABLES = {(folder, table): (files, options) for folder, files, table, options in RECIPES[::-1]}
TABLES["definitions-qualtrics", "raters_001_002"] = TABLES["definitions-qualtrics", "all_raters"]


@pytest.mark.parametrize(("folder", "table"), TABLES)
def test_the_report_matches_r(reference_data, folder, table):
    root, (files, options) = reference_data / folder, TABLES[folder, table]
    if "items" in options:
        options = options | {"items": root / options["items"]}
    ratings = read_ratings(sorted(root.glob(files)), ReadOptions(**options))
    if table == "raters_001_002":
        ratings.scores["excluded"] = ~ratings.scores["rater"].isin(["001", "002"])
    expected = json.loads((root / "reference.json").read_text())["results"][table]

    found = build_report(ratings).criteria

    assert len(found) == len(expected)
    for name, wanted in expected.items():
        ours = next(each for key, each in found.items() if len(found) == 1 or key.startswith(name))
        (check_scores if ours.kind == "likert" else check_choices)(ours, wanted)


def check_scores(ours, wanted):
    assert (ours.n, ours.raters or ours.slots, ours.prompts) == tuple(
        wanted[key] for key in ("n_ratings", "n_raters", "n_prompts")
    )
    for name, summary in wanted["summary"].items():
        keys = ("n", "mean", "sd", "median", "mean_of_prompt_means")
        assert [getattr(ours.systems[name], key) for key in keys] == approx(
            [summary[k] for k in keys]
        )
    check_pairs(ours.pairs, wanted["wilcoxon"])
    alphas = {
        "nominal": ours.alpha_nominal,
        "ordinal": ours.alpha.value,
        "interval": ours.alpha_interval,
    }
    assert alphas == approx(wanted["krippendorff"], abs=1e-9)
    icc = wanted["icc"]
    assert (ours.icc.icc1, ours.icc.icc1k, ours.icc.k) == approx(
        (icc["icc1"], icc["icc1k"], icc["k0"])
    )
    for key in ("ICC2", "ICC2k", "ICC3", "ICC3k"):
        assert getattr(ours.icc, key.lower()) == approx(icc.get("two_way", {}).get(key))
    if len(ours.systems) > 2:
        assert list(vars(ours.friedman).values()) == approx(list(wanted["friedman"].values()))
    check_strengths(ours, wanted.get("bradley_terry", {}))
    check_mixed_model(ours.mixed_model, wanted["lmer"])


def check_pairs(pairs, wanted):
    for pair, test in zip(pairs, wanted, strict=True):
        assert (
            pair.a,
            pair.b,
            pair.n,
            pair.ahead,
            pair.behind,
            pair.w_plus,
            pair.w_minus,
        ) == tuple(
            test[key] for key in ("a", "b", "n_pairs", "a_higher", "b_higher", "w_plus", "w_minus")
        )
        assert (pair.difference, pair.rank_biserial) == approx(
            (test["mean_diff"], test["rank_biserial"])
        )
        if test.get("p_exact") is not None:
            assert pair.p == approx(test["p_exact"], rel=1e-6, abs=1e-12)
        else:
            assert pair.p == approx(test["p_cc"], abs=0.003)
        if test.get("p_exact_holm") is not None:
            assert pair.p_holm == approx(test["p_exact_holm"], rel=1e-6, abs=1e-10)


def check_strengths(ours, wanted):
    for key in ("strength", "log_strength"):
        found = {name: getattr(system, key) for name, system in ours.systems.items()}
        if key in wanted:
            assert found == approx(wanted[key], abs=1e-7)
        elif "note" in wanted:
            assert set(found.values()) == {None}


def check_mixed_model(model, wanted):
    for ours, term in zip(model.fixed, wanted["fixed"], strict=True):
        assert (ours.estimate, ours.se, ours.p) == approx(
            (term["estimate"], term["se"], term["p"]), abs=1e-3
        )
        assert ours.df == approx(term["df"], rel=1e-3)
    variances = {name.lower(): value for name, value in wanted["variance"].items()}
    assert model.variances == approx(variances, abs=1e-3)
    assert model.singular == wanted["singular"]
    assert model.reml_criterion == approx(wanted["reml_criterion"], abs=1e-3)
    assert model.chi2 == approx(wanted["lrt_system"]["chi2"], abs=1e-3)


def check_choices(ours, wanted):
    assert (ours.n, ours.raters) == (wanted["n_judgments"], wanted["n_raters"])
    assert ours.sides == {"tie": 0} | wanted["side_counts"]
    counts = {
        k: {"wins": s.wins, "losses": s.losses, "ties": s.ties} for k, s in ours.systems.items()
    }
    assert counts == wanted["systems"]
    assert len(ours.pairs) == wanted["n_pairs_observed"]
    for pair, votes in zip(ours.pairs, wanted.get("pairs", []), strict=False):
        assert (pair.votes.wins, pair.votes.losses) == (votes["wins_a"], votes["wins_b"])
    check_strengths(ours, wanted["bradley_terry_ties_half"])
    assert ours.alpha.value == approx(wanted["agreement"]["alpha_nominal_system"], abs=1e-9)
