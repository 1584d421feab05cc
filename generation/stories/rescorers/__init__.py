"""Classifiers that say how likely the start of a plot is to be a real one, in five respects."""
