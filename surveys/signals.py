"""Moments at which the layers above act.

Changes are announced inside the study's lock, and a receiver refuses one by raising `InputError`.
"""

from django.dispatch import Signal

#: `study`, `previous` (its state until now).
study_state_changed = Signal()
#: `study`, after prompts or judges were added.
study_extended = Signal()
#: `rater`, whose personal data other apps must remove too.
rater_erasing = Signal()
#: `study`, outside any lock: a simulation has no scheduler to do what is due.
simulated_rater_left = Signal()
#: `study`, `what` ("export", "report" or "item") and `actor`, outside any lock.
results_seen = Signal()
