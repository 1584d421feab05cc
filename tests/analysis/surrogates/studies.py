"""A stored study whose simulated raters like long stories, and candidates to choose among."""

import pandas as pd

from surveys.simulate import Crowd, simulate
from tests.factories import make_study


def story(words, *, mark):
    return " ".join(f"{mark}w{n}" for n in range(words))


def likes_length(rater, output, criterion):
    return (len(output.text.split()) - 12) / 4


def rated_study(*, opinion=likes_length, owner=None, **spec):
    """The simulated copy of a Likert study: 3 raters score 8 prompts of 3 stories each."""
    rows = [
        {"prompt": f"Prompt {p}", "system": system, "text": story(5 + (7 * p + 5 * k) % 15, mark=p)}
        | {"check": f"Statement {p}", "check_answer": True}
        for p in range(8)
        for k, system in enumerate("abc")
    ]
    defaults = {"name": "tales", "pages_per_rater": "all", "state": "draft"}
    study = make_study(frame=pd.DataFrame(rows), owner=owner, **defaults | spec)
    return simulate(study, Crowd(careless=0, dropouts=0, opinion=opinion))


def candidates(prompts=3, lengths=(8, 15, 6, 11)):
    return pd.DataFrame(
        {"prompt": f"Prompt {p}", "text": story(words, mark=k)}
        for p in range(prompts)
        for k, words in enumerate(lengths)
    )
