"""The researcher's pages and API routes for making better outputs."""
