"""Find each checkpoint's golden and tiling from the values alone. The method is in docs/reference/tiles.md.

`locate` finds tiles, `schedules` proposes whole tilings, `score` rates each in bits, and `search` keeps the best for
one golden. `matching` does that for the likely goldens, and `assign` shares the goldens out.
"""
