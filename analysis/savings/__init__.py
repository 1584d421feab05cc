"""Looks, stopping rules and model judges of stored studies. Their statistics are in `planning`."""
