"""Activity as text, tables, JSON or a trace."""
