"""The sampling layers. Each has a file that says how it is read, drawn, summarised and stored."""
