"""What every app stands on: accounts, jobs, file storage, table reading and page layout."""
