"""Activity buffers, and the recordings that hold them, as columns."""
