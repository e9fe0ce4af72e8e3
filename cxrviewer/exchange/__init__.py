"""Results on their way out of the application."""
