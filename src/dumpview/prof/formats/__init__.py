"""The files of a capture, as columns."""
