"""One tensor as a grid, a heat map or a picture."""
