import json
from dataclasses import replace

import pandas as pd
import pytest

from analysis.surrogates import FitSettings, fit_surrogate, load_surrogate, surrogate_from_json
from evalsuite.core.errors import InputError
from tests.analysis.surrogates.crowds import make_ratings

PROBE = pd.DataFrame({"x": [0.5, 2.0], "z": [1.0, -1.0]})


@pytest.fixture(scope="module")
def surrogate():
    return fit_surrogate(
        make_ratings(share=0.5), FitSettings(quadratic=True, reference="s0", min_ratings=11)
    )


def test_a_saved_surrogate_loads_as_it_was(surrogate, tmp_path):
    surrogate.save(tmp_path / "taste.json")

    loaded = load_surrogate(tmp_path / "taste.json")

    assert loaded.to_json() == surrogate.to_json()
    assert (
        json.loads(surrogate.to_json())["criteria"].keys() == surrogate.to_dict()["criteria"].keys()
    )
    assert repr(loaded) == repr(surrogate)


def test_sorting_the_keys_changes_no_prediction(surrogate):
    loaded = surrogate_from_json(json.loads(json.dumps(surrogate.to_dict(), sort_keys=True)))

    assert loaded.predict(PROBE).equals(surrogate.predict(PROBE))
    assert loaded.uncertainty(PROBE).equals(surrogate.uncertainty(PROBE))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"criteria": {"fun": {"coefficients": {"x": 2, "intercept": 1, "z^2": -1}}}}'),
        (
            "b.json",
            '\ufeff{"criteria": {"fun": {"coefficients": {"intercept": 1, "x": 2, "z^2": -1},\r\n'
            '"raters": {"r1": {"n": 10, "r2": 0.71, "weight": 0.83}}, "skipped": {"r2": "why"}}}}',
        ),
        ("c.yaml", "criteria:\n  fun:\n    coefficients: {intercept: 1.0, x: 2, z^2: -1e0}\n"),
    ],
)
def test_coefficients_alone_are_enough_to_score(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")

    written = load_surrogate(tmp_path / name)

    written.require_skill()
    assert written.predict(PROBE)["fun"].tolist() == [1, 4]
    assert written.uncertainty(PROBE)["fun"].isna().all()
    assert "written by hand" in repr(written)


def test_edited_coefficients_do_not_keep_the_measured_error(surrogate):
    document = json.loads(json.dumps(surrogate.to_dict()))
    document["criteria"]["quality"]["coefficients"]["x"] = 99

    fit = surrogate_from_json(document).criteria["quality"]

    assert (fit.coefficients["x"], fit.verdict, fit.covariance) == (99, "unchecked", None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '{"criteria": {"fun": {"coefficients": {"x": "lots"}}}}',
            r"criteria\.fun\.coefficients\.x",
        ),
        ('{"criteria": {"fun": {"coefficients": {"x": NaN}}}}', "finite"),
        ('{"criteria": {"fun": {"coefficients": {"x": 1, "x": 2}}}}', "occurs twice"),
        ('{"criteria": {"fun": {"x": 1}}}', "Add the key 'coefficients'"),
        ('{"criteria": {}}', "at least 1"),
        ("[1]", "key: value"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=rf"bad\.json.*{message}"):
        load_surrogate(tmp_path / "bad.json")


def test_names_stay_text_in_a_notebook_and_a_terminal():
    ratings = make_ratings()
    scores = ratings.scores.assign(
        criterion="<script>x</script>", rater="<b>\x1b[2J" + ratings.scores["rater"]
    )

    surrogate = fit_surrogate(replace(ratings, scores=scores))

    html = surrogate._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
    assert "<b>" not in html
    assert "\x1b" not in repr(surrogate)


def test_criteria_count_equally_in_the_overall_score_whatever_their_scales():
    ratings = make_ratings()
    reversed_in_percent = ratings.scores.assign(
        criterion="other", score=-100 * ratings.scores["score"]
    )
    surrogate = fit_surrogate(
        replace(ratings, scores=pd.concat([ratings.scores, reversed_in_percent]))
    )

    assert surrogate.overall(surrogate.predict(PROBE)).tolist() == pytest.approx([0, 0], abs=1e-9)
