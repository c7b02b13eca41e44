"""Tensors from the values in printf text, whichever kind of input that came from."""
