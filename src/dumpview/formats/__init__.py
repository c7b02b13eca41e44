"""Bytes to records: the layouts, and one reader per kind of input."""
