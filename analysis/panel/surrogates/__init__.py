"""Pages and API routes that fit a surrogate and show it."""
