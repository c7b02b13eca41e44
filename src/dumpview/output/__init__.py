"""Terminals, tables, CSV, JSON and traces. Nothing here knows of dumps."""
