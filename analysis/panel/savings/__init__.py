"""Pages and routes for plans, looks and model judges."""
