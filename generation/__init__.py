"""Acting on judgments."""
