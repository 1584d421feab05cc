"""Signing in, and a researcher's own account."""
