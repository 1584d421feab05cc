"""Which items raters differ on, and which they are unsure of."""

import pandas as pd


def item_measures(pages: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """One row per item id. All but `comments` are from the answers that count.

    `disagreement` is the root mean square difference between two raters' answers, as a share of
    the scale: 0 when all agree, and 1 when two raters chose opposite ends.
    """
    counted = answers[~answers["excluded"]]
    variances = counted.groupby(["item", "subject"])["value"].var()
    return pd.DataFrame(
        {
            "judgments": (~pages["excluded"]).groupby(pages["item"]).sum(),
            "comments": (pages["comment"] != "").groupby(pages["item"]).sum(),
            "disagreement": (2 * variances.groupby("item").mean()) ** 0.5,
            "confidence": counted.groupby("item")["confidence"].mean(),
        }
    )
