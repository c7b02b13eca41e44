"""Records as text, JSON or a table."""
