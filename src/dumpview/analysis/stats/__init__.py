"""What is in a dump, per core and per checkpoint."""
