"""The debug area of CANN 8.x: an array of slots, one per core."""
