"""Hiring and paying raters, in the panel and the API."""
