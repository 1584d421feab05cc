"""The researcher's pages and API routes for reports, imports and surrogates."""
