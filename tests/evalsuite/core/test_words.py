import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalsuite.core.words import count_words, truncate, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t stop—don't!", ["dont", "stop", "dont"]),
        ("A well-known - 3.5", ["a", "wellknown", "35"]),
        ("猫が好き。GPT4，BERTも", ["猫", "が", "好", "き", "gpt4", "bert", "も"]),
        ("น้ำดี", ["น้", "ํา", "ดี"]),
        ("나는 고양이를 좋아한다", ["나는", "고양이를", "좋아한다"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("Cafe\u0301 CAFÉ", ["café", "café"]),
        ("… 🙂", []),
    ],
)
def test_words(text, expected):
    assert (words(text), count_words(text)) == (expected, len(expected))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("one two\n\nthree four", "one two\n\nthree …"),
        ("one two three\n", "one two three\n"),
        ("灯台守に手紙が届いた", "灯台守 …"),
        ("สวัสดีครับ", "สวัส …"),
        ("ខ្ញុំចូលចិត្ត", "ខ្ញុំចូ …"),
    ],
)
def test_truncation_keeps_line_breaks_and_marks_only_a_real_cut(text, shown):
    assert truncate(text, 3) == shown


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("ab1 \n.,-—…_'猫。สั\u0301\u200b🙂"), st.integers(1, 5))
def test_a_cut_text_has_just_the_words_that_are_counted(text, limit):
    assert words(truncate(text, limit)) == words(text)[:limit]
