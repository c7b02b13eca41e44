"""Getting activity out of a running program. `session` runs inside it; the rest prepares for that."""
