"""Pair a dump's checkpoints with goldens.

`keys` takes the goldens whose key names a desc or a label, and `pairings` has the others found by their values.
`placement` lays each checkpoint into its golden by its `Tiling`, whoever produced that, and `description` words it.
"""
