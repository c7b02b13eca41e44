"""Records, batches, data types, chips and errors: what every other part speaks of."""
