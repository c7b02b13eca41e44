"""A profile as summaries, a timeline, a database or an overview."""
