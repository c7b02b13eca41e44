"""Where a dump first differs from what it should be.

`dumps` and `goldens` pair tensors with their expected values. `judge` has `measure` compare each pairing, and
`patterns` and `regions` name what the errors have in common.
"""
