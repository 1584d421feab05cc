"""Draft a story file from English text, for a person to correct."""

from generation.narration.drafting.draft import Draft, draft_story, parse_file

__all__ = ["Draft", "draft_story", "parse_file"]
