"""Statistics as plain functions on arrays. Nothing here knows about files, studies or Django."""
