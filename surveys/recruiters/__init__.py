"""Hire raters on Prolific, MTurk or a link-based panel. docs/recruiting.md is the guide."""
