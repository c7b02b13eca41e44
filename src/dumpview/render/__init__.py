"""Records and findings to text, JSON, tables and pictures. Nothing here parses."""
