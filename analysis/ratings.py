"""The one shape in which ratings reach reports and surrogates, from a file or a stored study."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

SCORE_COLUMNS = ("criterion", "prompt", "system", "score")
CHOICE_COLUMNS = ("criterion", "prompt", "left", "right", "preference")


@dataclass(frozen=True)
class Source:
    """Where ratings came from, and what a reader must know before trusting them."""

    title: str = "Ratings"
    #: Sentences on the columns taken and on the rows read, used and left out.
    notes: tuple[str, ...] = ()
    simulated: bool = False
    #: The study is still collecting, so no verdict is final.
    interim: bool = False
    #: The system whose output the study named as its reference.
    reference: str | None = None
    #: The lowest and highest score of each criterion, where they were declared.
    scales: dict[str, tuple[float, float]] = field(default_factory=dict)
    #: The study's spec and facts about how it ran, as JSON values.
    design: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Ratings:
    """Tidy ratings, one row per answer. Names and ids are text (or categories of text).

    `scores` has `SCORE_COLUMNS`. `choices` has `CHOICE_COLUMNS`, where `preference` is +1 for
    left, -1 for right and 0 for a tie. Required columns hold no missing value, and a criterion
    is in one table only. Either table may also have:

    - `rater`: absent where raters are unknown;
    - `excluded` (bool): rows that only the comparison with and without exclusions may use;
    - `item`: the page that the answer was on;
    - `sequence`: that page's place in the rater's reading order, from 1;
    - `seconds`: the time on that page;
    - `position` (scores): the output's place on the page, from 1;
    - `confidence` (choices): 1 to 5.
    """

    scores: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=[*SCORE_COLUMNS]))
    choices: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=[*CHOICE_COLUMNS]))
    #: One row per output: `prompt`, `system`, `text` if known, and a numeric column per feature.
    outputs: pd.DataFrame | None = None
    #: One row per prompt: `prompt`, `text` if known, and a column per attribute.
    prompts: pd.DataFrame | None = None
    #: One row per rater: `rater`, and a column per background answer.
    raters: pd.DataFrame | None = None
    #: Ratings by model judges, whose names are in `rater`. They never count as people's.
    models: "Ratings | None" = None
    source: Source = field(default_factory=Source)
