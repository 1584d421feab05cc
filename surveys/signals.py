"""Moments at which the layers above act. Each is sent inside the study's lock.

A receiver refuses the change by raising `InputError`.
"""

from django.dispatch import Signal

#: `study`, `previous` (its state until now).
study_state_changed = Signal()
#: `study`, after prompts or judges were added.
study_extended = Signal()
#: `rater`, whose personal data other apps must remove too.
rater_erasing = Signal()
