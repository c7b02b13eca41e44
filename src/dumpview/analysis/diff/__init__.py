"""Where a dump first differs from what it should be.

`dumps` and `goldens` pair tensors with their expected values, `measure` compares each pairing, `patterns` names what
the errors have in common, and `run` ties these together.
"""
