from surveys.models.judging import Exclusion, Judgment, Rater, Slot
from surveys.models.material import Check, Item, Output, Prompt
from surveys.models.study import Membership, Study

__all__ = [
    "Check",
    "Exclusion",
    "Item",
    "Judgment",
    "Membership",
    "Output",
    "Prompt",
    "Rater",
    "Slot",
    "Study",
]
