from dataclasses import replace

import pandas as pd
import pytest

from analysis.surrogates import FitSettings, fit_surrogate, text_features
from evalsuite.core.errors import InputError
from tests.analysis.surrogates.crowds import make_ratings


def test_features_counted_by_hand():
    frame = pd.DataFrame(
        {
            "prompt": ["The cat sat down", "猫", "", "Go"],
            "text": ["The cat sat. The cat sat.", "猫猫猫猫犬", "Word", "?"],
        }
    )

    assert text_features(frame).to_dict("list") == {
        "length": [6, 5, 1, 0],
        "vocabulary_ratio": [0.5, 0.4, 1, 1],
        "repetition": [0.25, pytest.approx(1 / 3), 0, 0],
        "prompt_overlap": [0.75, 1, 0, 0],
    }


@pytest.fixture
def wordy():
    """Raters give a point a word."""
    ratings = make_ratings()
    lengths = ratings.outputs.index % 7 + 1
    outputs = ratings.outputs[["prompt", "system"]].assign(text=["word " * n for n in lengths])
    scores = ratings.scores.merge(outputs.assign(n=lengths))
    return replace(ratings, scores=scores.assign(score=scores["n"] * 1.0), outputs=outputs)


def test_text_features_are_the_default_and_overlap_needs_the_prompts_text(wordy):
    prompts = pd.DataFrame({"prompt": wordy.outputs["prompt"].unique(), "text": "A word"})

    assert fit_surrogate(wordy).features == ["length", "vocabulary_ratio", "repetition"]
    assert "prompt_overlap" in fit_surrogate(replace(wordy, prompts=prompts)).features
    only_ids = prompts.assign(text=prompts["prompt"])
    assert "prompt_overlap" not in fit_surrogate(replace(wordy, prompts=only_ids)).features
    with pytest.raises(InputError, match="measured from the text"):
        fit_surrogate(wordy, FitSettings(features=("prompt_overlap",)))


@pytest.mark.parametrize(("start", "is_text"), [("Write about the word ", True), ("题目 ", False)])
def test_a_prompt_named_by_its_text_gives_the_overlap(wordy, start, is_text):
    scores, outputs = (t.assign(prompt=start + t["prompt"]) for t in (wordy.scores, wordy.outputs))

    fitted = fit_surrogate(replace(wordy, scores=scores, outputs=outputs))

    assert ("prompt_overlap" in fitted.features) == is_text


def test_a_feature_is_never_swapped_for_another_of_the_same_name(wordy):
    built_in = fit_surrogate(wordy, FitSettings(features=("length",)))
    in_characters = wordy.outputs.assign(length=wordy.outputs["text"].str.len())
    own = fit_surrogate(replace(wordy, outputs=in_characters))
    candidate = pd.DataFrame({"text": ["two words"], "length": [10]})

    assert built_in.predict(candidate).iat[0, 0] == pytest.approx(2)
    assert own.predict(candidate).iat[0, 0] == pytest.approx(2)
    with pytest.raises(InputError, match="needs 'length'"):
        own.predict(candidate[["text"]])


def test_words_that_raters_would_not_see_earn_nothing(wordy):
    cut = replace(wordy, source=replace(wordy.source, design={"spec": {"truncate_words": 7}}))
    surrogate = fit_surrogate(cut, FitSettings(features=("length",)))

    assert surrogate.predict(pd.DataFrame({"text": ["word " * 500]})).iat[0, 0] == pytest.approx(7)
