"""From the records of a capture to calls, tasks, steps and samples."""
