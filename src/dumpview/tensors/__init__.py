"""What the values of a tensor mean: their type, shape, order and place in the whole."""
