"""The only place where the steps are wired together. The commands and the public functions both call it."""
