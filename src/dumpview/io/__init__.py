"""Paths, pipes, compression, encodings and safe writes. Nothing here knows a dump format."""
