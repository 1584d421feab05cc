"""Narration with people in the loop: its studies, its jobs and its rounds."""
