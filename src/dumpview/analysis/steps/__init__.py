"""Check each checkpoint against the ones before it, by rules that the user gives or that a search finds.

`syntax` reads a rule, `evaluate` computes it, and `check` does so for the tiles of a `run`. `search` proposes rules,
and `exceptions` decides which of the tiles that break a found rule are to blame.
"""
