"""Researchers' accounts, logins and API tokens."""
