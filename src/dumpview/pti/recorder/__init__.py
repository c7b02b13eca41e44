"""Getting activity out of a running program. The C files do that; `session` uses them, and the rest prepares for it."""
