"""Agreement with R's `lm` on public rating data."""

import json

import pandas as pd
import pytest

import evalsuite


def reference(folder, table):
    return json.loads((folder / "reference.json").read_text())["results"][table]


def named(beta):
    return pytest.approx(
        {k.replace("(Intercept)", "intercept"): v for k, v in beta.items()}, abs=1e-9
    )


def assert_matches(document, expected):
    assert document["criteria"].keys() == expected.keys()
    for name, theirs in expected.items():
        ours = document["criteria"][name]
        assert ours["coefficients"] == named(theirs["ensemble_beta"])
        assert ours["fits"]["equal"] == named(theirs["unweighted_beta"])
        assert ours["raters"].keys() == theirs["raters"].keys()
        assert len(ours["raters"]) + len(ours["skipped"]) == theirs["n_raters"]
        assert ours["skipped"].items() >= (theirs["skipped"] or {}).items()
        for rater, fit in theirs["raters"].items():
            own = ours["raters"][rater]
            assert own["coefficients"] == named(fit["beta"])
            for key in ("n", "r2", "weight"):
                assert own[key] == pytest.approx(fit[key], abs=1e-9)


def test_the_command_on_scratchplot(cli, reference_data):
    folder = reference_data / "scratchplot"

    done = cli(
        *("surrogate", "fit", folder / "ratings_round1_long.csv", "--json"),
        *("--features", folder / "features_round1.csv", "--min-ratings", 10),
    )

    document = json.loads(done.stdout)
    assert_matches(document, reference(folder, "surrogate_round1"))
    verdicts = {name: fit["verdict"] for name, fit in document["criteria"].items()}
    assert verdicts == {"naturalness": "unclear", "interestingness": "loses", "coherence": "loses"}
    assert "loses to the plain mean" in done.stderr.splitlines()[0]


@pytest.mark.parametrize(
    ("table", "files", "dropped"),
    [
        ("surrogate_slots_all_systems", ["ratings.csv"], ()),
        ("surrogate_slots_without_human", ["ratings.csv"], "Human"),
        ("surrogate_slots_and_llms_without_human", ["ratings.csv", "llm_ratings.csv"], "Human"),
    ],
)
def test_the_function_on_hanna(reference_data, table, files, dropped):
    folder = reference_data / "hanna"
    ratings = pd.concat([pd.read_csv(folder / file) for file in files])

    surrogate = evalsuite.fit_surrogate(
        ratings, folder / "metrics.csv", drop_system=dropped, hold_out="none"
    )

    expected = reference(folder, table)
    assert_matches(surrogate.to_dict(), expected)
    for name, fit in surrogate.criteria.items():
        assert fit.fits["pooled"] == named(expected[name]["pooled_beta"])
