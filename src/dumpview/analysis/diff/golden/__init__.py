"""Pair a dump's checkpoints with goldens.

`keys` takes the goldens whose key names a desc or label. `matching` finds the goldens of the other checkpoints by their
values, and `guessing` deals with those that are found in none. `placing` lays each checkpoint into its golden.
"""
