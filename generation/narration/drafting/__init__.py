"""Draft a story file from English text, for a person to correct."""

from generation.narration.drafting.draft import Draft, check_prose, draft_story, parse_file

__all__ = ["Draft", "check_prose", "draft_story", "parse_file"]
