"""The scale of each criterion, where the user or our own export has declared it."""

import re

import pandas as pd

from analysis.importers.answers import Answers
from analysis.importers.screening import known_names
from analysis.importers.usual_names import SCALE_COLUMNS
from evalsuite.core.errors import InputError
from evalsuite.core.read_options import ReadOptions

_SCALE = re.compile(r"(?:(.+)=)?\s*(-?\d+(?:\.\d+)?)\s*(?:,|-|\.\.|:)\s*(-?\d+(?:\.\d+)?)\s*")


def declared_scales(answers: Answers, options: ReadOptions) -> dict[str, tuple[float, float]]:
    """Each criterion's scale, once every score is known to lie on it."""
    frame = answers.frame
    scored = list(frame["criterion"][~frame["paired"]].unique()) if options.scale else []
    rules = options.scale
    if len(rules) == 2 and not any(map(_SCALE.fullmatch, rules)):
        rules = (",".join(rules),)
    scales = _exported_scales(answers)
    for rule in sorted(rules, key=lambda rule: "=" in rule):
        found = _SCALE.fullmatch(rule)
        if not found or float(found[2]) >= float(found[3]):
            raise InputError(
                f"--scale {rule!r} needs the lowest and the highest score, as in --scale 1,5 or "
                "--scale fluency=1,7."
            )
        names = known_names(answers, ["criterion"], [found[1]], "--scale") if found[1] else scored
        scales |= dict.fromkeys(names, (float(found[2]), float(found[3])))
    for name, (low, high) in scales.items():
        outside = ((frame["criterion"] == name) & ~frame["value"].between(low, high)).to_numpy()
        if outside.any():
            raise InputError(
                f"{answers.place(outside)}: the score {frame['value'][outside].iloc[0]:g} is "
                f"outside the scale of {low:g} to {high:g}. Correct it or --scale, skip a code "
                "for no answer as in --label=-99=, or name a rater that is a model with "
                "--model-rater."
            )
    return scales


def _exported_scales(answers: Answers) -> dict[str, tuple[float, float]]:
    """Our own export carries each criterion's scale. Several exports' scales are spanned."""
    parts = [
        pd.DataFrame(
            {name: table.numbers(table.get(name) or name) for name in SCALE_COLUMNS}
        ).set_index(table.names(table.get("criterion") or ""))
        for layout in answers.layouts
        if layout.file.is_export and (table := layout.file.table).has(*SCALE_COLUMNS)
    ]
    if not parts:
        return {}
    ends = pd.concat(parts).dropna().groupby(level=0)
    lowest, highest = ends.min()[SCALE_COLUMNS[0]], ends.max()[SCALE_COLUMNS[1]]
    return {str(name): (float(lowest[name]), float(highest[name])) for name in lowest.index}
