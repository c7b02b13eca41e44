"""Numbers to text, and text to numbers."""
