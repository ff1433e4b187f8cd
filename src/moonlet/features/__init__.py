"""Columns to the numbers that networks read, and their outputs back to answers."""
