"""Looking after an installation: backups, checks and the health endpoint."""
