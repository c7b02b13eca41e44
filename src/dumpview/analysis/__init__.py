"""Records to findings. Nothing here parses or prints."""
