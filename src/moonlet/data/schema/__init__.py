"""Schema inference: the type of each text column, and how its numbers and dates are written."""
