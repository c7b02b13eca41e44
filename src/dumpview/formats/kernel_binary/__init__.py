"""A kernel's compiled code: from the offset in a crash report to a symbol and a source line."""
