"""What is obviously wrong in a dump, with no reference to compare it to."""
