"""Everyday questions that need no model: `rank`, `timeline`, `mixing`, `groups`, `reach` and `diff`."""
