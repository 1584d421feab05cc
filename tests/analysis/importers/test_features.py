import pytest

from analysis.importers import ReadOptions, read_features
from evalsuite.core.errors import InputError


def test_ids_and_unnamed_columns_are_never_features(write):
    features = read_features(write(";story_id;Prompt Id;Model;bleu;n_words\n0;5;001;NA;0,5;12\n"))

    assert features.to_dict("records") == [
        {"prompt": "001", "system": "NA", "bleu": 0.5, "n_words": 12}
    ]
    assert "features 'bleu', 'n_words'" in features.attrs["notes"][-1]


def test_prompts_are_identified_as_in_the_ratings(read, write):
    ratings = read("prompt,system,score\nA door,A,3").ratings
    path = write("prompt_id,prompt,system,set,n,bleu\n1,A door,A,wp,7,0.5", "f.csv")

    assert read_features(path, ratings=ratings)["prompt"].tolist() == ["A door"]
    assert read_features(path, ReadOptions(prompt="set,n"))["prompt"].tolist() == ["wp / 7"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "prompt,system,bleu\np,A,1\np,A,1\np,A,2",
            "row 4: the system 'A' already has other values",
        ),
        ("prompt,bleu\np,1", "has no system column"),
        ("prompt,system,doc_id\np,A,1", "no column of numbers"),
    ],
)
def test_features_that_cannot_be_joined_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_features(write(text))
