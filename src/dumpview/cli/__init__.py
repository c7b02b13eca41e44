"""The commands. Each imports its machinery when it runs, so that `--help` starts at once."""
