"""Prolific, through its REST API. Written from its documentation, and never run against it."""
