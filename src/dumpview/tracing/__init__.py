"""Run a user's script or function, and record the arrays that it computes.

`rewrite` puts a `Site` around each expression, and the sites hand their values to the `Recorder`. What runs before the
script does not import NumPy, because a script may set the number of threads before it imports NumPy itself.
"""

# `diff` reads a golden whole. While it is recorded, at most two copies of one step are in memory.
DEFAULT_BUDGET_MIB = 448
