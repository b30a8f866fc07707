"""Where a session's events go."""
