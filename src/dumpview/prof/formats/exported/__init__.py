"""What msprof, or we, have exported from a capture, read as a `Run`."""
