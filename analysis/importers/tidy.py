"""Ratings as one table in the layout of a study's export, which reads back with no options."""

import numpy as np
import pandas as pd

from analysis.importers.usual_names import SCALE_COLUMNS
from analysis.ratings import Ratings

_ORDER = (
    *("item", "prompt", "rater", "criterion", "excluded", "system", "score", "position"),
    *("left", "right", "winner", "side", "confidence", "sequence", "seconds", "simulated"),
    *("stopping_rule", *SCALE_COLUMNS),
)


def tidy_frame(ratings: Ratings) -> pd.DataFrame:
    """One row for each answer. Texts, attributes and raters' backgrounds are left out."""
    parts = [] if ratings.scores.empty else [ratings.scores]
    if not ratings.choices.empty:
        choices = ratings.choices
        won = [choices["preference"] > 0, choices["preference"] < 0]
        winner = np.select(
            won, [choices["left"].astype("str"), choices["right"].astype("str")], "tie"
        )
        parts.append(choices.assign(winner=winner, side=np.select(won, ["left", "right"], "tie")))
    parts = [part.assign(excluded=part.get("excluded", False)) for part in parts]
    frame = pd.concat(parts, ignore_index=True).assign(simulated=ratings.source.simulated)
    for end, name in enumerate(SCALE_COLUMNS if ratings.source.scales else ()):
        ends = {criterion: scale[end] for criterion, scale in ratings.source.scales.items()}
        frame[name] = frame["criterion"].astype("str").map(ends)
    if ratings.source.design.get("conduct", {}).get("exploratory"):
        frame["stopping_rule"] = True
    if "item" not in frame:
        frame["item"] = ""
    return frame[[column for column in _ORDER if column in frame]]
