"""The researcher's pages and API routes for collecting judgments."""
