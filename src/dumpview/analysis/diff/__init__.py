"""Where a dump first differs from what it should be.

`dumps` and `goldens` pair tensors with their expected values. `judge` puts the pairings in the order of `flow`, has
`measure` compare each under its `tolerance`, asks `first` where the fault began, and `explain` what it looks like.
"""
