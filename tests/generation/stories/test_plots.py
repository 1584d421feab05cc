from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from generation.stories import negatives
from generation.stories.notation import Example, clean_story, detokenize, join_plot, split_plot
from generation.stories.plots import extract_examples

PLOT = (
    "<A0> ent 0 <V> opened <A1> the door # <V> ran <A2> to ent 1 <SENT> <SENT> "
    "<A0> ent 1 <V> saw <A1> ent 0 # <A0> ent 2 <V> fell <SENT>"
)


def extracted(story):
    [example] = extract_examples(["A prompt"], [story])
    return example


def test_a_plot_has_roles_and_entity_ids_and_lines_up_with_its_story(english):
    story = "Mara opened the door. It was cold outside.\nShe gave Tom a lamp, and he smiled."
    example = extracted(story)

    sentences = [[" ".join(event) for event in events] for events in split_plot(example.plot)]
    assert sentences[0][0].startswith("<A0> ent 0 <V> opened <A1> ")
    assert sentences[1] == [], "its only verb is on the stop list"
    tom = sentences[2][1].removeprefix("<A0> ").removesuffix(" <V> smiled")
    assert sentences[2][0] == f"<A0> ent 0 <V> gave <A2> {tom} <A1> a lamp"
    assert example.story.count("<SENT>") == 3
    assert example.story.startswith("ent 0 Mara opened")
    assert f"ent 0 She gave {tom} Tom" in example.story
    assert clean_story(example.story) == story.replace("\n", "\n\n")


def test_an_event_with_a_long_argument_or_none_is_dropped(english):
    assert extracted("Tom lifted the big old wooden box.").plot == (
        "<A0> Tom <V> lifted <A1> the big old wooden box <SENT>"
    )
    assert extracted("Tom lifted the big old heavy wooden box.").plot == "<SENT>"
    assert extracted("Run!").plot == "<SENT>"


def test_a_storys_own_words_cannot_pass_for_tags(english):
    example = extracted("Tom wrote <V> and <SENT> on the wall. Ann took #1.")

    assert example.plot.count("<SENT>") == example.story.count("<SENT>") == 2
    assert all(event.count("<V>") == 1 for events in split_plot(example.plot) for event in events)


def test_writingprompts_spacing_is_undone():
    tokenized = (
        "`` I ca n't go , '' she said ( twice ) . <newline> <newline> It 's $ 5 ; I 'm gon na pay ."
    )

    assert detokenize(tokenized) == "“I can't go,” she said (twice).\n\nIt's $5; I'm gonna pay."
    assert detokenize("“ I don ’ t know , Anna . ”") == "“I don’t know, Anna.”"
    assert detokenize("A .45 costs 1.5%.") == "A .45 costs 1.5%."


def test_raters_see_250_words_and_no_marker():
    assert (
        clean_story("Ent 12 He went<P><SENT>to ent 3 the tent. <SENT> ent")
        == "He went\n\nto the tent."
    )
    assert len(clean_story("ent 0 word <SENT> " * 300).split()) == 250


def test_a_plot_comes_apart_and_together_unchanged():
    assert join_plot(split_plot(PLOT)) == PLOT


@given(st.integers())
def test_each_shuffle_changes_only_what_it_is_for(seed):
    real = split_plot(PLOT)
    inter, intra, verb = (
        split_plot(negatives.CORRUPTIONS[aspect](PLOT, Random(seed)))
        for aspect in ("inter", "intra", "verb")
    )

    assert sorted(inter) == sorted(real)
    assert list(map(sorted, intra)) == list(map(sorted, real))
    verbs = {"opened", "ran", "saw", "fell"}
    for shuffled, events in zip(verb, real, strict=True):
        words, before = ([word for event in each for word in event] for each in (shuffled, events))
        assert Counter(words) == Counter(before)
        assert all(a == b or {a, b} <= verbs for a, b in zip(words, before, strict=True))


@given(st.integers())
def test_an_entity_negative_ends_at_a_wrong_member_of_the_cast(seed):
    start, wrong = negatives.swap_entity(PLOT, Random(seed)).rsplit(" ", 1)

    assert PLOT.startswith(start)
    assert start.endswith("ent")
    assert wrong in {"0", "1", "2"} - {PLOT[len(start) :].split()[0]}


@pytest.mark.parametrize("seed", range(5))
def test_an_unrelated_plot_is_for_another_prompt_and_is_lent_once(seed):
    examples = [Example(f"prompt {n % 3}", f"{n % 3} {n}", "") for n in range(10)]

    lent = negatives.unrelated_plots(examples, Random(seed))

    assert sorted(lent) == sorted(example.plot for example in examples)
    assert all(plot[0] != e.plot[0] for plot, e in zip(lent, examples, strict=True))
    assert negatives.unrelated_plots(examples[::3], Random(seed)) == [None] * 4
