"""Signs that a rater may not have been reading. They are for a person to judge, never a rule."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import bdtr, ndtr

from surveys.checks import Record

FLAGS = ("checks", "fast", "straight-lining", "disagrees", "position")

MIN_PAGES = 3
MIN_ANSWERS = 10
FAST_SHARE_OF_MEDIAN = 1 / 3
STRAIGHT_SHARE = 0.9
#: An answer that most raters give is no sign of straight-lining.
USUAL_SHARE = 0.7
#: How often chance alone should flag a careful rater for agreement or position.
CHANCE = 0.01


def rater_measures(
    pages: pd.DataFrame, answers: pd.DataFrame, records: Mapping[int, Record], *, ordered: bool
) -> pd.DataFrame:
    """One row per rater id: the measures, a column for each of `FLAGS`, and `flags`, their count.

    `ordered` says that the display order was ours, and so balanced.
    """
    raters = _speed(pages).join(
        [_straight_lining(answers), _agreement(answers), _position(answers, ordered=ordered)]
    )
    known = [records.get(pk) or Record(set(), set()) for pk in raters.index]
    raters["checks_seen"] = [len(record.seen) for record in known]
    raters["checks_failed"] = [len(record.failed) for record in known]
    raters["checks"] = raters["checks_failed"] >= 2
    raters[list(FLAGS)] = raters[list(FLAGS)].eq(True)
    return raters.assign(flags=raters[list(FLAGS)].sum(axis=1))


def _speed(pages: pd.DataFrame) -> pd.DataFrame:
    times = pages["seconds"].astype(float).groupby(pages["rater_id"])
    seconds = times.median()
    # Less a second, so that the jitter of simulated raters, who take no time, flags nobody.
    limit = min(seconds.median() * FAST_SHARE_OF_MEDIAN, seconds.median() - 1)
    fast = (seconds < limit) & (times.count() >= MIN_PAGES)
    return pd.DataFrame({"pages": times.size(), "seconds": seconds, "fast": fast})


def _straight_lining(answers: pd.DataFrame) -> pd.DataFrame:
    """The share of a rater's answers that are their commonest one on the criterion."""
    counts = answers.groupby(["rater_id", "criterion", "button"]).size().reset_index(name="n")
    by_answer = counts.groupby(["criterion", "button"])["n"].transform("sum")
    by_criterion = counts.groupby("criterion")["n"].transform("sum")
    counts["own"] = counts.groupby(["rater_id", "criterion"])["n"].transform("sum")
    others_share = ((by_answer - counts["n"]) / (by_criterion - counts["own"])).fillna(0)
    counts["usual"] = counts["own"] * others_share
    commonest = counts.sort_values("n").drop_duplicates(["rater_id", "criterion"], keep="last")
    sums = commonest.groupby("rater_id")[["n", "own", "usual"]].sum()
    share = sums["n"] / sums["own"]
    enough = commonest.groupby("rater_id")["own"].max() >= MIN_ANSWERS
    flagged = enough & (share >= STRAIGHT_SHARE) & (sums["usual"] < USUAL_SHARE * sums["own"])
    return pd.DataFrame({"same_answer": share, "straight-lining": flagged})


def _agreement(answers: pd.DataFrame) -> pd.DataFrame:
    """The correlation of a rater's answers with the mean of the other raters whose work counts."""
    counted = (~answers["excluded"]).astype(float)
    totals = pd.DataFrame({"sum": answers["value"] * counted, "n": counted})
    everyone = totals.groupby(answers["subject"]).transform("sum")
    others = everyone - totals.groupby([answers["subject"], answers["rater_id"]]).transform("sum")
    both = pd.DataFrame({"x": answers["value"], "y": others["sum"] / others["n"]})[others["n"] > 0]
    who = answers.loc[both.index]
    # Centred within each criterion, so that knowing which one runs high is not agreement.
    both -= both.groupby([who["rater_id"], who["criterion"]]).transform("mean")
    x, y = both["x"], both["y"]
    products = pd.DataFrame({"xy": x * y, "xx": x * x, "yy": y * y, "n": 1}, index=both.index)
    sums = products.groupby(who["rater_id"]).sum()
    varied = (sums["xx"] > 1e-12) & (sums["yy"] > 1e-12) & (sums["n"] >= MIN_ANSWERS)
    r = (sums["xy"] / (sums["xx"] * sums["yy"]) ** 0.5).where(varied)
    # Fisher's z against the median rater, and only where the gap is also large.
    z = pd.Series(np.arctanh(r.clip(-0.999, 0.999)), index=r.index)
    below = ndtr((z - z.median()) * (sums["n"] - 3).clip(lower=0) ** 0.5) < CHANCE
    return pd.DataFrame({"agreement": r, "disagrees": below & (r < r.median() / 2)})


def _position(answers: pd.DataFrame, *, ordered: bool) -> pd.DataFrame:
    """Of the pages where it differs from the last, how often the first output won: a sign test."""
    lean = answers.groupby(["rater_id", "page"])["lean"].sum().round(9) * ordered
    first, last = ((side * lean > 0).astype(int).groupby("rater_id").sum() for side in (1, -1))
    lopsided = 2 * bdtr(np.minimum(first, last), first + last, 0.5) < CHANCE
    return pd.DataFrame({"first_wins": first / (first + last), "position": lopsided})
