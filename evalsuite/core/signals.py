"""Moments in the life of a home at which apps act."""

from django.dispatch import Signal

#: Sent inside the transaction that restores a backup. Whatever the old home did after the backup
#: was taken, such as paying someone, is not in it.
home_restored = Signal()
