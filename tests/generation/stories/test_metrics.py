import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from generation.stories import metrics
from generation.stories.measuring import measure_file, wanted_features

PLOT = "<A0> ent 0 <V> opened <A1> the door # <A0> ent 1 <V> ran <SENT> <A0> ent 0 <V> fell <SENT>"


def test_vocabulary_is_pooled_over_the_set_and_keeps_case():
    assert metrics.vocab_token(["a b A", "a c"]) == 80
    assert metrics.vocab_token([""]) is None


def test_repetition_within_a_story_never_spans_two_sentences():
    # Of "a b c", "b c a", "c a b", "a b c" and "b c d.", one is a repeat; "x y." has no trigram.
    assert metrics.intra_repetition("a b c a b c d. x y. x y. x y.") == 20
    assert metrics.intra_repetition("Too short.") is None


def test_repetition_between_stories_is_pooled_and_counts_a_storys_own_repeats():
    texts = ["a b c d", "a b c e", "x x x x"]

    assert metrics.inter_repetition(texts) == pytest.approx(100 * 2 / 6)
    assert metrics.shared_trigrams(texts) == [50, 50, 0]


def test_diverse_verbs_are_those_outside_the_five_commonest():
    assert metrics.diverse_verbs([*"aaabbccddee", "f", "g"]) == pytest.approx(100 * 2 / 13)


def test_plots_are_measured_by_ids_and_tagged_verbs():
    found = metrics.plot_metrics([PLOT, "<A0> ent 7 <V> ran <SENT>"])

    assert (found["entities"], found["plot_unique_verbs"], found["plot_tokens"]) == (1.5, 2, 13.5)


def test_incorporation_needs_the_plots_order():
    found = metrics.incorporation(PLOT, "He fell. Then he opened a door, and she RAN.")

    assert found == {"word_incorporation": 50, "verb_incorporation": pytest.approx(200 / 3)}


@given(st.text("abc", max_size=80), st.text("abcd", max_size=30))
def test_the_common_subsequence_equals_the_textbook_table(first, second):
    row = [0] * (len(second) + 1)
    for a in first:
        above, row = row, [0]
        for place, b in enumerate(second):
            row.append(above[place] + 1 if a == b else max(above[place + 1], row[place]))

    assert metrics.common_subsequence(first, second) == row[-1]


def test_a_file_is_measured_by_system_and_by_output(english):
    frame = pd.DataFrame(
        {
            "prompt": ["p", "p", "q", "q"],
            "model": ["plain", "planned"] * 2,
            "story": ["Hi.", "She opened the door and ran.", "He sang and he sang.", "He fell."],
            "plot": ["", PLOT, "", PLOT],
        }
    )

    measured = measure_file(frame)

    assert measured.systems["plain"]["unique_verbs"] == 0.5
    assert "entities" not in measured.systems["plain"]
    assert measured.systems["planned"]["verb_incorporation"] == pytest.approx(50)
    assert measured.features[["prompt", "system", "tokens"]].to_numpy().tolist() == [
        ["p", "plain", 1],
        ["p", "planned", 6],
        ["q", "plain", 5],
        ["q", "planned", 2],
    ]
    planned = frame[frame["model"] == "planned"]
    names = ["unique_verbs", "entities"]
    again = wanted_features([*planned["story"]], [*planned["plot"]], [*names, "length"])
    assert (
        again.to_numpy().tolist() == measured.features.loc[planned.index, names].to_numpy().tolist()
    )


def test_a_row_with_no_text_does_not_shift_the_plots_after_it():
    texts = ["", "He fell.", "She ran and fell."]
    frame = pd.DataFrame({"text": texts, "plot": ["<V> sang <SENT>", "", PLOT]})

    found = measure_file(frame, verbs=False).features["verb_incorporation"]

    assert found.tolist() == pytest.approx([float("nan"), 200 / 3], nan_ok=True)


def test_measuring_needs_no_torch_and_without_verbs_no_spacy(monkeypatch):
    for name in ("torch", "transformers", "spacy"):
        monkeypatch.setitem(sys.modules, name, None)
    frame = pd.DataFrame({"text": ["a b a"]})

    measured = measure_file(frame, verbs=False)

    assert measured.features["tokens"].tolist() == [3]
