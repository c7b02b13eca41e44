"""dumpview's own JSON and JSON Lines."""
