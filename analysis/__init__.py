"""Making sense of judgments."""
