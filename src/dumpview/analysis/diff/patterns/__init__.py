"""What the wrong values of a checkpoint look like. `explain` chooses among the patterns that the others find."""
