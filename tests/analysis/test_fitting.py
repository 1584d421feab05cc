import json

import pandas as pd
import pytest

from analysis.fitting import find_surrogate, fit_study
from analysis.stored import study_ratings
from analysis.surrogates import FitSettings, fit_surrogate
from evalsuite.core.errors import InputError
from surveys.exclusions import exclude_rater
from tests.analysis.surrogates.studies import rated_study
from tests.factories import make_study

pytestmark = pytest.mark.django_db


def test_a_stored_surrogate_is_the_fit_and_records_what_made_it():
    study = rated_study(reference="a")
    settings = FitSettings(features=("length",), min_ratings=20, seed=4)

    stored = fit_study(study, settings=settings)

    fresh = fit_surrogate(study_ratings(study), settings)
    assert json.dumps(stored.load().to_dict()) == json.dumps(fresh.to_dict())
    origin = stored.load(raters=False).origin
    assert (origin.ratings, origin.simulated, origin.settings["seed"]) == (72, True, 4)
    assert stored.load().reference.system == "a"


def test_an_excluded_rater_is_not_in_the_next_fit_which_the_studys_name_then_finds():
    study = rated_study()
    first = fit_study(study)
    rater = study.raters.first()
    exclude_rater(rater, note="A bot")

    second = fit_study(study)

    assert rater.name in first.load().criteria["quality"].raters.index
    assert rater.name not in second.load().criteria["quality"].raters.index
    assert (find_surrogate("tales"), find_surrogate(str(first.pk))) == (second, first)


def test_a_features_table_joins_a_study_however_its_prompts_are_spaced():
    study = rated_study()
    rows = [
        (f" {o.prompt.text.replace(' ', '  ')}", o.system, len(o.text.split()))
        for o in study.outputs.all()
    ]
    features = pd.DataFrame(rows, columns=["prompt", "system", "words"])

    own = fit_study(study, features=features).load().criteria["quality"]
    built_in = fit_study(study, settings=FitSettings(features=("length",))).load()

    assert own.coefficients["words"] == pytest.approx(
        built_in.coefficients.loc["quality", "length"]
    )


@pytest.mark.parametrize(
    ("kind", "message"), [("pairwise", "is a pairwise study"), ("likert", "no valid scores yet")]
)
def test_a_study_without_scores_says_why(kind, message):
    with pytest.raises(InputError, match=message):
        fit_study(make_study(kind=kind))
