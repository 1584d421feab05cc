"""Collecting judgments."""
