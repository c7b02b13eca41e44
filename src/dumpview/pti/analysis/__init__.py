"""Selecting, joining and adding up activity records."""
