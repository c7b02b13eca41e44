"""Tensors as files."""
